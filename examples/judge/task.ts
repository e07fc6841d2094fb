// Summarises support tickets, and has a second model check that each summary says only what its ticket does.
//   amends run examples/judge/task.ts examples/judge/tickets.csv
import { defineTask, RetryableFailure } from 'amends';
import { simulated } from 'amends/testing';
import { z } from 'zod';

// Dollars a million tokens. A budget needs them, and Amends knows those of hosted models.
const prices = { input: 1, output: 4 };

const judge = defineTask({
  name: 'faithfulness',
  // The simulated models need no key. For real ones, write 'provider/name'.
  model: simulated({
    answer: ({ prompt }) => ({
      unsupported: /Summary:.*refund/.test(prompt) ? ['The ticket asks for no refund.'] : [],
    }),
  }),
  prices,
  instructions: 'List the claims of the summary that the ticket does not support.',
  prompt: 'Ticket: {{text}}\nSummary: {{summary}}',
  schema: z.object({ unsupported: z.array(z.string()) }),
});

export default defineTask({
  name: 'summaries',
  model: simulated({
    answer: ({ prompt, feedback }) => ({
      summary: `${prompt.split('.')[0]}.${prompt.includes('broken') && !feedback ? ' They want a refund.' : ''}`,
    }),
  }),
  prices,
  instructions: 'Summarise this support ticket in one sentence.',
  prompt: '{{text}}',
  schema: z.object({ summary: z.string().min(1) }),
  validators: {
    async faithful({ summary }, { input, ask }) {
      const { unsupported } = await ask(judge, { text: input.text, summary });
      if (unsupported.length > 0) throw new RetryableFailure(unsupported.join(' '), { path: ['summary'] });
    },
  },
  // It covers the judge's calls too.
  budget: 1,
});
