import type { CapacitySummary } from '../capacity/status.ts';
import type { Keep } from '../controls/keep.ts';
import type { Pause } from '../controls/pause.ts';
import type { Node, ObjectRef, Pod } from '../kubernetes.ts';
import type { Owner, WorkloadOwner } from '../owner.ts';
import type { Plan } from '../plan.ts';
import type { CloudPool, PoolShape } from '../pool.ts';
import type { Lifecycle } from '../workloads/workload.ts';

/** What an owner is waiting for now. */
export interface Demand {
  plan: Plan;
  /** Why the owner cannot run on this pool, or undefined if it can. */
  misfit: (pool: CloudPool) => string | undefined;
  /** Changes when what the owner asks for does. */
  signature: string;
  pod?: ObjectRef;
  since: number;
  priority: number;
  /** Chips by accelerator type that the owner needs in all, to be admitted whole. */
  whole: Record<string, number>;
}

/** What a pool needs to know of its owner, whether that is a workload, a claim or a person. */
export interface OwnerFacts extends Omit<Lifecycle, 'state'> {
  /**
   * `leaving` is a claim that is being deleted and is not drained yet. `drained` is its end: unlike
   * `finished`, it leaves no pod that can hold the pool.
   */
  state: Lifecycle['state'] | 'leaving' | 'drained';
  /** Absent when the object is gone. */
  object?: ObjectRef;
  createdAt?: number;
  demand?: Demand;
  /** Of a claim: a controller would write another in its place. */
  hasMaker?: boolean;
}

/** A pod on the pool that uses an accelerator and has not exited. */
export interface Occupant {
  pod: Pod;
  workload?: { owner: WorkloadOwner; live: boolean; suspended?: boolean; object?: ObjectRef };
}

/** What could take a pool's place. */
export interface Prospects extends Pick<CapacitySummary, 'coolDowns' | 'limits'> {
  choices: PoolShape[];
  /** Why there are no choices. */
  refusal?: string;
  /** The cluster's pools that fail for the same causes as this one: spot pools, or the rest. */
  peers?: { degraded: number; all: number };
}

/** The cluster, as far as it bears on one pool. */
export interface Observation {
  kind: 'cluster';
  nodes: Node[];
  /** Absent when the pool does not exist and nobody has asked for it. */
  owner?: OwnerFacts & { id: Owner };
  occupants: Occupant[];
  /** For `Surplus`: its group is bound elsewhere or gone, and no waiting pod could run on the pool. */
  spare?: boolean;
  /** For `PartialCapacity`: every group of its workload is bound on a healthy Node after all. */
  whole?: boolean;
  pauses?: Pause[];
  keep?: Keep;
  /** No limit on chips is set, so `capacity` keeps no account of who holds them. */
  unlimited?: boolean;
  /** Read only once there is a reason to replace the pool. */
  prospects?: Prospects;
}
