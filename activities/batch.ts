/**
 * Runs one call at a time. Those who come while it runs share the next, which starts after they came,
 * so a shared result is never older than the question.
 */
export function batched<Item, Result>(
  run: (items: [Item, ...Item[]]) => Promise<Result>,
  atMost = Infinity,
): (item: Item) => Promise<[Result, number]> {
  let running: Promise<unknown> = Promise.resolve();
  let next: { items: Item[]; result: Promise<Result> } | undefined;

  return async (item) => {
    if (!next || next.items.length >= atMost) {
      const items: Item[] = [];
      const result = running.then(() => {
        if (next?.items === items) next = undefined;
        return run(items as [Item, ...Item[]]);
      });
      running = result.catch(() => undefined);
      next = { items, result };
    }
    const index = next.items.push(item) - 1;
    return [await next.result, index];
  };
}

/** Like `batched`, with a line of its own for each key, kept only while somebody is in it. */
export function batchedBy<Item, Result>(
  run: (key: string, items: [Item, ...Item[]]) => Promise<Result>,
  atMost?: number,
): (key: string, item: Item) => Promise<Result> {
  const lines = new Map<string, { join: (item: Item) => Promise<[Result, number]>; length: number }>();
  return async (key, item) => {
    const line = lines.get(key) ?? { join: batched((items) => run(key, items), atMost), length: 0 };
    lines.set(key, line);
    line.length++;
    try {
      return (await line.join(item))[0];
    } finally {
      if (--line.length === 0) lines.delete(key);
    }
  };
}

interface Shared<Result> {
  (): Promise<Result>;
  /** For those who cannot wait for a read. */
  recent: () => Result | undefined;
}

/** One read for all who ask at about the same time, reused for `maxAge` milliseconds after it began. */
export function shared<Result>(read: () => Promise<Result>, maxAge = 0): Shared<Result> {
  let latest: { result: Result; startedAt: number } | undefined;
  const fresh = (): typeof latest => (latest && Date.now() - latest.startedAt < maxAge ? latest : undefined);
  const join = batched<undefined, Result>(async () => {
    const reusable = fresh();
    if (reusable) return reusable.result;
    const startedAt = Date.now();
    const result = await read();
    if (maxAge > 0) latest = { result, startedAt };
    return result;
  });
  const recent = (): Result | undefined => fresh()?.result;
  return Object.assign(async () => recent() ?? (await join(undefined))[0], { recent });
}
