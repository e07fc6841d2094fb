// Ways in which a server limits its rate. Each returns a function that says whether a call is accepted now.

export function tokenBucket(perSecond: number) {
  let tokens = perSecond;
  let last = performance.now();
  return () => {
    tokens = Math.min(perSecond, tokens + ((performance.now() - last) * perSecond) / 1000);
    last = performance.now();
    if (tokens < 1) return false;
    tokens--;
    return true;
  };
}

export function fixedWindow(limit: number) {
  const phase = Math.random() * 1000;
  let current = -1;
  let used = 0;
  return () => {
    const window = Math.floor((performance.now() + phase) / 1000);
    if (window !== current) [current, used] = [window, 0];
    return ++used <= limit;
  };
}

export function slidingWindow(limit: number) {
  const accepted: number[] = [];
  return () => performance.now() - (accepted.at(-limit) ?? -1000) >= 1000 && accepted.push(performance.now()) > 0;
}
