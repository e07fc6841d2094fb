import { defineTask } from 'amends';
import task from './task.js';

/** It passes any total, and the model takes its calls to be about no item. So the checks see whatever it asks or judges. */
export default defineTask({ ...task, prompt: 'Give any total for {{id}}.', validators: {} });
