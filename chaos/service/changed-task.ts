import { totalsIn } from './task.js';

export default totalsIn('euros');
