/**
 * A `Response` for a body that has come whole. A real one, with its stream and its headers, takes longer to make and to
 * read than the call takes to send. So it is made only if a package asks for more than the AI SDK reads today.
 */
export function responseOf(given: number, headerLines: Iterable<[string, string]>, text: string): Response {
  // Some gateways invent statuses above 599, which a Response cannot hold.
  const status = Math.min(given, 599);
  const lines = [...headerLines];
  let made: Response | undefined;
  const real = (): Response => (made ??= new Response(text || null, { status, headers: lines }));

  const headers = {
    get: (name: string) => lines.find(([each]) => each === name.toLowerCase())?.[1] ?? null,
    [Symbol.iterator]: () => lines.values(),
  };
  const chunks = [Buffer.from(text)].values();
  const reader = { read: async () => chunks.next(), cancel: async () => {}, releaseLock() {} };
  const response = {
    ok: status >= 200 && status < 300,
    status,
    headers: backedBy(() => real().headers, headers),
    body: backedBy(() => real().body ?? new Blob([]).stream(), { getReader: () => reader }),
    // biome-ignore lint/suspicious/noThenProperty: `await` looks for it, which must not make the real one
    then: undefined,
  };
  return backedBy(real, response);
}

/** An object with the `quick` members, which takes any other from the `real` one. */
function backedBy<T extends object>(real: () => T, quick: object): T {
  return new Proxy(quick as T, {
    get(target, key) {
      if (key in target) return Reflect.get(target, key);
      const owner = real();
      const member: unknown = Reflect.get(owner, key);
      return typeof member === 'function' ? member.bind(owner) : member;
    },
  });
}
