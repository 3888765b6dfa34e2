import { isClassName } from '../claims/keys.ts';
import type { Labels } from '../kubernetes.ts';
import { WORKLOAD_KINDS, type WorkloadKind } from '../owner.ts';
import { CAPACITY_LIST_FORMAT, formatCapacity, parseCapacityList } from '../planning/capacity-list.ts';
import { type Networks, NETWORKS_FORMAT, parseNetworks } from '../planning/networks.ts';
import { parseAllowance } from '../tenants/allowed.ts';
import {
  boolean,
  chipLimits,
  count,
  duration,
  endpoint,
  type Format,
  listOf,
  matching,
  nodeClassKind,
  oneOf,
  text,
  webAddress,
} from './formats.ts';
import { labelSelector } from './label-selector.ts';
import { isZone } from './locations.ts';
import type { Allowance } from './settings.ts';

export interface Variable<T> {
  format: Format<T>;
  /** As a user would write it. Without one, an unset variable is undefined. */
  default?: string;
}

const name = matching(/^[^\s/]+$/, 'a name with no slash or space');
const namespace = matching(/^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/, 'the name of a Kubernetes namespace');
const zone: Format<string> = {
  valid: 'a zone such as us-east5-a',
  read: (value) => (isZone(value) ? value : undefined),
};
const account = matching(/^\S+$/, 'the email address of a service account');
const tag = matching(/^[a-z]([-a-z0-9]{0,61}[a-z0-9])?$/, 'a network tag (lower case, digits and dashes)');
const labelKey = matching(/^([a-z0-9.-]+\/)?[A-Za-z0-9][\w.-]*$/, 'a label key such as example.com/team');
const resource = matching(/^[a-z0-9.-]+\/[\w.-]+$/, 'a resource such as google.com/tpu or nvidia.com/gpu');
const networks: Format<Networks> = { valid: NETWORKS_FORMAT, read: parseNetworks };
const capacities: Format<string[]> = {
  valid: CAPACITY_LIST_FORMAT,
  read: (value) => (value ? parseCapacityList(value)?.map(formatCapacity) : []),
};
const className: Format<string> = {
  valid: 'the name of a PoolClass',
  read: (value) => (isClassName(value) ? value : undefined),
};
const kinds: Format<WorkloadKind[]> = {
  valid: `* or a comma-separated list from ${WORKLOAD_KINDS.join(', ')}`,
  read(value) {
    const listed = value === '*' ? WORKLOAD_KINDS : listOf(oneOf(...WORKLOAD_KINDS), 1).read(value);
    return listed && WORKLOAD_KINDS.filter((kind) => listed.includes(kind));
  },
};
const diskSize: Format<number> = {
  valid: 'a whole number of GB from 10 to 65536',
  read(value) {
    const size = count.read(value) ?? 0;
    return size >= 10 && size <= 65_536 ? size : undefined;
  },
};

const allowance: Format<Allowance> = {
  valid: 'a namespace or *, a slash, and a zone, a capacity type or reservation:NAME',
  read: parseAllowance,
};
/** With ours and a class's 40, this many reach AKS's limit of 50. */
const MOST_TAGS = 7;
const tagEntries = listOf(matching(/^[a-z][-a-z0-9_]{0,62}=[-a-z0-9_]{0,63}$/, 'KEY=VALUE'));
const tags: Format<Labels> = {
  valid: `at most ${MOST_TAGS} of KEY=VALUE, separated by commas, in lowercase letters, digits, dashes and underscores`,
  read(value) {
    const entries = tagEntries.read(value)?.map((entry) => entry.split('=') as [string, string]);
    return entries && entries.length <= MOST_TAGS ? Object.fromEntries(entries) : undefined;
  },
};

const delay = duration();
const timeout = duration('1ms');
/** For waits inside the process, whose timers overflow after 24 days. */
const interval = duration('1ms', '24h');

/** Every environment variable that becomes a setting. A test keeps docs/settings.md in step with it. */
export const VARIABLES = {
  PROVIDER: { format: oneOf('gke', 'aks', 'none'), default: 'gke' },
  CLUSTER_ID: { format: name },
  POD_NAMESPACE: { format: namespace, default: 'default' },
  LOG_LEVEL: { format: oneOf('debug', 'info', 'warn', 'error'), default: 'info' },
  TEMPORAL_TASK_QUEUE: { format: text },
  TEMPORAL_UI_URL: { format: webAddress },
  WATCH_TIMEOUT: { format: interval, default: '30s' },
  CLOUD_POLL_INTERVAL: { format: interval },
  CLOUD_CALL_TIMEOUT: { format: interval, default: '20s' },

  GCP_PROJECT_ID: { format: name },
  GCP_CLUSTER_LOCATION: { format: name },
  GCP_CLUSTER: { format: name },
  GKE_API_ENDPOINT: { format: endpoint },
  GCE_API_ENDPOINT: { format: endpoint },

  ARM_SUBSCRIPTION_ID: { format: name },
  AZURE_TENANT_ID: { format: name },
  ARM_RESOURCE_GROUP: { format: name },
  AZURE_CLUSTER_NAME: { format: name },
  LOCATION: { format: text },
  DEPLOYMENT_MODE: { format: text, default: 'self-hosted' },
  AZURE_ARM_ENDPOINT: { format: endpoint },

  WORKLOAD_KINDS: { format: kinds, default: 'JobSet' },
  WORKLOAD_NAMESPACES: { format: listOf(namespace), default: '' },
  WORKLOAD_SELECTOR: { format: labelSelector, default: '' },

  POOL_ISOLATION: { format: oneOf('none', 'namespace', 'workload'), default: 'none' },
  ALLOWED_OFFERINGS: { format: listOf(allowance), default: '' },
  POOL_TAGS: { format: tags, default: '' },

  POD_RESOURCE_TYPE: { format: listOf(resource, 1), default: 'google.com/tpu' },
  DEFAULT_GPU_TYPE: { format: text },
  GCP_ZONE: { format: zone },
  GCP_ZONES: { format: listOf(zone, 1) },
  GCP_CAPACITY: { format: capacities, default: '' },
  GCP_FORCE_ON_DEMAND: { format: boolean, default: 'false' },
  GCP_NODE_SERVICE_ACCOUNT: { format: account },
  ALLOWED_NODE_SERVICE_ACCOUNTS: { format: listOf(account), default: '' },
  DEFAULT_POOL_CLASS: { format: className },
  GCP_NODE_TAGS: { format: listOf(tag), default: '' },
  GCP_POD_TO_NODE_LABELS: { format: listOf(labelKey), default: '' },
  GCP_NODE_ADDITIONAL_NETWORKS: { format: networks, default: '' },
  GCP_NODE_DISK_TYPE: { format: name },
  GCP_NODE_DISK_SIZE: { format: diskSize },
  GCP_NODE_SECONDARY_DISK: { format: text },
  GCP_NODE_BOOT_DISK_KMS_KEY: { format: text },
  GCP_NODE_CONFIDENTIAL_STORAGE: { format: boolean, default: 'false' },
  GCP_NODE_SECURE_BOOT: { format: boolean, default: 'true' },

  NODE_MIN_LIFESPAN: { format: delay, default: '10s' },
  NODEPOOL_DELETION_DELAY: { format: delay, default: '30s' },
  KUEUE_REQUEUE_HOLD: { format: delay, default: '15m' },
  PROVISIONING_TIMEOUT: { format: timeout, default: '30m' },
  POOL_UNUSED_TIMEOUT: { format: timeout, default: '10m' },
  NODE_REPAIR_AFTER: { format: delay, default: '0' },
  MAX_POD_GRACE: { format: delay, default: '10m' },
  KEEP_WARM: { format: delay, default: '0' },
  KEEP_WARM_MAX: { format: delay, default: '1h' },

  CONCURRENCY: { format: count, default: '90' },
  OFFERING_COOLDOWN: { format: delay, default: '3m' },
  CAPACITY_RETRY_INITIAL: { format: timeout, default: '30s' },
  CAPACITY_RETRY_MAX: { format: timeout, default: '5m' },
  PARTIAL_CAPACITY_TIMEOUT: { format: timeout, default: '15m' },
  FLEX_START_WAIT: { format: timeout, default: '1h' },
  CHIP_LIMITS: { format: chipLimits, default: '' },

  CLAIM_LAUNCH_TIMEOUT: { format: delay, default: '30m' },
  CLAIM_REGISTRATION_TIMEOUT: { format: delay, default: '15m' },
  CLAIM_INITIALIZATION_TIMEOUT: { format: delay, default: '30m' },
  NODE_CLASS_KINDS: { format: listOf(nodeClassKind), default: '' },

  INTERRUPTION_NOTICE: { format: delay, default: '30s' },
  INTERRUPTION_NOTICE_ALIBABA: { format: delay, default: '5m' },
  INTERRUPTION_REPLACE_AFTER: { format: delay, default: '5m' },
  FLEX_START_NOTICE: { format: delay, default: '15m' },

  GC_INTERVAL: { format: duration('1s'), default: '1m' },
  GC_GRACE: { format: delay, default: '30s' },
  GC_DRY_RUN: { format: boolean, default: 'false' },
} satisfies Record<string, Variable<unknown>>;

export type VariableName = keyof typeof VARIABLES;

type ValueOf<V> = V extends Variable<infer T> ? (V extends { default: string } ? T : T | undefined) : never;

export type Values = { [Name in VariableName]: ValueOf<(typeof VARIABLES)[Name]> };
