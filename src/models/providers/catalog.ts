/** The hosted model that the help, `init` and error messages suggest. */
export const SUGGESTED_MODEL = 'openai/gpt-6-luna';

/** The days on which OpenAI shuts models down, from https://developers.openai.com/api/docs/deprecations. */
const SHUTDOWN_DATES = new Map([
  ['gpt-5', '2026-12-11'],
  ['gpt-5-mini', '2026-12-11'],
  ['gpt-4o-mini', '2027-01-14'],
  ['gpt-4.1-mini', '2027-01-14'],
]);

/** Says that a model is gone or going, if it is. `announced` is the provider's own date, which wins. */
export function shutdownNotice(id: string, announced?: string): string | undefined {
  const name = /^(?:openai|openai-chat|openrouter\/openai)\/(.+?)(?:-\d{4}-\d\d-\d\d)?$/.exec(id)?.[1];
  const date = announced ?? SHUTDOWN_DATES.get(name ?? '');
  if (!date) return undefined;
  const verb = Date.parse(date) <= Date.now() ? 'was' : 'will be';
  const instead = id === SUGGESTED_MODEL ? '' : `, such as ${SUGGESTED_MODEL}`;
  return `${id} ${verb} shut down on ${date}. Choose a current model${instead}.`;
}

/** Whether a model is GPT-5.6 or later, where OpenAI changed how it caches prompts and how it bills images. */
export function isFromGpt56(model: string): boolean {
  return Number(/(?:^|\/)gpt-(\d(?:\.\d)?)(?:-|$)/.exec(model)?.[1]) >= 5.6;
}
