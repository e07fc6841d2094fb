import { defineTask } from 'amends';

defineTask({ name: 'a', model: 'openai/gpt-5-mini', prompt: '{{text}}', schema: {}, maxAttempt: 3 });
defineTask({ name: 'b', invoke: () => 1, onExhaust: 'fail' });
