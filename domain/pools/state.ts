import type { Wait } from '../capacity/wait.ts';
import type { Keep } from '../controls/keep.ts';
import type { Pause } from '../controls/pause.ts';
import type { ObjectRef } from '../kubernetes.ts';
import type { Owner, WorkloadOwner } from '../owner.ts';
import type { CloudPool, Fault, PoolShape, PoolSpec } from '../pool.ts';
import type { Attempt, Retirement, Spec } from '../protocol.ts';
import type { UsageRecord } from '../usage/span.ts';
import type { OwnerFacts } from './observation.ts';

/** docs/architecture.md has the diagram. */
export type PoolState =
  | { phase: 'Pending' }
  | { phase: 'Waiting'; on: 'Lease'; wait: Wait; shape: PoolShape; renewAt: number }
  | { phase: 'Waiting'; on: 'Retry'; leftover: boolean }
  | { phase: 'Waiting'; on: 'Pods' }
  | { phase: 'Refused'; why: string }
  | Creating
  | {
      phase: 'Ready';
      existing: Existing;
      operation?: Operation;
      suspendedUntil?: number;
      queueing?: Queueing;
    }
  | { phase: 'Warm'; existing: Existing; until: number }
  | { phase: 'Held'; existing: Existing; deletion: Deletion; hold: Hold }
  /** With no `deletion`, somebody else is deleting it. With no `operation`, our call is yet to be answered. */
  | {
      phase: 'Deleting';
      existing: Existing;
      deletion?: Deletion;
      operation?: Operation;
      retryAt?: number;
      /** The create that it goes back to, unless the cloud takes the delete. */
      creating?: Creating;
    }
  | { phase: 'Gone'; leftAlone?: string };

export interface Creating {
  phase: 'Creating';
  existing: Existing;
  operation: Operation;
  wantedSince?: number;
  /** The cloud has put off a delete, which is not tried again before this. */
  retryAt?: number;
}

/** A flex-start pool's wait for Nodes. At `until` it gives way to the next capacity type. */
export interface Queueing {
  since: number;
  until?: number;
}

/** A pool of ours that the cloud has. */
export interface Existing {
  pool: CloudPool;
  /** Whom it serves now. */
  owner: Owner;
  /** We passed it to that owner ourselves, which its Nodes may not say yet. */
  followed?: boolean;
  /** The signature of the demand that we made it for. */
  madeFor?: string;
  /** It is what a failed create left, or its create is failing. */
  createFailed?: boolean;
  /** When we first saw a reason to delete it, while its owner was in that state. */
  unwanted?: { state: OwnerFacts['state']; since: number };
  /** Since when nothing but time has kept it from being deleted. */
  idleSince?: number;
  /** Since when a flex-start pool has been awaited, with no Node in between. */
  queuedSince?: number;
  /** `capacity` wants its chips for a waiting workload. */
  givingWay?: boolean;
  deleteFailed?: boolean;
}

export interface Health {
  /** Its hosts when it was last whole, to name one that goes missing. */
  hosts?: { prefix: string; endings: string };
  /** `unrepaired` is why it is not replaced, although that is due. */
  degraded?: { since: number; problem: string; unrepaired?: string };
}

/** From an operator, or `for` a workload that asks in an annotation. `id` is that of an update that awaits the answer. */
export interface Request {
  do: 'replace' | 'delete' | 'release';
  for?: WorkloadOwner;
  id?: string;
}

/** A change in the cloud, which has to end before another can start. */
export interface Operation {
  /** Absent when we found the change under way. */
  id?: string;
  startedAt: number;
  overdue?: boolean;
  /** Its machines are known to fail, although it runs on. */
  failing?: boolean;
}

export type DeleteReason =
  | 'OwnerFinished'
  | 'Suspended'
  | 'Errored'
  | 'WrongShape'
  | 'Released'
  | 'GiveWay'
  | 'FlexStartWait'
  | 'Degraded'
  | 'DeleteRequested'
  | 'ReplaceRequested'
  | 'ReplaceAnnotated'
  | Retirement;

export interface Deletion {
  reason: DeleteReason;
  /** Completes "because ...". */
  because: string;
  since: number;
}

/** What forbids a delete. */
export type Hold =
  | { by: 'KeepLabel' | 'NoNodesInSight' | 'Cascade' | 'MinLifespan' | 'DeletionDelay' | 'Eviction' }
  | { by: 'Keep'; keep: Keep }
  | { by: 'Freeze'; pause: Pause }
  | { by: 'NoRepair' | 'NoReplacement'; why: string }
  | { by: 'Pod' | 'TerminatingPod'; pod: string };

/** The failed creates of one offering, for one version of what the owner asks for. */
export interface Failures {
  offering: string;
  signature: string;
  fault: Fault;
  /** The cloud gave a reason that we do not know. */
  unexplained?: boolean;
  /** The cloud had accepted the call. */
  late?: boolean;
  count: number;
  at: number;
}

/** All that a pool's workflow remembers. */
export interface PoolRecord {
  name: string;
  spec?: Spec;
  state: PoolState;
  /** Of the cloud. A read is `fresh` for one decision. */
  read: 'due' | 'fresh' | 'earlier';
  /** Without it, only a spec from the pool's owner lets us act on a pool that we find. */
  adopted?: boolean;
  /** The collector found it with no owner's spec, so its delete counts as a leak. */
  collected?: boolean;
  /** For a pool started by hand: what was typed, and when. */
  manual?: { input: unknown; at: number };
  released?: boolean;
  unanswered?: Request[];
  /** Accepted, and not yet carried out. */
  request?: Request;
  health?: Health;
  /** How often it has been replaced lately, and when last. */
  replaced?: { count: number; at: number };
  failures: Failures[];
  attempts: Attempt[];
  /** The objects that get its Events. */
  eventsOn: ObjectRef[];
  /** The latest workload that it told of landing on it. */
  guest?: string;
  usage?: UsageRecord;
  /** Of its latest report, to its owner or to `capacity`. */
  generation: number;
  /** Digests of what it has reported. */
  reported: { status?: string; lease?: string; state?: string };
}

export const newRecord = (name: string): PoolRecord => ({
  name,
  state: { phase: 'Pending' },
  read: 'due',
  failures: [],
  attempts: [],
  eventsOn: [],
  generation: 0,
  reported: {},
});

export const existingOf = (state: PoolState): Existing | undefined =>
  'existing' in state ? state.existing : undefined;

/** From other workflows and from people. */
export type Message =
  | { kind: 'spec'; spec: Spec }
  | { kind: 'adopt'; collected?: boolean }
  | { kind: 'request'; request: Request }
  | { kind: 'release' | 'changed' | 'report' | 'giveWay' };

/** What came of an action. */
export type Result =
  | { kind: 'found'; pool: CloudPool }
  | { kind: 'absent'; generation: number; endedAt?: number }
  | { kind: 'queued'; generation: number; wait: Wait; shape: PoolShape; renewAt: number }
  | ({
      kind: 'accepted';
      operationId: string;
      owner: Owner;
      wantedSince: number;
      sentAt?: number;
    } & CreateCall)
  | ({ kind: 'rejected'; fault: Fault } & CreateCall)
  | { kind: 'deleting'; deletion: Deletion; operationId?: string }
  /** The last look before a create or a delete showed something new, and no call was made. */
  | { kind: 'calledOff'; pool?: CloudPool }
  | { kind: 'settled'; fault?: Fault; endedAt?: number }
  /** With a `fault`, a create runs on although its machines keep failing. */
  | { kind: 'unsettled'; overdue: boolean; fault?: Fault }
  /** The cloud takes no delete while it creates the pool. */
  | { kind: 'deferred' };

interface CreateCall {
  /** Also the ID of its lease. */
  generation: number;
  shape: PoolSpec;
  signature: string;
}

/** `capacity` can call a pool forward before the answer that queued it has arrived, and that call has to stand. */
export const withResult = (inbox: (Message | Result)[], result: Result): (Message | Result)[] =>
  result.kind === 'queued' ? [result, ...inbox] : [...inbox, result];
