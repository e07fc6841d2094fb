import { keepThreadsWarm } from './warm-threads.js';

keepThreadsWarm();
