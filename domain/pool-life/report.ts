import type { Owner } from '../owner.ts';
import type { FaultKind, Offering } from '../pool.ts';

/** "Be the pool of this workload." The pool's workflow reads for itself what the workload needs. */
export interface PoolRequest {
  owner: Owner;
  /** For a JobSet: the key of the waiting Job. */
  jobKey?: string;
  /** For a multislice JobSet: the one zone that all its slices are in. */
  zone?: string;
  /** For a pool started by hand: what was typed, and when. */
  manual?: { input: unknown; at: number };
}

/** "Take charge of the pool, and delete it if there is proof." */
export interface Review {
  retire?: Retirement;
  /** The JobSet that asks for the retirement, which counts only while the pool is that JobSet's. */
  by?: {
    uid: string;
    jobKey?: string;
    /** Whom to tell that there is no such pool, in a run that knows of no keeper. */
    owner?: Owner;
  };
  /** Set by the collector, so that a delete is reported as a collected leak. */
  collector?: boolean;
}

/** Reasons to delete that take a wider view than one pool's. Its workflow still checks what it can. */
export type Retirement = 'Surplus' | 'Unusable' | 'Interrupted' | 'PartialCapacity' | 'GiveWay';

export type DeleteReason = 'OwnerFinished' | 'Suspended' | 'Errored' | 'WrongShape' | 'Released' | Retirement;

export type PoolPhase =
  /** Not yet read. */
  | 'Pending'
  /** For a turn, for capacity or for an operator. */
  | 'Waiting'
  /** The request cannot succeed until the workload changes. */
  | 'Refused'
  | 'Creating'
  | 'Ready'
  | 'Warm'
  /** There is a reason to delete it, and something forbids that. */
  | 'Held'
  | 'Deleting'
  /** Confirmed absent, by a read of its own. */
  | 'Gone';

export interface Attempt {
  at: number;
  offering: Offering;
  outcome: 'Created' | FaultKind;
  message?: string;
}

/** What a pool's workflow tells its owner whenever the phase changes. */
export interface PoolReport {
  name: string;
  /** `NameTaken` answers a request for a name that somebody else's pool has. */
  phase: PoolPhase | 'NameTaken';
  /** The present state in a sentence, with its cause and what comes next. */
  detail: string;
  /** The Job that it was requested for. */
  jobKey?: string;
  offering?: Offering;
  /** The latest create, if it failed. */
  failure?: Attempt;
  /** It waits because the cloud has no capacity or quota for it, or a limit has no room. */
  scarce?: boolean;
  nodeCount?: number;
}

/** The answer to a `nodePool` workflow's `status` query. */
export interface PoolStatus extends PoolReport {
  owner?: Owner;
  /** Such as `4 x ct6e-standard-4t (4x4)`. */
  shape?: string;
  accelerator?: string;
  chips?: number;
  createdAt?: number;
  nextAttemptAt?: number;
  /** The latest few, oldest first. */
  attempts: Attempt[];
  /** Why the latest pass failed, until one succeeds. */
  error?: string;
}
