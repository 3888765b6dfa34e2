import type { Contender } from '../capacity/contention.ts';
import type { CoolDown } from '../capacity/cool-downs.ts';
import type { News } from '../capacity/ledger.ts';
import type { KubeEvent } from '../event.ts';
import type { JobSet, ObjectRef, Pod } from '../kubernetes.ts';
import type { Plan } from '../plan.ts';
import type { PoolRequest, Review } from '../pool-life/report.ts';
import type { Settings } from '../settings/settings.ts';
import type { JobSetMemory } from './memory.ts';

/** A Job that wants a pool, as its current leader shows it. */
export interface Job {
  key: string;
  leader: Pod;
  ref: ObjectRef;
  /** `pending` is a leader that the scheduler has not judged yet. */
  state: 'pending' | 'waiting' | 'bound' | 'done';
  signature: string;
  /** Of a Job with this signature. */
  plan: Plan;
  /** The pool that its leader is bound on, when that is one of ours. */
  pool?: string;
  /** Waiting, with enough pools on their way for it and all who came before it, in the whole cluster. */
  spareComing?: boolean;
}

/** A pool as its Nodes show it, or the cloud's list while it has none. */
export interface Sighting {
  /** Whether this JobSet is its keeper. */
  own: boolean;
  /** The name of the Job that it was made for. */
  job?: string;
  zone?: string;
  nodes: number;
  /** Ready, and under no spot notice. */
  healthy: number;
  /** Its accelerators are held by another workload, or by a Job whose leader has finished. */
  taken?: boolean;
}

export interface JobSetFacts {
  now: number;
  random: number;
  settings: Settings;
  jobSet: JobSet;
  ref: ObjectRef;
  /** How many of its Jobs want a pool, whether or not they have pods now. */
  slices: number;
  jobs: Job[];
  sightings: Record<string, Sighting>;
  /** Read only when there is a choice of where to go. */
  capacity?: { coolDowns: CoolDown[]; contenders: Contender[] };
}

/** What a JobSet's workflow sends out after a look at the world. */
export interface Orders {
  requests: Record<string, PoolRequest>;
  reviews: Record<string, Review>;
  events: KubeEvent[];
  news: News[];
}

/** A decision in the making. Each rule adds to the orders and the memory, and may ask for another look. */
export interface Draft {
  memory: JobSetMemory;
  orders: Orders;
  lookAt: number[];
}
