// A tool call can fit its schema and still be nonsense: here, a flight from a city to itself.
import { RetryableFailure, run } from 'amends';
import { startModelServer } from 'amends/testing';
import OpenAI from 'openai';

// The model is simulated, on loopback. For a real one, drop the server and use `new OpenAI()`.
const search = (destination: string) => ({
  toolCalls: [{ name: 'search_flights', arguments: { origin: 'LIS', destination } }],
});
const server = await startModelServer({ plan: [search('LIS'), search('OSL')] });
const openai = new OpenAI({ baseURL: server.url, apiKey: 'unused' });

const tools: OpenAI.ChatCompletionTool[] = [
  {
    type: 'function',
    function: {
      name: 'search_flights',
      parameters: {
        type: 'object',
        properties: { origin: { type: 'string' }, destination: { type: 'string' } },
        required: ['origin', 'destination'],
      },
    },
  },
];
const question: OpenAI.ChatCompletionMessageParam[] = [{ role: 'user', content: 'Get me from Lisbon to Oslo.' }];
let lastTurn: OpenAI.ChatCompletionMessage;

const flight = await run({
  request: question,
  invoke: (messages, { signal }) => openai.chat.completions.create({ model: 'simulated', messages, tools }, { signal }),
  extract(completion): { origin: string; destination: string } {
    lastTurn = (completion.choices[0] as OpenAI.ChatCompletion.Choice).message;
    const call = lastTurn.tool_calls?.[0];
    if (call?.type !== 'function')
      throw new RetryableFailure('No search was made.', { feedback: 'Call search_flights.' });
    return JSON.parse(call.function.arguments);
  },
  validators: {
    goesSomewhere({ origin, destination }) {
      if (origin === destination)
        throw new RetryableFailure('The flight goes nowhere.', {
          feedback: `${origin} cannot be both ends of a flight.`,
        });
    },
  },
  retryOn: SyntaxError,
  // Every tool call must be answered, so the feedback goes in as its result.
  applyFeedback(content, messages) {
    const results = lastTurn.tool_calls?.map(({ id }) => ({ role: 'tool' as const, tool_call_id: id, content })) ?? [];
    return [...messages, lastTurn, ...(results.length > 0 ? results : [{ role: 'user' as const, content }])];
  },
}).finally(() => server.close());

console.log(`The simulated model was told: ${server.calls[1]?.feedback}`);
console.log(`Searching ${flight.origin} to ${flight.destination}`);
