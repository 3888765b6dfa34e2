// Checking the ledger against the cloud, and knowing when that has to come before any lease under a limit.
import { isLimited, placesOf, settlingTime, type Ledger } from './ledger.ts';
import type { Holding, RequestBatch } from './messages.ts';

const RECOUNT_INTERVAL = 60_000;
/** A count cannot see who uses a pool, or what is set aside for it. Only the pool's own report says that. */
const REPORT_STANDS = 10 * 60_000;
const FENCES_KEPT = 200;

export interface Count {
  startedAt: number;
  /** The fence as it stood before the cloud was read. */
  fence: number;
  present: [pool: string, Holding][];
  /** Pools in the ledger that a direct read did not find, or found to be somebody else's. */
  absent: string[];
}

/** The first count waits out any create call that an earlier ledger allowed. Others follow while pools wait. */
export function countDueAt(ledger: Ledger): number | undefined {
  const { policy, countedAt, blindUntil } = ledger;
  if (!policy || !isLimited(ledger)) return undefined;
  if (countedAt === undefined) return blindUntil + settlingTime(policy);
  const waiting = placesOf(ledger).some(
    ({ wait }) => wait && wait.kind !== 'Pause' && wait.kind !== 'Capacity',
  );
  return waiting ? countedAt + RECOUNT_INTERVAL : undefined;
}

function learn(ledger: Ledger, ...fences: number[]): void {
  ledger.fences = [...ledger.fences.filter((known) => !fences.includes(known)), ...fences].slice(
    -FENCES_KEPT,
  );
}

/** A fence is the time of a grant. One that the ledger does not know voids its count and its unused leases. */
export function checkFence(
  ledger: Ledger,
  { current, next }: NonNullable<RequestBatch['fence']>,
  now: number,
): void {
  if (!ledger.fences.includes(current)) {
    ledger.resync ||= ledger.countedAt !== undefined;
    ledger.countedAt = undefined;
    ledger.blindUntil = Math.max(ledger.blindUntil, Math.min(current, now));
    for (const entry of ledger.pools.values()) {
      const { lease } = entry;
      if (lease?.state === 'offered') entry.lease = undefined;
      else if (lease?.state === 'granted') entry.lease = { state: 'held', holding: lease.holding };
      if (lease?.state === 'granted') ledger.blindUntil = Math.max(ledger.blindUntil, lease.id);
    }
  }
  learn(ledger, current, next);
}

export function applyCount(ledger: Ledger, { startedAt, fence, present, absent }: Count, now: number): void {
  const { policy, pools } = ledger;
  checkFence(ledger, { current: fence, next: fence }, now);
  if (!policy || startedAt < ledger.blindUntil + settlingTime(policy)) return;
  // What a pool has said since the count began is fresher than the count.
  const isOlder = (pool: string): boolean => (pools.get(pool)?.generation ?? 0) < startedAt;

  for (const [pool, holding] of present) {
    const entry = pools.get(pool);
    if (
      !isOlder(pool) ||
      (entry?.lease && entry.lease.state !== 'offered' && isCharged(entry.lease.holding, holding))
    )
      continue;
    // It believes otherwise. Its own read settles who is right.
    if (entry?.place ?? entry?.lease) ledger.outbox.set(pool, 'report');
    pools.set(pool, { generation: startedAt, lease: { state: 'held', holding } });
  }
  for (const pool of absent) {
    const lease = pools.get(pool)?.lease;
    const unused = lease?.state === 'held' || (lease?.state === 'granted' && lease.settlesAt < startedAt);
    if (unused && isOlder(pool)) pools.set(pool, { generation: startedAt });
  }
  if (
    placesOf(ledger).some(({ wait }) => wait?.kind === 'Line' || (wait?.kind === 'TooLarge' && !wait.alone))
  )
    for (const [pool, { generation, lease }] of pools)
      if (lease && generation + REPORT_STANDS < startedAt) ledger.outbox.set(pool, 'report');
  ledger.countedAt = startedAt;
}

/** Whose pods are on a pool only its own report can say. */
const isCharged = (known: Holding, found: Holding): boolean =>
  known.accelerator === found.accelerator && known.chips === found.chips;
