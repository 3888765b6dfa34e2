// What workflows publish for programs. A run that has just started, or an older release's, may have none of it.
import { array, boolean, number, optional, string, type, type Struct } from 'superstruct';
import type { CapacityStatus } from '../capacity/status.ts';
import { inForce, isWholeCluster } from '../controls/pause.ts';
import type { DrainStatus } from '../drain/progress.ts';
import type { PoolStatus } from '../pools/status.ts';
import { matches } from '../schema.ts';
import type { PoolListing } from './pools.ts';

export type Memo = Record<string, unknown> | undefined;

/** `error` is why the latest pass failed, until one succeeds. */
export type WorkflowStatus = Partial<{ detail: string; error: string }>;
export type CapacityMemo = Pick<
  CapacityStatus,
  'paused' | 'coolDowns' | 'limits' | 'stated' | 'limitsProblem'
> &
  Partial<Pick<CapacityStatus, 'pauses' | 'kept'>>;

const text = optional(string());
const amount = optional(number());
const common = { detail: text, error: text };

const Status = type(common);
const Capacity = type({
  paused: boolean(),
  pauses: optional(array(type({ until: text }))),
  kept: optional(array(string())),
  coolDowns: array(type({ offering: string(), until: number() })),
  limits: array(type({ accelerator: string() })),
  stated: optional(array(type({ accelerator: string() }))),
});
const Drain = type({ ...common, phase: string(), deadline: amount });
const Pool = type({
  ...common,
  phase: string(),
  nextAttemptAt: amount,
  attempts: array(type({ at: number(), offering: type({}) })),
});
const Listing = type({ phase: string(), owner: text, accelerator: text, chips: amount, createdAt: amount });

/** The schemas check what readers compute with. They only print the rest. */
const ifValid = <Schema>(value: unknown, schema: Struct<Schema>): unknown =>
  matches(value, schema) ? value : undefined;

export const statusIn = (memo: Memo): WorkflowStatus => ifValid(memo?.status, Status) ?? {};

export const drainStatusIn = (memo: Memo): Partial<DrainStatus> => ifValid(memo?.status, Drain) ?? {};

export const poolStatusIn = (memo: Memo): Partial<PoolStatus> => ifValid(memo?.status, Pool) ?? {};

export const poolListingIn = (name: string, memo: Memo): PoolListing => ({
  phase: 'Pending',
  ...(ifValid(memo?.pool, Listing) as Partial<PoolListing> | undefined),
  name,
});

export function capacityIn(memo: Memo, now: number): CapacityMemo | undefined {
  const status = ifValid(memo?.status, Capacity) as CapacityMemo | undefined;
  if (!status) return undefined;
  const { paused, kept, coolDowns, limits, stated, limitsProblem } = status;
  const pauses = status.pauses && inForce(status.pauses, now);
  return {
    paused: pauses?.some(isWholeCluster) ?? paused,
    ...(pauses && { pauses, kept }),
    coolDowns: coolDowns.filter(({ until }) => until > now),
    limits,
    ...(stated && { stated, limitsProblem }),
  };
}
