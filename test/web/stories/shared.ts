import { useDesk } from '../desk.js';
import { useBrowser } from '../reviewer.js';

export const open = useBrowser();
export const desk = useDesk();
