// No model here: an API answers 400 with a reason, and the next attempt mends what it names.
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { run } from 'amends';

const api = createServer(async (request, response) => {
  const { phone } = (await json(request)) as { phone: string };
  if (/^\+\d+$/.test(phone)) response.writeHead(201).end(`Saved ${phone}`);
  else response.writeHead(400).end('phone must be a plus sign and digits');
});
await once(api.listen(0, '127.0.0.1'), 'listening');
const url = `http://127.0.0.1:${(api.address() as AddressInfo).port}/contacts`;

class BadRequest extends Error {}

const receipt = await run({
  request: { phone: '+44 (20) 7946-0000' },
  async invoke({ phone }, { lastFailure }) {
    const contact = { phone: lastFailure?.message.startsWith('phone') ? phone.replace(/[^+\d]/g, '') : phone };
    const response = await fetch(url, { method: 'POST', body: JSON.stringify(contact) });
    if (response.status === 400) throw new BadRequest(await response.text());
    if (!response.ok) throw new Error(`The API answered ${response.status}.`);
    return response.text();
  },
  retryOn: BadRequest,
  onAttempt: ({ attempt, failure }) => console.log(`Attempt ${attempt}: ${failure?.message ?? 'accepted'}`),
}).finally(() => api.close());

console.log(receipt);
