// What a pool tells its owner, `capacity` and its user: its whole state, whenever that differs.
import { createHash } from 'node:crypto';
import { holdingOf } from '../capacity/holding.ts';
import type { Report } from '../capacity/messages.ts';
import { describeWait } from '../capacity/wait.ts';
import { isWorkload, sameOwner } from '../owner.ts';
import { ownerIn, ownershipOf } from '../ownership.ts';
import { nextGeneration, type PoolReport } from '../protocol.ts';
import { isBrief } from './deletion.ts';
import { chargedTo, runningAmong } from './guests.ts';
import type { Observation } from './observation.ts';
import type { PoolRecord, PoolState } from './state.ts';
import { describeState, statusOf } from './status.ts';
import { eventOn, type Action, type Effect, type Environment, type Step } from './step.ts';

/** Other actions are over in a moment, and the state after them is the one worth telling. */
const AT_REST: Action['do'][] = ['wait', 'await', 'evict', 'finish'];

const digest = (value: unknown): string => createHash('sha1').update(JSON.stringify(value)).digest('base64');

export function withReports(step: Step, seen: Observation, { now, clusterUid }: Environment): Step {
  const [{ record, action }, { owner }] = [step, seen];
  const { name, spec, state, reported } = record;
  if (!action || !AT_REST.includes(action.do) || ('leftAlone' in state && state.leftAlone)) return step;

  const effects = [...step.effects];
  const generation = nextGeneration(record.generation, now);

  const lease = leaseReport(record, seen);
  const told = {
    status: digest([state, spec?.generation, record.health?.degraded]),
    lease: lease && digest(seen.unlimited ? [lease.state, lease.holding?.warm] : lease),
    state: digest(state),
  };
  if (lease && told.lease !== reported.lease) {
    // Absence is only as new as the read that showed it.
    const asOf = lease.holding ? generation : record.generation;
    effects.push({ kind: 'news', news: { kind: 'report', pool: name, generation: asOf, ...lease } });
  }

  // A report would only start the workflow of an owner that has ended, so that one gets answers alone.
  const listens = owner?.state !== 'finished';
  if (told.status !== reported.status) {
    const repeat = told.state === reported.state;
    effects.push(...eventFor(record).map((event) => ({ ...event, repeat })));
    const ownership = 'existing' in state ? ownershipOf(state.existing.pool, clusterUid) : undefined;
    const isFirstOwner = ownership?.ours && sameOwner(ownership.owner, owner?.id);
    if (owner && (listens || (spec && reported.status === undefined)))
      effects.push({
        kind: 'report',
        to: owner.id,
        report: reportOf(record, generation, isFirstOwner ? ownership.job : undefined),
      });
  }
  return {
    ...step,
    effects,
    record: { ...record, reported: told, generation: lease?.holding ? generation : record.generation },
  };
}

function reportOf(record: PoolRecord, version: number, madeForGroup?: string): PoolReport {
  const { name, phase, detail, offering, nodeCount, failure, scarce, degraded } = statusOf(record);
  const { spec, state } = record;
  const blocked = state.phase === 'Held' && !isBrief(state.hold);
  const observedGeneration = spec?.generation ?? 0;
  const group = spec?.group?.name ?? madeForGroup;
  return {
    name,
    observedGeneration,
    version,
    phase,
    detail,
    group,
    offering,
    nodeCount,
    failure,
    scarce,
    degraded: degraded?.problem,
    waiting: waitingOf(state),
    neverFits: ('wait' in state && state.wait.kind === 'TooLarge' && state.wait.alone) || undefined,
    blocked,
  };
}

/** Undefined for a pool in the queue, whose request says it all. */
function leaseReport(
  { name, spec, state }: PoolRecord,
  seen: Observation,
): Omit<Report, 'kind' | 'pool' | 'generation'> | undefined {
  if (!('existing' in state)) return 'wait' in state ? undefined : {};
  const [{ pool, owner: user, createFailed }, { owner, occupants }] = [state.existing, seen];
  const madeFor = ownerIn(name, pool.labels) ?? user;
  // A namesake may need fewer chips than were set aside for its predecessor.
  const isAdmitted = isWorkload(madeFor) && madeFor.uid === owner?.object?.uid;
  return {
    holding: {
      ...holdingOf(pool, chargedTo(seen, user)),
      warm: warmthOf(state),
      busy: runningAmong(occupants).length > 0 || undefined,
    },
    state:
      state.phase === 'Creating'
        ? 'creating'
        : pool.state === 'running' && !createFailed
          ? 'running'
          : 'other',
    keepsShare: isAdmitted && owner?.state === 'live' && spec?.intent !== 'PartialCapacity',
  };
}

function warmthOf(state: PoolState): 'idle' | 'yielding' | undefined {
  if (state.phase === 'Warm') return 'idle';
  const leaving = state.phase === 'Deleting' || (state.phase === 'Held' && isBrief(state.hold));
  return leaving && state.existing.givingWay ? 'yielding' : undefined;
}

/** The reason of the Event for its wait. */
function waitingOf(state: PoolState): string | undefined {
  if ('wait' in state) return describeWait(state.wait).event;
  return state.phase === 'Ready' && state.queueing ? 'WaitingForCapacity' : undefined;
}

function eventFor(record: PoolRecord): Effect[] {
  const { state, spec } = record;
  const as = (reason: string): Effect[] => [eventOn(record, reason, describeState(record))];
  const waiting = waitingOf(state);
  // A workload's workflow tells it once for all its pools, so this one only goes to the log.
  if (waiting)
    return [
      eventOn(isWorkload(spec?.owner) ? { ...record, eventsOn: [] } : record, waiting, describeState(record)),
    ];
  if (state.phase === 'Refused') return as('NodePoolCreationFailed');
  if (state.phase === 'Warm') return as('NodePoolWarm');
  if (state.phase === 'Held' && state.hold.by === 'Eviction') return as('NodePoolEvicting');
  return state.phase === 'Held' && !isBrief(state.hold) ? as('NodePoolHeld') : [];
}
