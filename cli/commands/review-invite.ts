import type { Command } from 'commander';
import { action, addCommand, type Globals, withClient } from '../command.js';
import { type PageFlags, pageLink } from '../page.js';
import { note, print, suggest } from '../print/output.js';

export function addInvitations(review: Command): void {
  addCommand(
    review,
    'invite <name>',
    'give a person a link of their own, which proves their name',
    'review invite reviewer-1',
    'review invite reviewer-1 --public-url https://review.example.com',
  )
    // The page's options say where the link leads.
    .configureHelp({ showGlobalOptions: true })
    .action(action(invite));
  addCommand(review, 'revoke <name>', "end a person's link at once", 'review revoke reviewer-1').action(action(revoke));
}

async function invite(flags: Globals & PageFlags, given: string): Promise<void> {
  const link = await pageLink(flags);
  // People can be invited before the first job, so this makes the ledger if need be.
  const client = await (await import('../../src/client/client.js')).connect({ dataDir: flags.dataDir });
  const { name, token, replaced } = await client.review.invite(given).finally(() => client.close());
  const url = link(token);
  print(flags, { name, url }, () => `Review page for ${name}: ${url}`);
  if (replaced) note(`The earlier link of ${name} no longer works.`);
  note(`The link cannot be shown again. To end it: ${suggest(flags, 'review', 'revoke', name)}`);
}

async function revoke(flags: Globals, name: string): Promise<void> {
  await withClient(flags, (client) => client.review.revoke(name));
  print(flags, { name, revoked: true }, () => `The link of ${name} no longer works. Their decisions stand.`);
}
