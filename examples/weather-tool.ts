// A simulated weather service stumbles, answers once, then goes down. The tool keeps answering.
import { generateText, tool } from 'ai';
import { resilient, Tracer } from 'amends';
import { simulated } from 'amends/testing';
import { z } from 'zod';

type Weather = { celsius: number | null; source: string };

const readings = [999, 14];
async function liveWeather(_query: { city: string }): Promise<Weather> {
  const celsius = readings.shift();
  if (celsius === undefined) throw new Error('The service is down.');
  return { celsius, source: 'live' };
}

function cachedWeather({ city }: { city: string }): Weather {
  if (city !== 'Oslo') throw new Error(`Nothing is cached for ${city}.`);
  return { celsius: 12, source: 'cache' };
}

const tracer = new Tracer();
const weather = resilient(liveWeather, {
  retry: { maxAttempts: 3, backoff: 'exponential', baseDelayMs: 10 },
  circuitBreaker: { failureThreshold: 3, successThreshold: 2, resetTimeoutMs: 60_000, halfOpenMaxCalls: 1 },
  fallbacks: [cachedWeather, { default: { celsius: null, source: 'unavailable' } }],
  validate: { conditions: [({ celsius }) => celsius !== null && Math.abs(celsius) < 90] },
  timeout: 5000,
  tracer,
});

for (const city of ['Oslo', 'Oslo', 'Lima']) {
  const { celsius, source } = await weather({ city });
  const attempts = tracer.log.map(({ status, fallback }) => (fallback ? `fallback ${fallback} ${status}` : status));
  console.log(`${city}: ${celsius} (${source}) after ${attempts.join(', ')}`);
  tracer.clear();
}

// It keeps the function's type, so it serves as an AI SDK tool as it is.
const { toolResults } = await generateText({
  model: simulated({ plan: [{ toolCalls: [{ name: 'weather', arguments: { city: 'Oslo' } }] }] }),
  prompt: 'How warm is Oslo?',
  tools: { weather: tool({ inputSchema: z.object({ city: z.string() }), execute: weather }) },
});
console.log(`The simulated model got ${JSON.stringify(toolResults[0]?.output)}`);
