import { defineTask, RetryableFailure, type Task } from 'amends';
import { TASK_SETTINGS } from '../model.js';
import { type Answer, MAX_ATTEMPTS, TASK, UNITS, type Unit } from './truth.js';

export function totalsIn(unit: Unit): Task<Answer> {
  return defineTask<Answer>({
    ...TASK_SETTINGS,
    name: TASK,
    prompt: `In ${unit}: {{text}}`,
    schema: {
      type: 'object',
      properties: { total: { type: 'number' }, unit: { enum: [...UNITS] } },
      required: ['total', 'unit'],
    },
    validators: {
      [unit](value) {
        if (value.unit !== unit) throw new RetryableFailure('That is not the unit.', { path: ['unit'] });
      },
    },
    // Without a budget, a lost call's cost is not worked out.
    budget: 1000,
    attach: 'text',
    repair: 'whole',
    maxAttempts: MAX_ATTEMPTS,
  });
}

export default totalsIn('dollars');
