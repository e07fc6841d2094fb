const MASK = '[redacted]';

/** Keys by their look, whole or partly starred out as providers echo them. */
const KEY_SHAPES =
  /\b(?:sk-|gsk_|xai-|hf_|AIza)[\w*.-]{12,}|(?<=\bBearer )[\w*.~+/=-]{12,}|(?<=[?&](?:api[-_]?)?key=)[^\s&"']+/g;

/** A shorter value is a stand-in such as `none`, and masking it would only garble the text. */
const MIN_SECRET_LENGTH = 6;

/** Masks the given secrets, the API keys in the environment, and anything that looks like a key. */
export function scrub(text: string, secrets: readonly string[] = []): string {
  const fromEnvironment = Object.keys(process.env)
    .filter((name) => /API_?KEY|AUTH_TOKEN/i.test(name))
    .map((name) => process.env[name]?.trim() ?? '');
  return [...secrets, ...fromEnvironment]
    .filter((secret) => secret.length >= MIN_SECRET_LENGTH)
    .sort((a, b) => b.length - a.length)
    .flatMap((secret) => [secret, encodeURIComponent(secret), secret.replaceAll('/', '\\/')])
    .reduce((masked, secret) => masked.replaceAll(secret, MASK), text)
    .replace(KEY_SHAPES, MASK);
}
