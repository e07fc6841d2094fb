import { expect, test } from 'vitest';
import { responseOf } from '../../src/models/providers/response.js';

const HEADERS: [string, string][] = [['retry-after', '3']];

test('a reply is read as the AI SDK reads it', async () => {
  const response = responseOf(429, HEADERS, 'Slow down, señor');
  const reader = response.body.getReader();
  expect([response.ok, response.status, [...response.headers]]).toEqual([false, 429, HEADERS]);
  expect([response.headers.get('Retry-After'), response.headers.get('other')]).toEqual(['3', null]);
  expect(Buffer.from((await reader.read()).value).toString()).toBe('Slow down, señor');
  expect((await reader.read()).done).toBe(true);
});

test('a package that reads it in any other way finds a real Response', async () => {
  const reply = () => responseOf(200, HEADERS, '{"total":9}');
  expect(await reply().json()).toEqual({ total: 9 });
  expect(await reply().clone().text()).toBe('{"total":9}');
  expect(reply().headers.has('retry-after')).toBe(true);
  const decoded = reply().body.pipeThrough(new TextDecoderStream());
  expect((await decoded.getReader().read()).value).toBe('{"total":9}');
  expect(await responseOf(204, [], '').text()).toBe('');
});
