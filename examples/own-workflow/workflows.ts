import { executeChild, proxyActivities } from '@temporalio/workflow';
import type { item } from 'amends/workflows';

export * from 'amends/workflows';

const { pay } = proxyActivities<{ pay(claim: string, amount: number): Promise<string> }>({
  startToCloseTimeout: '1 minute',
});

/** Pays an expense claim once its amount is read: by the model or, days later, by a reviewer. */
export async function expenseClaim(claim: string, text: string): Promise<string> {
  const { status, value } = await executeChild<typeof item>('item', {
    args: [{ task: 'expenses', id: claim, input: { text } }],
  });
  if (status !== 'accepted' && status !== 'approved') return `Claim ${claim} is ${status}`;
  return pay(claim, (value as { amount: number }).amount);
}
