import type { CallLabel } from '../../calls/store.js';
import { type ModelReply, type ModelRequest, sentPrompt } from '../../core/conversation.js';
import { withoutHidden } from '../../core/item.js';
import { canonicalJson } from '../../core/json.js';
import type { Checker, Reading } from '../../core/reading/read.js';
import { type Judged, type Reply, replyText } from '../../core/reply.js';
import { filesOf } from '../../core/unread.js';
import { retryVerdict } from '../../core/verdict.js';
import { type Model, modelId } from '../../models/model.js';
import { estimateInputTokens } from '../../models/tokens.js';
import { readAnswer } from '../answer.js';
import { filesFor } from '../attach.js';
import { cacheKeyOf } from '../caller/asked-tasks.js';
import { assess } from '../confidence/assess.js';
import { usesLogprobs } from '../confidence/options.js';
import { confidenceFieldOf } from '../confidence/stated.js';
import { schemaOf, shortHash } from '../define.js';
import type { ModelTask } from '../definition.js';
import { echoesIn } from '../echoes.js';
import { hasExamples } from '../examples/example.js';
import { withExamples } from '../examples/layout.js';
import { nearestExamples } from '../examples/nearest.js';
import { askingForPatch, readPatched } from '../field-repair.js';
import { type AttemptScope, checkAnswer, contextOf, verdictOn, WHOLE } from '../judge.js';
import { batchRouteOf, buildRequest, toolOf, withAttachments } from '../model-task.js';
import { judgeParts } from '../parts/judge-parts.js';
import { placeholdersIn } from '../placeholders.js';
import { withReAsk } from '../re-ask.js';
import { modelsOf } from '../settings.js';
import { foreignReply, type NextAttempt, type TaskKind } from './kind.js';

/** A task that asks a model about the whole row. */
export function modelKind(task: ModelTask): TaskKind<ModelRequest> {
  return {
    requestOption: 'prompt',

    request(attempt) {
      const { caller, input, stored } = attempt;
      const askedBefore = attempt.askedBefore || caller.store.round > (stored?.item.firstRound ?? 1);
      const build = (): Promise<ModelRequest> =>
        buildRequest(task, input, { ...attempt, askedBefore }, caller.styleOf(task));
      return typeof task.prompt === 'string' ? build() : caller.run(task, 'prompt', build);
    },

    call: (request, label, attempt) => callModel(task, request, label, attempt),

    async judge(reply, scope) {
      if (reply.kind !== 'model' && reply.kind !== 'parts') throw foreignReply();
      // It goes by the reply, so that a task which no longer splits still judges what it has asked in parts.
      const judged = await (reply.kind === 'parts' ? judgeParts(task, reply, scope) : judgeWhole(task, reply, scope));
      const context = { ...contextOf(task, scope), input: scope.input };
      return assess(scope.caller, task, judged, { reply: reply as ModelReply, context, hint: scope.hint });
    },

    question(row, { instructions, messages, schema, tools, maxOutputTokens }) {
      const { version, temperature, providerOptions } = task;
      const settings = [modelsOf(task).map(modelId), version, maxOutputTokens, temperature, providerOptions];
      return [
        settings,
        instructions,
        messages,
        schema,
        tools,
        filesOf(row)
          .map(({ sha256 }) => sha256)
          .join() || undefined,
      ];
    },
  };
}

async function callModel(task: ModelTask, plain: ModelRequest, label: CallLabel, attempt: NextAttempt): Promise<Reply> {
  const { caller, input: row, step, ordinal, keepsPrompt } = attempt;
  const { gate, store, tasks, attachments } = caller.context;
  // Examples join a request only here, so a call's key does not depend on them, and a recorded reply needs none.
  const examples = hasExamples(task) ? await nearestExamples(caller, task, row) : [];
  const request = withExamples(task, plain, examples);
  const origin = store.itemId === undefined ? undefined : { id: store.itemId, attempt: ordinal };
  const whole = async (): Promise<ModelRequest> =>
    withAttachments({ origin, ...request }, await attachments(filesFor(task, row)));

  const models = await tasks.modelsOf(task);
  const choices = models[Math.min(step.model, models.length - 1)] as [Model, ...Model[]];
  for (const { reply } of attempt.corrections ?? []) for (const each of choices) each.recall(request, reply);
  const settled = tasks.settingsOf(task);
  const batch =
    settled.delivery === 'batch'
      ? { model: choices[0], route: batchRouteOf(settled, choices[0].id), request: whole }
      : undefined;
  const routes = choices.map((each) => ({
    id: each.id,
    address: each.address,
    simulated: each.simulated,
    warmsCache: each.warmsCache,
    async prepare() {
      const ready = await whole();
      return {
        worstCaseUsd: () => each.worstCaseUsd(ready, batch && 'direct') ?? Number.POSITIVE_INFINITY,
        send: async (): Promise<Reply> => ({
          kind: 'model',
          ...(await each.generate(ready, store.cancel)),
          ...(ready.patchOf && { patchOf: ready.patchOf }),
        }),
      };
    },
  }));
  return gate.call(store, {
    prompt: keepsPrompt ? { examples, ...sentPrompt(request) } : undefined,
    pool: 'models',
    limits: tasks.limitsOf(task),
    routes,
    tokens: settled.tokensPerMinute && estimateInputTokens(await whole(), choices[0].id) + request.maxOutputTokens,
    cacheKey: settled.cache ? cacheKeyOf(settled, label.key, routes, { request, row }) : undefined,
    batch,
    ...label,
  });
}

async function judgeWhole(task: ModelTask, reply: ModelReply, scope: AttemptScope): Promise<Judged> {
  if (reply.cause === 'context_overflow')
    return { kind: 'retry', issues: [{ rule: reply.cause, path: [], message: reply.detail ?? '' }], errors: [] };
  if (reply.finish === 'declined') {
    const message = `${reply.model} declined to answer${reply.detail ? `: ${reply.detail}` : '.'}`;
    return { ...retryVerdict([{ rule: 'refusal', path: [], message }]), errors: [] };
  }

  const before = scope.earlier.findLast(({ judgement }) => judgement.answer !== undefined)?.judgement.answer;
  const patched = reply.patchOf && { fields: reply.patchOf, before };
  const visible = withoutHidden(scope.input, task.review?.hide);
  const readBy = <T>(checker: Checker<T>): Promise<Reading<T>> =>
    readAnswer(reply, checker, toolOf(task)?.name, visible);
  const earlier = scope.earlier.map(({ judgement }) => judgement);
  const checked = await checkAnswer(task, scope, async (schema) => {
    const reading = await (patched ? readPatched(readBy, patched, schema) : readBy(schema));
    if ('issues' in reading || scope.caller.context.formerDefaults) return reading;
    const { answer, repairs } = reading;
    const wording = [task.instructions, task.prompt, scope.hint].filter((text) => typeof text === 'string').join('\n');
    const issues = [
      ...echoesIn(answer, earlier, schema.json, visible),
      ...placeholdersIn(answer, earlier, { schema: schema.json, row: visible, wording }),
    ];
    return issues.length > 0 ? { answer, repairs, issues } : reading;
  });
  const { answer, repairs = [] } = checked;
  const judged = {
    ...verdictOn(checked),
    ...(repairs.length > 0 && { repairs }),
    fingerprint: shortHash(answer === undefined ? replyText({ kind: 'model', ...reply }) : canonicalJson(answer)),
  };
  const { repair } = scope.caller.styleOf(task);
  const schema = schemaOf(task);
  // Log probabilities are read off one reply, which must hold the whole answer.
  if (repair !== 'auto')
    return repair === 'fields' && !usesLogprobs(task) ? askingForPatch(judged, schema.json, patched) : judged;
  // A stated confidence needs a whole answer too, or it would be that of the one which was refused.
  const isRatedWhole = usesLogprobs(task) || confidenceFieldOf(task) !== undefined;
  return withReAsk(judged, {
    schema,
    earlier,
    patched,
    covered: isRatedWhole ? [[WHOLE]] : (checked.covered ?? []),
    needsEarlierAnswers: reply.finish === 'cut_off' || Boolean(scope.hint),
  });
}
