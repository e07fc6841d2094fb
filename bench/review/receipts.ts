export function answerTo(number: number): { shop: string; total: number } {
  return { shop: 'Corner Shop', total: number + 0.25 };
}

/** A line of the input, about 1 KB long. */
export function receiptLine(number: number): string {
  const { shop, total } = answerTo(number);
  const text = `${shop}\nReceipt #${number}\n${'One article 1.00\n'.repeat(54)}Total ${total}`;
  return `${JSON.stringify({ id: String(number), text })}\n`;
}

export function numberIn(prompt: string): number {
  return Number(/Receipt #(\d+)/.exec(prompt)?.[1]);
}

/** The rest have their totals misread. */
export function isShopMisread(number: number): boolean {
  return number % 10 === 0;
}
