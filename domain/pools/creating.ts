// A create can run for half an hour after its machines have begun to fail, and a queued one has no bound.
import { describeOffering, type Fault } from '../pool.ts';
import { withFailure } from './attempts.ts';
import { idleSince, judge, reasonToDelete, type PoolFacts } from './deletion.ts';
import type { Creating, Deletion, PoolRecord } from './state.ts';
import type { Step } from './step.ts';
import { suspensionEnds } from './suspension.ts';

const OVERDUE: Fault = { kind: 'Blocked', message: 'No Node has come within PROVISIONING_TIMEOUT.' };

/** Reports the failure and cools its offering down, once, while the create runs on. */
export function failing(record: PoolRecord, state: Creating, fault: Fault, now: number): Step {
  const { existing, operation } = state;
  const next: PoolRecord = {
    ...record,
    state: {
      ...state,
      existing: { ...existing, createFailed: true },
      operation: { ...operation, failing: true },
    },
  };
  if (existing.createFailed) return { record: next, effects: [] };
  const { pool, madeFor: signature = '' } = existing;
  return withFailure(next, { offering: pool.offering, signature, fault }, now);
}

/** Awaits the create, or withdraws it: when nobody wants the pool, or another offering may do better. */
export function decideCreating(record: PoolRecord, before: Creating, facts: PoolFacts): Step {
  const { owner, nodes, settings, now } = facts;
  const known = facts.existing.unwanted;
  const unwanted = known?.state === owner.state ? known : { state: owner.state, since: now };
  const existing = {
    ...facts.existing,
    unwanted: owner.state === 'live' ? undefined : unwanted,
    idleSince: undefined,
  };
  const state: Creating = { ...before, existing };
  const awaiting = (until?: number, idleSince?: number): Step => ({
    record: { ...record, state: { ...state, existing: { ...existing, idleSince } } },
    effects: [],
    action: { do: 'await', until },
  });
  if (existing.pool.state !== 'provisioning') return awaiting();

  // With nowhere else to go, a delete would only lose the request its place in the cloud's queue.
  const canMove = hasAlternative(record, facts);
  if (canMove && state.operation.overdue && nodes.length === 0 && !existing.createFailed) {
    const overdue = {
      ...state,
      existing: { ...existing, madeFor: existing.madeFor ?? owner.demand?.signature },
    };
    return { ...failing(record, overdue, OVERDUE, now), action: { do: 'again' } };
  }

  const since = owner.since ?? unwanted.since;
  const movingOn: Deletion = { reason: 'Errored', because: 'its create is failing', since };
  const deletion =
    reasonToDelete(record, facts, since) ?? (canMove && existing.createFailed ? movingOn : undefined);
  // A slice that is still being made has not failed to come back.
  if (!deletion || deletion.reason === 'Interrupted')
    return awaiting(owner.state === 'suspended' ? suspensionEnds(owner, since, settings) : undefined);

  const verdict = judge(deletion, facts);
  const idle = idleSince(verdict, facts);
  if (verdict.do !== 'delete') return awaiting('until' in verdict ? verdict.until : undefined, idle);
  if ((state.retryAt ?? 0) > now) return awaiting(state.retryAt, idle);
  // No working machines go back, so the delete is no sign of capacity.
  const unfinished = { ...existing, createFailed: true, idleSince: idle };
  return {
    record: {
      ...record,
      state: {
        phase: 'Deleting',
        existing: unfinished,
        deletion: verdict.deletion,
        creating: { ...state, existing: { ...existing, idleSince: idle } },
      },
    },
    effects: [],
    action: { do: 'delete' },
  };
}

function hasAlternative({ failures }: PoolRecord, { owner: { demand }, existing }: PoolFacts): boolean {
  if (!demand?.plan.ok) return false;
  const refused = failures.filter(
    ({ signature, fault }) => signature === demand.signature && fault.kind === 'Invalid',
  );
  const ruledOut = [describeOffering(existing.pool.offering), ...refused.map(({ offering }) => offering)];
  return demand.plan.choices.some(({ offering }) => !ruledOut.includes(describeOffering(offering)));
}
