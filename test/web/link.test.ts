import { expect, it } from 'vitest';
import { project } from '../support/cli.js';

it('keeps its link from one start to the next, and moves only while its port is taken', async () => {
  const user = project();
  async function serve() {
    const command = user.start(['review']);
    const [link] = await command.said(/http\S+token=\S+(?=\n)/);
    return { command, link: new URL(link) };
  }

  const first = await serve();
  const beside = await serve();
  expect(beside.link.port).not.toBe(first.link.port);
  first.command.kill();
  await first.command.exited;
  expect((await serve()).link.href).toBe(first.link.href);
});
