import { describeOwner, sameOwner } from '../owner.ts';
import { NOT_OURS, ownershipOf, requestBehind } from '../ownership.ts';
import { describeOffering, describeShape, type CloudPool, type Fault } from '../pool.ts';
import type { Spec } from '../protocol.ts';
import { decideAbsent } from './absent.ts';
import { withFailure, withSuccess } from './attempts.ts';
import { failing } from './creating.ts';
import { withGuestEvents } from './guests.ts';
import type { Observation } from './observation.ts';
import { decidePresent } from './present.ts';
import { withReplacement } from './replacement.ts';
import { withReports } from './reports.ts';
import { answerAbsent } from './requests.ts';
import {
  existingOf,
  type Message,
  type PoolRecord,
  type PoolState,
  type Request,
  type Result,
} from './state.ts';
import { describeState } from './status.ts';
import { declining, eventOn, type Effect, type Environment, type Step } from './step.ts';
import { withCreateCall, withDeleteEnd, withUsage } from './usage.ts';

const DELETE_AGAIN_AFTER = 5000;
const DEFERRED_FOR = 30_000;

/** From a pool's state and one input to its next state, and what has to be done about it. */
export function transition(
  record: PoolRecord,
  input: Message | Result | Observation,
  env: Environment,
): Step {
  const { state } = record;
  const existing = existingOf(state);
  const next = (changes: Partial<PoolRecord>, ...effects: Effect[]): Step => ({
    record: { ...record, ...changes },
    effects,
  });

  switch (input.kind) {
    case 'cluster': {
      const decided = existing
        ? decidePresent(record, existing, input, env)
        : decideMissing(record, input, env);
      return withReports(withUsage(withGuestEvents(decided, input), input, env.now), input, env);
    }

    case 'spec':
      return withSpec(record, input.spec, env.now);
    case 'adopt':
      // A sweep can overtake an owner that is about to tell its pool, which is then no leak.
      return next({
        adopted: true,
        ...(input.collected && { collected: record.collected ?? !record.spec, read: 'due' }),
      });
    case 'release':
      return next({ adopted: true, released: true, unanswered: withRequest(record, { do: 'release' }) });
    case 'request':
      return next({ adopted: true, unanswered: withRequest(record, input.request) });
    case 'changed':
      return next({ state: askingAgain(state), reported: {}, read: 'due' });
    case 'report':
      return next({ state: askingAgain(state), reported: { ...record.reported, lease: undefined } });
    case 'giveWay':
      return state.phase === 'Warm'
        ? next({ state: { ...state, existing: { ...state.existing, givingWay: true } } })
        : next({ reported: { ...record.reported, lease: undefined } });

    case 'found':
      return found(record, input.pool, env);
    case 'calledOff':
      return input.pool ? found(record, input.pool, env) : next({ read: 'due' });
    case 'absent':
      return absent({ ...withDeleteEnd(record, input.endedAt), generation: input.generation });

    case 'queued': {
      const { generation, wait, shape, renewAt } = input;
      const waiting: PoolState = { phase: 'Waiting', on: 'Lease', wait, shape, renewAt };
      return next({ generation, state: waiting, read: 'earlier', reported: {} });
    }
    case 'accepted': {
      const { generation, shape, owner, signature, operationId: id, wantedSince } = input;
      const pool: CloudPool = { ...shape, name: record.name, state: 'provisioning' };
      const creating: PoolState = {
        phase: 'Creating',
        existing: { pool, owner, madeFor: signature },
        operation: { id, startedAt: env.now },
        wantedSince,
      };
      const usage = withCreateCall(record, input.sentAt ?? env.now);
      const started = describeState({ ...record, state: creating });
      return next(
        { generation, state: creating, read: 'earlier', adopted: true, reported: {}, usage },
        eventOn({ ...record, state: creating }, 'NodePoolCreationStarted', started),
      );
    }
    case 'rejected': {
      const { generation, shape, signature, fault } = input;
      const retrying: PoolState = { phase: 'Waiting', on: 'Retry', leftover: false };
      const failure = { offering: shape.offering, signature, fault, lease: generation };
      return withFailure({ ...record, generation, state: retrying, reported: {} }, failure, env.now);
    }
    case 'deleting': {
      if (!existing) return next({});
      const { deletion, operationId: id } = input;
      const operation = id === undefined ? undefined : { id, startedAt: env.now };
      return next(
        {
          state: { phase: 'Deleting', existing, deletion, operation },
          read: id ? 'earlier' : 'due',
          replaced: withReplacement(record, deletion.reason, env.now),
        },
        eventOn(record, 'NodePoolDeletionStarted', `Deleting, because ${deletion.because}.`),
      );
    }

    case 'deferred':
      return state.phase === 'Deleting' && state.creating
        ? next({ state: { ...state.creating, retryAt: env.now + DEFERRED_FOR } })
        : next({});

    case 'settled': {
      const isDeleted = state.phase === 'Deleting' && !input.fault;
      return settled(isDeleted ? withDeleteEnd(record, input.endedAt) : record, input.fault, env.now);
    }
    case 'unsettled': {
      if (!('operation' in state) || !state.operation) return next({});
      if (input.fault && state.phase === 'Creating') return failing(record, state, input.fault, env.now);
      const slow = `${describeState(record)} This has taken longer than PROVISIONING_TIMEOUT; still waiting.`;
      // Reporting again renews the lease.
      return next(
        { state: { ...state, operation: { ...state.operation, overdue: input.overdue } }, reported: {} },
        ...(input.overdue && !state.operation.overdue
          ? [eventOn(record, 'NodePoolOperationSlow', slow)]
          : []),
      );
    }
  }
}

const withRequest = ({ unanswered = [] }: PoolRecord, request: Request): Request[] => [
  ...unanswered,
  request,
];

/** Requests wait for the first read, which may find the pool. */
function decideMissing(record: PoolRecord, { owner }: Observation, env: Environment): Step {
  if (!record.unanswered) return decideAbsent(record, owner, env);
  if (record.read === 'due') return { record, effects: [], action: { do: 'read' } };
  const answered = answerAbsent(record);
  // The owner of a pool that was just released has been read before that.
  if (answered.record.released && !record.released) return { ...answered, action: { do: 'again' } };
  const step = decideAbsent(answered.record, owner, env);
  return { ...step, effects: [...answered.effects, ...step.effects] };
}

const askingAgain = (state: PoolState): PoolState => ('renewAt' in state ? { ...state, renewAt: 0 } : state);

function withSpec(record: PoolRecord, spec: Spec, now: number): Step {
  const { name, state, spec: held, reported } = record;
  // A spec that comes again means that our answer was lost.
  const answering = { ...record, reported: { ...reported, status: undefined } };
  if (held && sameOwner(held.owner, spec.owner) && spec.generation <= held.generation)
    return { record: answering, effects: [] };

  // Whether the pool has gone back to its request shows only at the next look at the cluster.
  const existing = existingOf(state);
  const entitled = [held?.owner, existing?.owner, existing && requestBehind(existing.pool)];
  if (held && !entitled.some((owner) => sameOwner(owner, spec.owner))) {
    // Until the cloud has been read, either could be the owner. The sender will ask again.
    const why = `it is for ${describeOwner(held.owner)}`;
    return { record, effects: state.phase === 'Pending' ? [] : [declining(name, spec, why, now)] };
  }
  return { record: { ...answering, spec, state: askingAgain(state) }, effects: [] };
}

function found(record: PoolRecord, pool: CloudPool, { clusterUid }: Environment): Step {
  const { state } = record;
  const ownership = ownershipOf(pool, clusterUid);
  const read = { ...record, read: 'fresh' as const };
  if (!ownership.ours)
    return { record: { ...read, state: { phase: 'Gone', leftAlone: NOT_OURS[ownership.why] } }, effects: [] };

  const before = existingOf(state) ?? {
    owner: ownership.owner,
    createFailed: 'leftover' in state && state.leftover,
  };
  // The cloud may have gone on trying, and succeeded after all.
  const existing = { ...before, pool, createFailed: before.createFailed && pool.state !== 'running' };
  return {
    record: { ...read, state: 'existing' in state ? { ...state, existing } : { phase: 'Ready', existing } },
    effects: [],
  };
}

function absent(record: PoolRecord): Step {
  const { state, collected } = record;
  const read = { ...record, read: 'fresh' as const };
  if (!('existing' in state))
    return { record: state.phase === 'Gone' ? { ...read, state: { phase: 'Pending' } } : read, effects: [] };

  const gone: PoolRecord = {
    ...read,
    state: { phase: 'Pending' },
    collected: undefined,
    request: undefined,
    health: undefined,
  };
  if (state.phase !== 'Deleting' && state.phase !== 'Creating') {
    const lost = eventOn(record, 'NodePoolNotFound', 'The pool no longer exists, and we did not delete it.');
    return { record: gone, effects: [lost] };
  }
  if (state.phase === 'Creating' || !state.deletion) return { record: gone, effects: [] };

  const { deletion, existing } = state;
  const { offering } = existing.pool;
  const effects: Effect[] = [
    eventOn(record, 'NodePoolDeletionSucceeded', `Deleted, because ${deletion.because}.`),
    { kind: 'deleted', owner: existing.owner, deletion, collected },
  ];
  // The notice's own cool-down may have run out by now, and the replacement must not be the same again.
  if (deletion.reason === 'Interrupted')
    effects.push({ kind: 'news', news: { kind: 'interrupted', offering, reason: deletion.because } });
  else if (!existing.createFailed) effects.push({ kind: 'news', news: { kind: 'returned', offering } });
  return { record: gone, effects };
}

function settled(record: PoolRecord, fault: Fault | undefined, now: number): Step {
  const { state } = record;
  const unread = (next: PoolState): PoolRecord => ({ ...record, state: next, read: 'due' });
  if (!('operation' in state) || !state.operation) return { record, effects: [] };

  if (state.phase === 'Deleting' && fault) {
    const failed = `The delete failed and will be tried again: ${fault.message}`;
    return {
      record: unread({
        ...state,
        existing: { ...state.existing, deleteFailed: true },
        operation: undefined,
        retryAt: now + DELETE_AGAIN_AFTER,
      }),
      effects: [eventOn(record, 'NodePoolDeletionFailed', failed)],
    };
  }
  if (state.phase !== 'Creating') return { record: unread({ ...state, operation: undefined }), effects: [] };

  const { existing, wantedSince } = state;
  const { pool, madeFor: signature = '' } = existing;
  if (wantedSince === undefined) return { record: unread({ phase: 'Pending' }), effects: [] };
  if (fault) {
    const retrying = unread({ phase: 'Waiting', on: 'Retry', leftover: true });
    return withFailure(retrying, { offering: pool.offering, signature, fault }, now);
  }
  const ready: PoolState = {
    phase: 'Ready',
    existing: { ...existing, createFailed: undefined, pool: { ...pool, state: 'running' } },
  };
  const made = `Created ${describeShape(pool)} as ${describeOffering(pool.offering)}.`;
  return {
    record: { ...withSuccess(record, pool.offering, now), state: ready, read: 'fresh' },
    effects: [
      eventOn({ ...record, state: ready }, 'NodePoolCreationSucceeded', made),
      { kind: 'created', accelerator: pool.accelerator?.type, wantedSince },
    ],
  };
}
