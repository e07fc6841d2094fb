import type { Command } from 'commander';
import { withoutUndefined } from '../../src/core/json.js';
import type { Settings } from '../../src/core/settings.js';
import { amount, positive, repeated, share } from './parsers.js';

export interface SettingFlags extends Omit<Settings, 'model' | 'pauseWhen'> {
  model?: string[];
  maxTaskErrors?: number;
  maxExhausted?: number;
}

export function addModelFlags(command: Command): Command {
  return command
    .option('--model <provider/name>', 'the model; repeat it to give later attempts to other models', repeated)
    .option('--base-url <url>', "the provider's address, as for openai-compatible/… models");
}

/** The job remembers each of these, so a later command need only name what changes. */
export function addLimitFlags(command: Command): Command {
  return command
    .option(
      '--delivery <route>',
      'direct (the default); or, at about half the price, flex (slower) or batch (within a day)',
    )
    .option('--batch-poll <duration>', 'how often to ask about a provider batch (default: from 2s, up to 1m)')
    .option('--batch-deadline <duration>', 'this long after the first provider batch, finish by direct calls')
    .option('--concurrency <calls>', 'calls in flight (default: 32)', positive)
    .option('--max-attempts <replies>', 'replies an item may take in a round (default: 3)', positive)
    .option('--budget <dollars>', 'pause before the job would cost more', amount)
    .option('--run-budget <dollars>', 'pause before this run would cost more, whatever earlier runs cost', amount)
    .option('--item-budget <dollars>', 'the most that one item may cost in a round', amount)
    .option('--requests-per-minute <n>', 'pace the calls (default: adapt to the provider)', positive)
    .option('--tokens-per-minute <n>', 'pace the calls by their tokens', positive)
    .option('--max-outage <duration>', 'pause when the provider is out for this long (default: 10m; 24h with flex)')
    .option('--max-exhausted <share>', 'pause when more of the last 50 items run out of attempts (default: 0.9)', share)
    .option(
      '--max-task-errors <share>',
      "pause when the task's code throws on more of the last 20 (default: 0.5)",
      share,
    );
}

export function modelOf({ model, baseUrl }: SettingFlags): Pick<Settings, 'model' | 'baseUrl'> {
  return withoutUndefined({ model: model?.length === 1 ? model[0] : model, baseUrl });
}

export function limitsOf(flags: SettingFlags): Settings {
  const { concurrency, maxAttempts, budget, itemBudget, requestsPerMinute, tokensPerMinute, maxOutage } = flags;
  const pauseWhen = withoutUndefined({ exhausted: flags.maxExhausted, taskErrors: flags.maxTaskErrors });
  return withoutUndefined({
    ...{ concurrency, maxAttempts, budget, itemBudget, requestsPerMinute, tokensPerMinute, maxOutage },
    ...{ delivery: flags.delivery, batchPoll: flags.batchPoll, batchDeadline: flags.batchDeadline },
    runBudget: flags.runBudget,
    pauseWhen: Object.keys(pauseWhen).length > 0 ? pauseWhen : undefined,
  });
}
