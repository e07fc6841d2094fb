import { z } from 'zod';
import { type ModelTask, runFull } from '../../src/index.js';
import type { Answer, Dataset } from './datasets.js';

/** One row, and the terms on which every contender answers it. */
export interface Question {
  dataset: Dataset;
  text: string;
  baseUrl: string;
  /** The server's name for it, with no provider. */
  model: string;
  constrained: boolean;
  attempts: number;
  /** Absent where each contender has its own default. */
  temperature?: number;
}

/** Resolves to the answer that it accepts, if any. */
export type Contender = (question: Question) => Promise<Answer | undefined>;

/** Shows the model the whole schema, and every answer that it gave. */
export const CONVERSATION = { repair: 'whole', schemaInPrompt: true } as const;

export const CONTENDERS = {
  amends: amends(),
  'amends-no-feedback': withoutFeedback,
  'amends-conversation': amends({ ...CONVERSATION, temperature: null }),
  instructor: peer('instructor'),
  'ai-sdk': peer('ai-sdk'),
  // Each of these undoes one of Amends' defaults, to show what it gives.
  'amends-schema-shown': amends({ schemaInPrompt: true }),
  'amends-sampled': amends({ temperature: 0.7 }),
  'amends-answer-shown': amends({ repair: 'fields' }),
  'amends-whole-answer': amends({ repair: 'whole' }),
} satisfies Record<string, Contender>;

export const COMPARED_BY_DEFAULT = ['amends', 'amends-no-feedback', 'amends-conversation', 'instructor', 'ai-sdk'];

export function taskFor({ dataset, baseUrl, model, constrained, attempts, temperature }: Question): ModelTask<Answer> {
  return {
    name: dataset.name,
    model: `ollama/${model}`,
    baseUrl,
    instructions: dataset.instructions,
    prompt: '{{text}}',
    schema: dataset.schema(z),
    validators: dataset.validators,
    structuredOutput: constrained,
    maxAttempts: attempts,
    maxOutputTokens: dataset.maxOutputTokens,
    // The recorder holds every contender to that limit. Amends would pay for a re-ask with a higher one, and not get it.
    outputTokenCeiling: dataset.maxOutputTokens,
    temperature,
  };
}

function amends(options?: Partial<ModelTask<Answer>>): Contender {
  return async (question) => {
    const { text, temperature = options?.temperature } = question;
    const result = await runFull({ ...taskFor(question), ...options, temperature }, { text });
    return result.exhausted ? undefined : result.output;
  };
}

/** Amends' first attempt, and then the same prompt again. At temperature 0 that would be no rival, so it is sampled. */
async function withoutFeedback(question: Question): Promise<Answer | undefined> {
  let answer = await amends()({ ...question, attempts: 1 });
  for (let left = question.attempts - 1; left > 0 && !answer; left--)
    answer = await amends({ temperature: null })({ ...question, attempts: 1, temperature: undefined });
  return answer;
}

function peer(name: string): Contender {
  return async (question) => (await import(`../peers/${name}.mjs`)).answer(question);
}
