// What the neutral core and a cloud's face know of each other.
import type { IncomingHttpHeaders } from 'node:http';
import type { Condition, Labels, Taint } from '../../domain/kubernetes.ts';
import type { FailureKind, Life, PoolShape, PoolState, Preemption, Seed, Verb } from './types.ts';

export interface Pool {
  /** Eight digits that tell its machines from those of an earlier pool of the same name. */
  readonly id: string;
  readonly life: Life;
  shape: PoolShape;
  state: PoolState;
  failure?: FailureKind;
  /** Why its machines fail to start, while the cloud goes on trying. */
  failing?: FailureKind;
  /** Its create has ended, and its request still waits for capacity. */
  queued?: boolean;
  /** How many nodes it takes out of stock and quota. */
  held: number;
  machines: Machine[];
  operation?: Operation;
  reimaging?: boolean;
}

export interface Operation {
  readonly id: string;
  readonly verb: 'create' | 'update' | 'delete';
  readonly shape: PoolShape;
  readonly startedAt: number;
  endedAt?: number;
  queued?: boolean;
  failure?: FailureKind;
}

export interface Machine {
  name: string;
  providerID: string;
  labels: Labels;
  annotations?: Labels;
  taints: Taint[];
  capacity: Record<string, string>;
  allocatable: Record<string, string>;
}

/** What a Node shows when its machine is about to go. */
export interface Notice {
  condition?: Condition;
  taint?: Taint;
  labels?: Labels;
}

/** How one cloud's machines look and behave. */
export interface Hardware {
  seedShape(seed: Seed): PoolShape;
  machine(pool: Pool, index: number): Machine;
  notice(kind: Preemption['notice'], goesAt?: number): Notice;
  /** Whether the machines of this pool only ever go and come back together. */
  isSlice(shape: PoolShape): boolean;
  /** Whether a preempted machine keeps its Node and is started again. */
  restartsMachines: boolean;
}

export interface ApiRequest {
  method: string;
  url: URL;
  headers: IncomingHttpHeaders;
  body: string;
}

export interface Reply {
  status: number;
  body?: object;
  headers?: Record<string, string>;
}

export interface Route {
  verb: Verb;
  pool?: string;
  /** Does the work, or throws a Refusal. */
  apply(): Reply;
}

/** One cloud's HTTP interface. */
export interface Api {
  /** Throws a Refusal for a request that is not part of the API. */
  route(request: ApiRequest): Route;
  /** The cloud's usual error for an HTTP status. */
  refusal(status: number, message?: string): Refusal;
}

export class Refusal extends Error {
  override name = 'Refusal';

  constructor(
    message: string,
    readonly reply: Reply,
  ) {
    super(message);
  }
}
