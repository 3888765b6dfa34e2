import type { Check } from '../../domain/insight/check.ts';
import type { AcceleratorType } from '../../domain/insight/provisioners.ts';
import type { Accelerator, CloudPool, Fault, PoolSpec } from '../../domain/pool.ts';

/** A change under way. It is plain data, so that another worker can take over the wait. */
export interface Operation {
  pool: string;
  id: string;
}

export interface Finished {
  operation: Operation;
  /** Absent on success. */
  fault?: Fault;
  /** By the cloud's clock, where it says. */
  endedAt?: number;
}

/**
 * What we need of a cloud. Each call has a deadline, makes one attempt, and fails with a CloudError.
 * Pools are never updated.
 */
export interface Cloud {
  /** A direct read. Undefined on "not found", which a missing cluster also answers: see `checkCluster`. */
  getPool(name: string): Promise<CloudPool | undefined>;
  /** Every pool of the cluster, ours or not. Fails rather than return a part. */
  listPools(): Promise<CloudPool[]>;
  /** Fails unless the cluster exists and is in a state where its pools can be trusted and changed. */
  checkCluster(): Promise<void>;
  /** Starts a create. Undefined when a pool of that name exists, which is then left untouched. */
  createPool(name: string, spec: PoolSpec): Promise<Operation | undefined>;
  /** Starts a delete. Undefined when there is no such pool. */
  deletePool(name: string): Promise<Operation | undefined>;
  /**
   * Those of the operations that have ended, in a number of reads that does not grow with those still
   * running. One that the cloud has forgotten ends with a Transient fault.
   */
  finished(operations: Operation[]): Promise<Finished[]>;
  /** Where the cloud has a catalogue that knows more machines than ours. Never fails. */
  acceleratorOf?(machineType: string): Promise<Accelerator | undefined>;
  /** Why a pool that is being created is not getting its machines, if the cloud tells before the end. */
  machineFault?(name: string): Promise<Fault | undefined>;
  /** Whether the cloud's own repair of a host is under way, where the pool's state does not show that. */
  isRepairing?(name: string): Promise<boolean>;
  /** When the latest delete of that name ended, whoever sent it, where the cloud keeps a record. */
  deletedAt?(name: string): Promise<number | undefined>;
  /** For `doctor`: the permissions that we can do without, and what is lost with each. */
  checks?(): Promise<Check[]>;
  /** For `doctor`: the accelerators that the cloud makes pools for by itself, where its API tells. */
  autoProvisioned?(): Promise<AcceleratorType[]>;
}

export class CloudError extends Error {
  override name = 'CloudError';

  constructor(readonly fault: Fault) {
    super(fault.message);
  }
}
