// What the list of workflows shows of a pool. `poolwright status` and the gauges read it.
import { upsertSearchAttributes, workflowInfo } from '@temporalio/workflow';
import type { PoolListing } from '../domain/insight/pools.ts';
import { ownerKey } from '../domain/owner.ts';
import type { PoolStatus } from '../domain/pools/status.ts';
import { ACCELERATOR, OWNER, PHASE } from './search-attributes.ts';

export function memoOf(status: PoolStatus): { pool: Omit<PoolListing, 'name'>; status: PoolStatus } {
  const { phase, owner, accelerator, chips, shape, offering, createdAt, degraded, stuck } = status;
  return {
    pool: {
      phase,
      owner: owner && ownerKey(owner),
      accelerator,
      chips,
      shape,
      zone: offering?.zone,
      capacity: offering?.capacity,
      createdAt,
      degraded: degraded?.problem,
      stuck,
    },
    status,
  };
}

/** A pool that is gone stays listed under its last owner and accelerator. */
export function indexPool({ phase, owner, accelerator }: PoolStatus): void {
  const changes = [
    { key: PHASE, value: phase },
    { key: OWNER, value: owner && ownerKey(owner) },
    { key: ACCELERATOR, value: accelerator },
  ].flatMap(({ key, value }) =>
    value === undefined || value === workflowInfo().typedSearchAttributes.get(key) ? [] : { key, value },
  );
  if (changes.length > 0) upsertSearchAttributes(changes);
}
