import { remove, type Ledger, type News } from './ledger.ts';

const RECOUNT_INTERVAL = 60_000;

/**
 * Limits need a count of the cloud before the first grant, and again while they hold anybody back.
 * The first waits out any create call that a lost ledger had allowed.
 */
export function countDueAt({ policy, countedAt, startedAt, queue }: Ledger): number | undefined {
  if (!policy || policy.limits.length === 0) return undefined;
  if (countedAt === undefined) return startedAt + policy.callTimeout;
  return Object.values(queue).some(({ wait }) => wait?.on === 'Limit')
    ? countedAt + RECOUNT_INTERVAL
    : undefined;
}

export interface Count {
  present: Ledger['held'];
  /** Pools in the ledger that a direct read did not find, or found to be somebody else's. */
  absent: string[];
}

/** The pools whose news says whether they exist, which is fresher than a count that is under way. */
export const touchedBy = (news: News[]): string[] =>
  news.flatMap((item) => ('pool' in item && item.kind !== 'failed' ? item.pool : []));

export function applyCount(
  ledger: Ledger,
  { present, absent }: Count,
  touched: Set<string>,
  now: number,
): void {
  for (const [pool, holding] of Object.entries(present)) {
    if (touched.has(pool)) continue;
    ledger.held[pool] ??= { ...holding, readAt: Math.max(now, ledger.queue[pool]?.readAt ?? 0) };
    // It believes that it does not exist. Its own read settles who is right.
    if (ledger.queue[pool]) ledger.toWake.push(pool);
    remove(ledger.queue, pool);
  }
  for (const pool of absent) if (!touched.has(pool) && !ledger.turns[pool]) remove(ledger.held, pool);
  ledger.countedAt = now;
}
