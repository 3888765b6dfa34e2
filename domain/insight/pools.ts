import type { CapacityType } from '../pool.ts';
import { STUCK_REASONS, type Stuck } from '../pools/stuck.ts';
import { CAPACITY_TYPES, type PoolPhase } from '../protocol.ts';

/** A pool as Temporal's list of workflows shows it, which needs no worker and may lag by a moment. */
export interface PoolListing {
  name: string;
  phase: PoolPhase;
  /** As `ownerKey` writes it. */
  owner?: string;
  accelerator?: string;
  chips?: number;
  shape?: string;
  zone?: string;
  capacity?: CapacityType;
  createdAt?: number;
  /** What is wrong with its hosts. */
  degraded?: string;
  stuck?: Stuck;
}

/** Whether the cloud has, or is making, machines for a pool in each phase. */
const HOLDS_CHIPS: Record<PoolPhase, boolean> = {
  Pending: false,
  Waiting: false,
  Refused: false,
  Creating: true,
  Ready: true,
  Warm: true,
  Held: true,
  Deleting: true,
  Gone: false,
};

export const POOL_PHASES = Object.keys(HOLDS_CHIPS);

export const exists = ({ phase }: PoolListing): boolean => HOLDS_CHIPS[phase];

export const chipsHeld = (pool: PoolListing): number => (exists(pool) ? (pool.chips ?? 0) : 0);

/** Every key is present, so that an empty one reads as zero and not as unknown. */
function countBy(keys: readonly string[], values: (string | undefined)[]): Record<string, number> {
  const counts: Record<string, number> = Object.fromEntries(keys.map((key) => [key, 0]));
  for (const value of values) if (value) counts[value] = (counts[value] ?? 0) + 1;
  return counts;
}

export const countByPhase = (pools: PoolListing[]): Record<string, number> =>
  countBy(
    POOL_PHASES,
    pools.map(({ phase }) => phase),
  );

export const countStuck = (pools: PoolListing[]): Record<string, number> =>
  countBy(
    STUCK_REASONS,
    pools.map(({ stuck }) => stuck),
  );

export const countDegraded = (pools: PoolListing[]): Record<string, number> =>
  countBy(
    CAPACITY_TYPES,
    pools.map(({ degraded, capacity }) => degraded && capacity),
  );

export function chipsByAccelerator(pools: PoolListing[]): Record<string, number> {
  const chips: Record<string, number> = {};
  for (const pool of pools) {
    if (pool.accelerator) chips[pool.accelerator] = (chips[pool.accelerator] ?? 0) + chipsHeld(pool);
  }
  return chips;
}
