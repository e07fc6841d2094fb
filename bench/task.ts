import { defineTask } from 'amends';
import { instructions, MAX_ATTEMPTS, schema } from './peers/question.mjs';

export default defineTask({
  name: 'bench',
  model: 'openai-compatible/simulated',
  instructions,
  prompt: '{{text}}',
  schema,
  maxAttempts: MAX_ATTEMPTS,
});
