// All that the checker knows. None of it comes from the product's own account of itself.
import type { Ledger } from '../../sandbox/cloud/index.ts';

/** A pod as watched. Jobs and workloads go by `namespace/name`. Kubernetes rounds its times down to seconds. */
export interface PodRecord {
  name: string;
  /** Its Job in a JobSet, or else its workload. */
  job?: string;
  workload?: string;
  createdAt: number;
  pool?: string;
  boundAt?: number;
  /** Its removal began no later than this. */
  removedBy?: number;
  evicted?: boolean;
}

/** A pod that had not exited when its pool's delete was accepted. */
export interface Occupant extends Pick<PodRecord, 'name' | 'workload' | 'removedBy'> {
  /** Its JobSet had completed, failed or gone. */
  leftover: boolean;
  /** Set once it is terminating. */
  graceEndsAt?: number;
}

/** A direct read of the cluster, made as the cloud accepted a delete. */
export interface Deletion {
  pool: string;
  at: number;
  /** The workload that its Nodes said it had passed to. */
  follows?: string;
  occupants: Occupant[];
}

/** A time during which a budget allowed no disruption of a running pod on a claim's machine. */
export interface Protection {
  pod: string;
  pool: string;
  from: number;
  until?: number;
  /** The pod's grace period, which a drain may start that long before its deadline. */
  grace: number;
  /** The claim's `terminationGracePeriod`. */
  drainLimit?: number;
}

/** A start, restart or resumption of a workload that the limits and the cloud have room for. */
export interface Demand {
  workload: string;
  at: number;
  metAt?: number;
}

/** A pause with a scope and an end, from when the ConfigMap was seen to have it. */
export interface ScopedPause {
  accelerator?: string;
  zone?: string;
  deletes?: boolean;
  from: number;
  until: number;
}

export type Isolation = 'none' | 'namespace' | 'workload';

export interface Limit {
  accelerator: string;
  /** For AKS, whose records do not name a machine's GPU. */
  machineType?: string;
  namespace?: string;
  chips: number;
}

/** What is still there after every workload has ended. */
export interface Remains {
  nodes: { name: string; pool?: string; taints: string[] }[];
  /** Objects that have a finalizer, with its name. */
  finalizers: { object: string; finalizer: string }[];
  /** `status` is only for whoever traces a leak. */
  workflows: { type: string; id: string; status?: unknown }[];
}

export interface Evidence {
  ledger: Pick<Ledger, 'entries' | 'lives' | 'calls' | 'peakChips'>;
  limits: Limit[];
  /** From a spot notice to its deadline. */
  notice: number;
  pods: PodRecord[];
  /** By name, when each claim was deleted. */
  claimsDeletedAt: Record<string, number>;
  deletions: Deletion[];
  pauses: ScopedPause[];
  /** When an operator asked for a pool to be replaced or deleted. */
  requests: { pool: string; at: number }[];
  protections: Protection[];
  demands: Demand[];
  /** Other steps of a workload that never came, such as the end of a drain. */
  stalls: string[];
  /** For each workload of another kind than JobSet, the most pools that it ever needed at once. */
  allowances: Record<string, number>;
  /** JobSets that are past a limit on their input. */
  oversized: string[];
  remains: Remains;
  isolation: Isolation;
  /** Chip-seconds by the cloud's ledger and by the product, which is the one thing here that it says of itself. */
  bill: { pool: string; billed: number; reported: number }[];
  /** Workers that ended without being killed. */
  crashes: string[];
}
