import { judgedBy } from './task.js';

export default judgedBy('complete');
