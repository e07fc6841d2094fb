// Two small models must agree, or a large one is asked. The models replay recorded answers, so it needs no key.
//   npx jiti examples/escalation.ts [answers.jsonl]
import { readFileSync } from 'node:fs';
import { defineTask, runFull } from 'amends';
import { simulated } from 'amends/testing';
import { z } from 'zod';

const [SMALL, OTHER, LARGE] = ['gpt-4o-mini-2024-07-18', 'gemini-1.5-flash', 'claude-3-5-sonnet-20241022'];

/** A line of the file: a word problem, its right answer, and what each model said. */
interface Problem {
  question: string;
  gold: number;
  answers: Record<string, number | null>;
}

export async function solve(problems: Problem[]): Promise<string> {
  const recorded = new Map(problems.map(({ question, answers }) => [question, answers]));
  // For a real model, write 'provider/name'.
  const replay = (name: string) => simulated({ answer: ({ prompt }) => ({ result: recorded.get(prompt)?.[name] }) });

  const task = defineTask({
    name: 'word-problems',
    model: replay(SMALL),
    prompt: '{{question}}',
    schema: z.object({ result: z.number() }),
    confidence: { agreeWith: [replay(OTHER)] },
    escalate: { below: 1, to: replay(LARGE) },
  });

  const results = await Promise.all(problems.map(({ question }) => runFull(task, { question })));
  const wrong = problems.filter(({ gold }, at) => (results[at]?.output as { result: number })?.result !== gold);
  const escalated = results.filter(({ escalation }) => escalation);
  const alone = problems.filter(({ gold, answers }) => answers[LARGE] !== gold);
  return `${wrong.length} wrong with ${escalated.length} large calls. The large model alone: ${alone.length} wrong with ${problems.length}.`;
}

/** Made up, for when no file is given. */
const FEW: Problem[] = [
  {
    question: 'Six boxes hold 7 eggs each. How many eggs?',
    gold: 42,
    answers: { [SMALL]: 42, [OTHER]: 42, [LARGE]: 42 },
  },
  {
    question: 'A coat costs 80 after 20% off. And before?',
    gold: 100,
    answers: { [SMALL]: 96, [OTHER]: 100, [LARGE]: 100 },
  },
];

const [script, file] = process.argv.slice(1);
if (script?.includes('escalation')) {
  const lines = file && readFileSync(file, 'utf8').trim().split('\n');
  console.log(await solve(lines ? lines.map((line) => JSON.parse(line)) : FEW));
}
