import type { Labels, Requirement } from '../kubernetes.ts';
import type { WorkloadKind } from '../owner.ts';
import type { Accelerator, PoolSpec } from '../pool.ts';

export type ProviderName = 'gke' | 'aks' | 'none';

export interface GkeSettings {
  provider: 'gke';
  projectId: string;
  location: string;
  cluster: string;
  endpoint?: string;
  computeEndpoint?: string;
}

export interface AksSettings {
  provider: 'aks';
  subscriptionId: string;
  tenantId: string;
  resourceGroup: string;
  cluster: string;
  location?: string;
  credential: 'managed' | 'workload-identity';
  endpoint?: string;
}

/** What a pool gets when its workload does not say. */
export interface PoolDefaults {
  resourceTypes: string[];
  /** For pods that ask for GPUs and name no type. */
  gpuType?: string;
  /** The PoolClass of workloads that name none. */
  poolClass?: string;
  zones: string[];
  /** Entries as in the `poolwright.dev/capacity` annotation. */
  capacity: string[];
  forceOnDemand: boolean;
  serviceAccount?: string;
  allowedServiceAccounts: string[];
  networkTags: string[];
  podToNodeLabels: string[];
  networks: NonNullable<PoolSpec['networks']>;
  disk: NonNullable<PoolSpec['disk']>;
  secureBoot: boolean;
  /** For pods that select no driver version. */
  gpuDriver?: Accelerator['driver'];
}

/** A cap on chips of one accelerator type: for the cluster, for one namespace, or (`*`) for each. */
export interface ChipLimit {
  namespace?: string;
  accelerator: string;
  chips: number;
}

/** A zone, or an entry of a capacity list, that a namespace or each (`*`) may use. */
export interface Allowance {
  namespace: string;
  on: 'zone' | 'capacity';
  value: string;
}

/** Every duration is in milliseconds. docs/settings.md gives the variables and their meaning. */
export interface Settings {
  cloud: GkeSettings | AksSettings | { provider: 'none' };
  clusterId: string;
  taskQueue: string;
  /** The worker's own Kubernetes namespace. */
  namespace: string;
  logLevel: 'debug' | 'info' | 'warn' | 'error';
  temporalUiUrl?: string;
  watchTimeout: number;
  cloudPollInterval: number;
  cloudCallTimeout: number;
  /** Those that may ask for pools. An empty list of namespaces allows all. */
  workloads: { kinds: WorkloadKind[]; namespaces: string[]; selector: Requirement[] };
  tenants: { isolation: 'none' | 'namespace' | 'workload'; allowed: Allowance[]; tags: Labels };
  defaults: PoolDefaults;
  pools: {
    minLifespan: number;
    deletionDelay: number;
    requeueHold: number;
    provisioningTimeout: number;
    unusedTimeout: number;
    /** Zero turns repairs off. */
    repairAfter: number;
    maxPodGrace: number;
    keepWarm: number;
    maxKeepWarm: number;
  };
  capacity: {
    concurrency: number;
    cooldown: number;
    retryInitial: number;
    retryMax: number;
    partialTimeout: number;
    flexStartWait: number;
    limits: ChipLimit[];
  };
  claims: {
    launchTimeout: number;
    registrationTimeout: number;
    initializationTimeout: number;
    /** Kinds beyond the built-in ones whose termination we handle. */
    nodeClasses: { group: string; version: string; kind: string; plural: string }[];
  };
  interruptions: { notice: number; alibabaNotice: number; replaceAfter: number; flexStartNotice: number };
  collector: { interval: number; grace: number; dryRun: boolean };
}
