import type { Kube } from '../../kubernetes/client.ts';
import type { Labels, Taint } from '../../domain/kubernetes.ts';

export interface CloudOptions {
  provider: 'gke' | 'aks';
  /** Where Nodes register. Without it, pools have none. */
  kube?: Kube;
  /** How long a create takes. Default 200. */
  createMs?: number;
  /** How long a delete takes. Default 100. */
  deleteMs?: number;
  /** GKE only. Default none. */
  releaseChannel?: 'RAPID' | 'REGULAR' | 'STABLE';
  /** GKE only: a delete cancels a create that still runs. By default it is refused. */
  deleteCancelsCreate?: boolean;
  /** GKE only: the least that flex-start machines wait in the queue. They wait on while stock is short. Default 300. */
  flexQueueMs?: number;
  /** GKE only: how long a flex-start machine may be empty. Default ten minutes. */
  scaleDownAfterMs?: number;
  /** Operations at once in the cluster. Default 100. */
  maxOperations?: number;
  /** AKS only: agent pools in a page of the list. Default 100. */
  pageSize?: number;
  /** AKS only: the Retry-After of an operation that still runs. Default none. */
  pollAfterSeconds?: number;
  /** AKS only: how much faster than ARM's the throttling buckets refill. Default 1500: five minutes in 200 ms. */
  speedup?: number;
  /** AKS only: the subnets of the system pool. Default none, which is a network that AKS manages. */
  subnets?: { nodes: string; pods?: string };
}

/** Chooses pools by name: exactly, by pattern or by predicate. Left out, it means every pool. */
export type PoolMatch = string | RegExp | ((name: string) => boolean);

/** Ends a fault, a limit or a subscription. Calling it again does nothing. */
export type Lift = () => void;

export type CapacityType = 'on-demand' | 'spot' | 'flex-start' | 'reservation';

/** `degraded` is GKE's RUNNING_WITH_ERROR. `unknown` is served as a state that no client has heard of. */
export type PoolState =
  'provisioning' | 'running' | 'degraded' | 'reconciling' | 'stopping' | 'error' | 'canceled' | 'unknown';

/** What a pool is made of, in the same words for both clouds. */
export interface PoolShape {
  name: string;
  machineType: string;
  /** As Nodes are labelled: `us-east5-a`, `eastus2-1`. An AKS pool with no zone has `0`. */
  zone: string;
  capacityType: CapacityType;
  reservation?: string;
  /** Of a flex-start pool, the most that it can have. */
  nodeCount: number;
  /** TPU chips or GPUs, over all its nodes. */
  chips: number;
  /** Such as `tpu-v6e-slice` or `nvidia-l4`. */
  accelerator?: string;
  topology?: string;
  /** Those that were asked for, without what the cloud adds. */
  labels: Labels;
  taints: Taint[];
  /** The GKE node pool or the ARM body that was sent, with enums as names. */
  request: Record<string, unknown>;
}

export interface SimulatedPool extends PoolShape {
  state: PoolState;
  /** The names of the machines that are up, which are also the names of their Nodes. */
  nodes: string[];
}

export interface Seed {
  name: string;
  /** Default `running`. No operation is behind it, so it stays until `setState` or a delete. */
  state?: PoolState;
  /** Default `ct6e-standard-4t` on GKE, `Standard_NC24ads_A100_v4` on AKS. */
  machineType?: string;
  /** For a multi-host slice. It sets the node count. */
  topology?: string;
  nodeCount?: number;
  zone?: string;
  capacityType?: CapacityType;
  reservation?: string;
  labels?: Labels;
  taints?: Taint[];
  /** Whether its Nodes register. By default they do when it is running, degraded or reconciling. */
  nodes?: boolean;
}

export type Verb =
  | 'create'
  | 'update'
  | 'get'
  | 'list'
  | 'delete'
  | 'getOperation'
  | 'listOperations'
  | 'getCluster'
  | 'listSkus'
  | 'listInstances'
  | 'getPolicy'
  | 'createPolicy'
  | 'getPolicyOperation';

export interface Call {
  type: 'call';
  /** When the request arrived, in epoch milliseconds like every time here. */
  at: number;
  verb: Verb;
  pool?: string;
  /** The HTTP status that the cloud decided on, or 0 for a request that it left hanging. */
  status: number;
  /** The reply never reached the caller. */
  lost?: boolean;
  /** The message of a refusal. */
  error?: string;
}

/** One pool from its creation to its end. A name that is used again starts another life. */
export interface Life extends PoolShape {
  createdBy: 'api' | 'seed';
  acceptedAt: number;
  readyAt?: number;
  failedAt?: number;
  failure?: FailureKind;
  /** The times of AKS's in-place updates. */
  updatedAt: number[];
  deleteAcceptedAt?: number;
  deletedBy?: 'api' | 'hand';
  goneAt?: number;
}

export interface Milestone {
  type:
    | 'accepted'
    | 'ready'
    | 'failed'
    | 'updated'
    | 'deleteAccepted'
    | 'gone'
    | 'preempted'
    | 'broken'
    | 'recovered';
  at: number;
  pool: string;
  life: Life;
}

export type LedgerEntry = Call | Milestone;

/** Counts over the pools that were made through the API. */
export interface Summary {
  created: number;
  /** Accepted while another pool for the same Job was neither deleted nor being deleted. */
  duplicated: number;
  /** Still there. Once all work has ended, these are leaks. */
  leaked: number;
  peakCreates: number;
  peakChips: number;
}

export interface Ledger {
  /** Everything, in order. */
  readonly entries: readonly LedgerEntry[];
  /** With `pool`, calls that name no pool are left out. */
  calls(filter?: { verb?: Verb | Verb[]; pool?: PoolMatch }): Call[];
  lives(pool?: PoolMatch): Life[];
  summary(pool?: PoolMatch): Summary;
  /** The most chips that were held at once, from acceptance until failure or removal. */
  peakChips(counts?: (life: Life) => boolean): number;
  listen(listener: (entry: LedgerEntry) => void): Lift;
}

/** Which pools a limit covers and counts. What is left out covers all. */
export interface Scope {
  pool?: PoolMatch;
  zone?: string;
  machineType?: string;
  capacityType?: CapacityType;
}

export interface Stock extends Scope {
  nodes: number;
}

export interface Quota extends Scope {
  /** `spot` covers spot pools; `family` the others of `machineType`'s family; `region` all but spot. */
  kind: 'spot' | 'family' | 'region';
  nodes: number;
  /** Whether the call itself is refused, which is the default, or its operation fails. */
  upFront?: boolean;
}

export interface Reservation {
  /** A shared one is `projects/<project>/reservations/<name>`. */
  name: string;
  nodes: number;
  zone?: string;
  machineType?: string;
  /** Whether, when it is full, the call itself is refused. By default its operation fails. */
  upFront?: boolean;
}

/** Without limits, capacity is endless. Setting a limit again for the same scope replaces it. */
export interface Capacity {
  /** A create that does not fit leaves an errored pool. Reserved pools draw on their reservation instead. */
  setStock(stock: Stock): Lift;
  setQuota(quota: Quota): Lift;
  addReservation(reservation: Reservation): Lift;
  addWorkloadPolicy(name: string, topology: string): Lift;
  policyTopology(name: string): string | undefined;
}

export type FailureKind =
  | 'stockout'
  | 'spotQuota'
  | 'familyQuota'
  | 'regionQuota'
  | 'reservationFull'
  | 'reservationMissing'
  | 'needsWorkloadPolicy'
  | 'ipExhausted'
  | 'canceled'
  | 'internal';

/** When a fault strikes. With neither `times` nor `probability`, always, until it is lifted. */
export interface Trigger {
  pool?: PoolMatch;
  times?: number;
  probability?: number;
  /** The source of chance for `probability`, so that a run can be seeded. */
  random?: () => number;
}

export interface CallTrigger extends Trigger {
  verb?: Verb | Verb[];
}

export interface OperationTrigger extends Trigger {
  /** Default `create`. */
  verb?: 'create' | 'delete';
}

export interface Fault {
  /** How often it has struck. */
  readonly hits: number;
  /** Ends the fault, and lets go of whatever it holds. */
  lift: Lift;
}

export interface Faults {
  /** Refuses the call, in the cloud's words for that status. */
  error(fault: CallTrigger & { status: number; retryAfterSeconds?: number; message?: string }): Fault;
  /** Neither applies the call nor answers it. Lifting drops the connection. */
  hang(trigger?: CallTrigger): Fault;
  /** Applies the call, then drops the connection: at once, or with `withhold` when lifted. */
  loseReply(fault?: CallTrigger & { withhold?: boolean }): Fault;
  /** Lists show the matching pools as they are now, whatever becomes of them. */
  staleList(trigger?: Trigger): Fault;
  /** Lists leave out the matching pools. With no `pool`, they are empty. */
  hideFromList(trigger?: Trigger): Fault;
  /** AKS only: every page but the first fails, by default with 500. */
  failLaterPage(fault?: Omit<Trigger, 'pool'> & { status?: number }): Fault;
  /** Operations that start from now on do not end until this is lifted. */
  hold(trigger?: OperationTrigger): Fault;
  /**
   * The call is accepted and its operation fails, by default with a stockout for a create. The errored pool
   * has `nodes` machines, and gets them all and runs after `succeedAfterMs`. On GKE, the instances show the
   * failure while the operation runs, and a `queued` pool stays provisioning after it.
   */
  failOperation(
    fault?: OperationTrigger & {
      kind?: FailureKind;
      nodes?: number;
      succeedAfterMs?: number;
      queued?: boolean;
    },
  ): Fault;
  /** Nodes register `ms` after their pool is ready, or when this is lifted. */
  delayNodes(fault?: Trigger & { ms?: number }): Fault;
  /** GKE's cluster is being upgraded, or AKS's is Starting: writes to the matching pools are refused. */
  clusterBusy(trigger?: Pick<Trigger, 'pool'>): Fault;
  /** Every call about the cluster answers 404. */
  clusterMissing(): Fault;
}

/** `chips` is a host that is Ready, and has lost one of its chips. */
export type HostFault = 'not-ready' | 'missing' | 'chips';

export interface Preemption {
  /** From the notice until the machines go. Default 500. */
  noticeMs?: number;
  /** From then until they are back. Default 500 on GKE, and never on AKS. */
  recoverAfterMs?: number | 'never';
  /** GKE only: the Node shuts down, which is the default, or gets the impending-termination taint. */
  notice?: 'shutdown' | 'taint';
}

export interface SimulatedCloud {
  readonly provider: CloudOptions['provider'];
  readonly url: string;
  /** The variables that point a worker at this cloud. */
  readonly env: Record<string, string>;
  /** `us-east5-a`, `-b` and `-c`, or `eastus2-1`, `-2` and `-3`. */
  readonly zones: readonly [string, string, string];
  readonly ledger: Ledger;
  readonly capacity: Capacity;
  readonly faults: Faults;

  pools(match?: PoolMatch): SimulatedPool[];
  pool(name: string): SimulatedPool | undefined;

  // Each of these resolves once the cluster's Nodes show the change.
  /** Adds pools without a call, a check or a wait. */
  seed(...pools: Seed[]): Promise<void>;
  /** Removes the pool at once, as if somebody had used the console. */
  deleteByHand(name: string): Promise<void>;
  /** The machines and their Nodes go while the pool's record stays healthy. */
  removeNodes(name: string): Promise<void>;
  restoreNodes(name: string): Promise<void>;
  /** Gives the spot notice to a pool or to one Node, which takes its whole slice along. The rest follows. */
  preempt(poolOrNode: string, options?: Preemption): Promise<void>;
  /** One host fails with no notice, and its pods stay bound. Resolves to the function that brings it back. */
  breakHost(node: string, how?: HostFault): Promise<() => Promise<void>>;
  /** GKE only: lists an AUTO_REPAIR_NODES operation on the Node, until this is lifted. */
  startRepair(node: string): Lift;
  /** AKS only: adds a surge Node, deletes each Node and registers it anew, and removes the surge Node. */
  upgradeNodeImage(name: string): Promise<void>;

  /** Changes the record alone. `failure` is the reason that an errored pool gives. */
  setState(name: string, state: PoolState, failure?: FailureKind): void;
  /** Changes how long the operations take that start from now on. */
  setTimings(timings: Pick<CloudOptions, 'createMs' | 'deleteMs'>): void;
  stop(): Promise<void>;
}
