import { PROVIDERS } from '../providers/index.ts';
import type { PoolDefaults, Settings } from './settings.ts';
import type { Values } from './variables.ts';

/** Arranges valid values into settings. */
export function assemble(env: Values): Settings {
  const { cloud, zones, clusterId: derivedId } = PROVIDERS[env.PROVIDER].configure(env);
  const clusterId = env.CLUSTER_ID ?? derivedId;
  return {
    cloud,
    clusterId,
    taskQueue: env.TEMPORAL_TASK_QUEUE ?? `poolwright-${clusterId}`,
    namespace: env.POD_NAMESPACE,
    logLevel: env.LOG_LEVEL,
    temporalUiUrl: env.TEMPORAL_UI_URL,
    watchTimeout: env.WATCH_TIMEOUT,
    cloudPollInterval: env.CLOUD_POLL_INTERVAL ?? PROVIDERS[env.PROVIDER].pollInterval ?? 1000,
    cloudCallTimeout: env.CLOUD_CALL_TIMEOUT,
    workloads: {
      kinds: env.WORKLOAD_KINDS,
      namespaces: env.WORKLOAD_NAMESPACES,
      selector: env.WORKLOAD_SELECTOR,
    },
    tenants: { isolation: env.POOL_ISOLATION, allowed: env.ALLOWED_OFFERINGS, tags: env.POOL_TAGS },
    defaults: poolDefaultsOf(env, zones),
    pools: {
      minLifespan: env.NODE_MIN_LIFESPAN,
      deletionDelay: env.NODEPOOL_DELETION_DELAY,
      requeueHold: env.KUEUE_REQUEUE_HOLD,
      provisioningTimeout: env.PROVISIONING_TIMEOUT,
      unusedTimeout: env.POOL_UNUSED_TIMEOUT,
      repairAfter: env.NODE_REPAIR_AFTER,
      maxPodGrace: env.MAX_POD_GRACE,
      keepWarm: env.KEEP_WARM,
      maxKeepWarm: env.KEEP_WARM_MAX,
    },
    capacity: {
      concurrency: env.CONCURRENCY,
      cooldown: env.OFFERING_COOLDOWN,
      retryInitial: env.CAPACITY_RETRY_INITIAL,
      retryMax: env.CAPACITY_RETRY_MAX,
      partialTimeout: env.PARTIAL_CAPACITY_TIMEOUT,
      flexStartWait: env.FLEX_START_WAIT,
      limits: env.CHIP_LIMITS,
    },
    claims: {
      launchTimeout: env.CLAIM_LAUNCH_TIMEOUT,
      registrationTimeout: env.CLAIM_REGISTRATION_TIMEOUT,
      initializationTimeout: env.CLAIM_INITIALIZATION_TIMEOUT,
      nodeClasses: env.NODE_CLASS_KINDS,
    },
    interruptions: {
      notice: env.INTERRUPTION_NOTICE,
      alibabaNotice: env.INTERRUPTION_NOTICE_ALIBABA,
      replaceAfter: env.INTERRUPTION_REPLACE_AFTER,
      flexStartNotice: env.FLEX_START_NOTICE,
    },
    collector: { interval: env.GC_INTERVAL, grace: env.GC_GRACE, dryRun: env.GC_DRY_RUN },
  };
}

function poolDefaultsOf(env: Values, zones: string[]): PoolDefaults {
  return {
    resourceTypes: env.POD_RESOURCE_TYPE,
    gpuType: env.DEFAULT_GPU_TYPE,
    poolClass: env.DEFAULT_POOL_CLASS,
    zones,
    capacity: env.GCP_CAPACITY,
    forceOnDemand: env.GCP_FORCE_ON_DEMAND,
    serviceAccount: env.GCP_NODE_SERVICE_ACCOUNT,
    allowedServiceAccounts: env.ALLOWED_NODE_SERVICE_ACCOUNTS,
    networkTags: env.GCP_NODE_TAGS,
    podToNodeLabels: env.GCP_POD_TO_NODE_LABELS,
    networks: env.GCP_NODE_ADDITIONAL_NETWORKS,
    disk: {
      type: env.GCP_NODE_DISK_TYPE,
      ...(env.GCP_NODE_DISK_SIZE && { sizeGb: env.GCP_NODE_DISK_SIZE }),
      kmsKey: env.GCP_NODE_BOOT_DISK_KMS_KEY,
      confidential: env.GCP_NODE_CONFIDENTIAL_STORAGE,
      secondaryImage: env.GCP_NODE_SECONDARY_DISK,
    },
    secureBoot: env.GCP_NODE_SECURE_BOOT,
  };
}
