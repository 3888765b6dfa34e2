// When a degraded pool is replaced, and the rule that no pool is given up for one that cannot be made.
import { backoff } from '../backoff.ts';
import { describeScope, isCooling } from '../capacity/cool-downs.ts';
import { describeCap, isUnder } from '../capacity/limits.ts';
import { describePause, pauseOn, type Machines } from '../controls/pause.ts';
import { isWorkload } from '../owner.ts';
import { describeOffering, type PoolShape } from '../pool.ts';
import { isUnderMaintenance } from '../providers/gke/maintenance.ts';
import type { PoolFacts } from './deletion.ts';
import type { Prospects } from './observation.ts';
import type { DeleteReason, PoolRecord } from './state.ts';

const HOUR = 3_600_000;
/** A pool that has needed no replacement for this long starts its backoff again. */
const FORGET_AFTER = 24 * HOUR;
const LONGEST_BACKOFF = 6 * HOUR;
/** With more than this share of pools degraded, the fault is in something that they have in common. */
const MOST_DEGRADED = 0.2;

/** Reasons to delete a pool that its owner could still use, in the hope of a better one. */
const REPLACING: DeleteReason[] = ['Degraded', 'ReplaceRequested', 'ReplaceAnnotated'];
/** Reasons that also count on another pool, where the one that goes is of no use as it is. */
const MOVING: DeleteReason[] = ['Interrupted', 'PartialCapacity', 'WrongShape', 'FlexStartWait'];

export const countsOnReplacement = (reason: DeleteReason): boolean =>
  REPLACING.includes(reason) || MOVING.includes(reason);

export const withReplacement = (
  { replaced }: PoolRecord,
  reason: DeleteReason,
  now: number,
): PoolRecord['replaced'] =>
  REPLACING.includes(reason)
    ? { at: now, count: replaced && now < replaced.at + FORGET_AFTER ? replaced.count + 1 : 1 }
    : replaced;

/** The wait after one replacement is `initial`, and it doubles with each. */
export const backoffEnds = ({ replaced }: PoolRecord, initial: number): number =>
  replaced ? replaced.at + backoff({ initial, max: Math.max(initial, LONGEST_BACKOFF) }, replaced.count) : 0;

/** Undefined unless it is degraded, repairs are on, and its owner needs it. */
export function repairDueAt(record: PoolRecord, { owner, settings }: PoolFacts): number | undefined {
  const [degraded, { repairAfter }] = [record.health?.degraded, settings.pools];
  if (!degraded || repairAfter === 0 || owner.state !== 'live') return undefined;
  return Math.max(degraded.since + repairAfter, backoffEnds(record, 2 * repairAfter));
}

export const machinesOf = ({ offering, accelerator }: PoolShape, { owner }: PoolFacts): Machines => ({
  offering,
  accelerator: accelerator?.type,
  namespace: isWorkload(owner.id) ? owner.id.namespace : undefined,
});

/** Why a degraded pool is left as it is, although its time has come. */
export function whyNoRepair({ existing: { pool }, nodes, prospects }: PoolFacts): string | undefined {
  if (pool.repairing === true || pool.upgrading === true) return 'the cloud is already working on its hosts';
  if (nodes.some(isUnderMaintenance)) return 'its hosts are under maintenance';
  const { degraded = 0, all = 0 } = prospects?.peers ?? {};
  return degraded > Math.max(1, all * MOST_DEGRADED)
    ? `${degraded} of ${all} pools are degraded at once, so the fault is likely elsewhere`
    : undefined;
}

export function whyNoReplacement(
  reason: DeleteReason,
  facts: PoolFacts,
  prospects: Prospects,
): string | undefined {
  const { existing, pauses = [], now } = facts;
  const { refusal, coolDowns, limits } = prospects;
  const isUsable = REPLACING.includes(reason);
  if (refusal !== undefined) return isUsable ? refusal : undefined;

  const own = describeOffering(existing.pool.offering);
  const others = prospects.choices.filter(({ offering }) => describeOffering(offering) !== own);
  const wantsOther = (reason === 'Interrupted' || reason === 'FlexStartWait') && others.length > 0;
  const choices = (wantsOther ? others : prospects.choices).map((choice) => machinesOf(choice, facts));
  const open = choices.filter((choice) => !pauseOn(pauses, choice, now));
  const pause = choices[0] && open.length === 0 ? pauseOn(pauses, choices[0], now) : undefined;
  if (pause) return describePause(pause);
  if (!isUsable && reason !== 'Interrupted') return undefined;

  const machines = machinesOf(existing.pool, facts);
  const passed = limits.find((cap) => isUnder(cap, machines) && cap.used > cap.chips);
  if (passed) return `${passed.used} chips are held under ${describeCap(passed)}`;

  const scarce = coolDowns.filter(({ cause }) => cause !== 'Interruption');
  const [first] = scarce.filter((each) => open.some(({ offering }) => isCooling([each], offering, now)));
  return first && open.every(({ offering }) => isCooling(scarce, offering, now))
    ? `the cloud has lately had no ${first.cause === 'Quota' ? 'quota' : 'capacity'} for ${describeScope(first.scope)}`
    : undefined;
}
