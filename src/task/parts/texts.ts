/** Fewer characters than this may end one text and begin another by chance. */
const MIN_SHARED = 20;

/** Case and spacing do not make a text another. */
export function folded(text: string): string {
  return spaced(text).normalize().toLowerCase();
}

/** The text of which `a` and `b` are each a piece: one holds the other, or `b` goes on from within `a`. */
export function wholeText(a: string, b: string): string | undefined {
  if (folded(a).includes(folded(b))) return a;
  if (folded(b).includes(folded(a))) return b;
  const [head, tail] = [spaced(a), spaced(b)];
  const opening = tail.slice(0, MIN_SHARED);
  for (let at = head.indexOf(opening); at >= 0; at = head.indexOf(opening, at + 1))
    if (tail.startsWith(head.slice(at))) return head.slice(0, at) + tail;
  return undefined;
}

function spaced(text: string): string {
  return text.replace(/\s+/g, ' ').trim();
}
