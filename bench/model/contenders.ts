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
  temperature: number;
}

/** Resolves to the answer that it accepts, if any. */
export type Contender = (question: Question) => Promise<Answer | undefined>;

export const CONTENDERS = {
  amends: amends(),
  'amends-no-feedback': resampled(amends()),
  'amends-fields': amends({ repair: 'fields' }),
  instructor: peer('instructor'),
  'ai-sdk': peer('ai-sdk'),
} satisfies Record<string, Contender>;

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
    temperature,
  };
}

function amends(options?: Partial<ModelTask<Answer>>): Contender {
  return async (question) => {
    const result = await runFull({ ...taskFor(question), ...options }, { text: question.text });
    return result.exhausted ? undefined : result.output;
  };
}

/** Spends the attempts on asking afresh, so the model never hears what was wrong. */
function resampled(contender: Contender): Contender {
  return async (question) => {
    let answer: Answer | undefined;
    for (let left = question.attempts; left > 0 && !answer; left--)
      answer = await contender({ ...question, attempts: 1 });
    return answer;
  };
}

function peer(name: string): Contender {
  return async (question) => (await import(`../peers/${name}.mjs`)).answer(question);
}
