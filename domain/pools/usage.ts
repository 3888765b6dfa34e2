// A pool's own record of its chips, from its create call until the cloud has deleted it.
import { ownerKey } from '../owner.ts';
import { createdAtOf } from '../ownership.ts';
import { chipsOf } from '../pool.ts';
import {
  chipHoursIn,
  NO_HOURS,
  type Span,
  type Use,
  type UsageRecord,
  type UseState,
} from '../usage/span.ts';
import { runningAmong, chargedTo } from './guests.ts';
import type { Observation } from './observation.ts';
import { existingOf, type PoolRecord, type PoolState } from './state.ts';
import type { Effect, Step } from './step.ts';

const stateOf = ({ phase }: PoolState, { occupants }: Observation): UseState => {
  if (runningAmong(occupants).length > 0) return 'busy';
  return phase === 'Creating' ? 'starting' : phase === 'Warm' ? 'warm' : 'idle';
};

/** Undefined when there is no pool, or only what a failed create left. */
function useOf(state: PoolState, seen: Observation, before: Span | undefined): Use | undefined {
  const existing = existingOf(state);
  if (!existing) return undefined;
  const { pool, owner } = existing;
  const hasRun = pool.state === 'running' || seen.nodes.length > 0 || (before && before.state !== 'starting');
  if (!hasRun && state.phase !== 'Creating') return undefined;
  const isPartial = pool.flexStart !== undefined || pool.state === 'errored';
  return {
    user: ownerKey(chargedTo(seen, owner)),
    accelerator: pool.accelerator?.type ?? 'none',
    capacity: pool.offering.capacity,
    chips: chipsOf(isPartial ? { ...pool, nodeCount: seen.nodes.length } : pool),
    state: stateOf(state, seen),
    provisional: state.phase === 'Creating' || state.phase === 'Deleting' || undefined,
  };
}

const keyOf = (use: Use | undefined): string =>
  use ? JSON.stringify([use.user, use.chips, use.state, use.provisional ?? false]) : '';

export const withCreateCall = ({ usage }: PoolRecord, at: number): UsageRecord => ({
  since: at,
  spans: [],
  ...usage,
  life: { from: at, chipHours: NO_HOURS },
});

/** An earlier end is that of a namesake. */
export function withDeleteEnd(record: PoolRecord, endedAt: number | undefined): PoolRecord {
  const { usage } = record;
  if (!usage?.life || endedAt === undefined || endedAt < usage.life.from) return record;
  return { ...record, usage: { ...usage, life: { ...usage.life, endedAt } } };
}

/** Whether, if the pool is gone, we missed the end of its delete. */
export const lacksEnd = ({ state, usage }: PoolRecord): boolean =>
  'existing' in state && usage?.life !== undefined && usage.life.endedAt === undefined;

/** Until the cloud has taken the delete that withdraws it, a create may yet turn out to have succeeded. */
const inCloud = (state: PoolState): PoolState => (state.phase === 'Deleting' && state.creating) || state;

/** Closes the open span when the pool's use has changed, and opens the next. */
export function withUsage(step: Step, seen: Observation, now: number): Step {
  const { record } = step;
  const usage = record.usage ?? { since: now, spans: [] };
  const next = (changes?: Partial<UsageRecord>, ...effects: Effect[]): Step => ({
    ...step,
    record: { ...record, usage: { ...usage, ...changes } },
    effects: [...step.effects, ...effects],
  });
  const state = inCloud(record.state);
  const existing = existingOf(state);
  if (!existing && record.read === 'due') return next();

  const closed = usage.spans.filter(({ to }) => to !== undefined);
  const known = usage.spans.find(({ to }) => to === undefined);
  const use = useOf(state, seen, known);
  if (keyOf(use) === keyOf(known)) return next(existing ? undefined : { life: undefined });

  // After a lost reply, only the pool's label tells when the create was.
  const labelled = createdAtOf(existing?.pool.labels ?? {}) ?? 0;
  const life = usage.life ?? {
    from: labelled >= usage.since ? Math.min(labelled, now) : now,
    chipHours: NO_HOURS,
  };
  const open = known ?? (use && { ...use, state: 'starting' as const, provisional: true, from: life.from });
  // The cloud bills nothing for a create that fails.
  const hasFailed = !use || (existing?.createFailed === true && use.state !== 'starting');
  if (!open || (hasFailed && open.state === 'starting')) {
    // Closed at no length, it outranks the open copy that an earlier run's memo may have.
    const dropped = known ? [{ ...known, to: known.from, closedAt: now }] : [];
    const leftover = use ? [{ ...use, from: now }] : [];
    return next({ spans: [...closed, ...dropped, ...leftover], life: existing && life });
  }
  if (keyOf(use) === keyOf(open)) return next({ spans: [...closed, open], life });

  const to = use ? now : Math.max(open.from, Math.min(now, life.endedAt ?? now));
  const chipHours = {
    ...life.chipHours,
    [open.state]: life.chipHours[open.state] + chipHoursIn(open, open.from, to),
  };
  const spans = [...closed, ...(to > open.from ? [{ ...open, to, closedAt: now }] : [])];
  return use
    ? next({ spans: [...spans, { ...use, from: now }], life: { ...life, chipHours } })
    : next({ spans, life: undefined }, { kind: 'ended', use: open, from: life.from, to, chipHours });
}
