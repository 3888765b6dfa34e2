import { azureRegion, isZone } from './locations.ts';
import type { PoolDefaults, Settings } from './settings.ts';
import type { Values } from './variables.ts';

/** Arranges valid values into settings. A name of the cluster that nobody required is left empty. */
export function assemble(env: Values): Settings {
  const cloud = cloudOf(env);
  const clusterId = env.CLUSTER_ID ?? defaultClusterId(cloud);
  return {
    cloud,
    clusterId,
    taskQueue: env.TEMPORAL_TASK_QUEUE ?? `poolwright-${clusterId}`,
    namespace: env.POD_NAMESPACE,
    logLevel: env.LOG_LEVEL,
    temporalUiUrl: env.TEMPORAL_UI_URL,
    watchTimeout: env.WATCH_TIMEOUT,
    cloudPollInterval: env.CLOUD_POLL_INTERVAL,
    cloudCallTimeout: env.CLOUD_CALL_TIMEOUT,
    defaults: poolDefaultsOf(env),
    pools: {
      minLifespan: env.NODE_MIN_LIFESPAN,
      deletionDelay: env.NODEPOOL_DELETION_DELAY,
      provisioningTimeout: env.PROVISIONING_TIMEOUT,
      unusedTimeout: env.POOL_UNUSED_TIMEOUT,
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
    },
    collector: { interval: env.GC_INTERVAL, grace: env.GC_GRACE, dryRun: env.GC_DRY_RUN },
  };
}

function cloudOf(env: Values): Settings['cloud'] {
  switch (env.PROVIDER) {
    case 'gke':
      return {
        provider: 'gke',
        projectId: env.GCP_PROJECT_ID ?? '',
        location: env.GCP_CLUSTER_LOCATION ?? '',
        cluster: env.GCP_CLUSTER ?? '',
        endpoint: env.GKE_API_ENDPOINT,
      };
    case 'aks':
      return {
        provider: 'aks',
        subscriptionId: env.ARM_SUBSCRIPTION_ID ?? '',
        tenantId: env.AZURE_TENANT_ID ?? '',
        resourceGroup: env.ARM_RESOURCE_GROUP ?? '',
        cluster: env.AZURE_CLUSTER_NAME ?? '',
        location: env.LOCATION && azureRegion(env.LOCATION),
        credential: env.DEPLOYMENT_MODE === 'managed' ? 'managed' : 'workload-identity',
        endpoint: env.AZURE_ARM_ENDPOINT,
      };
    case 'none':
      return { provider: 'none' };
  }
}

function defaultClusterId(cloud: Settings['cloud']): string {
  switch (cloud.provider) {
    case 'gke':
      return [cloud.projectId, cloud.location, cloud.cluster].join('_');
    case 'aks':
      // ARM ignores letter case, so two spellings of one cluster must not get two sets of workflows.
      return [cloud.subscriptionId, cloud.resourceGroup, cloud.cluster].join('_').toLowerCase();
    case 'none':
      return '';
  }
}

function poolDefaultsOf(env: Values): PoolDefaults {
  return {
    resourceTypes: env.POD_RESOURCE_TYPE,
    zones: env.PROVIDER === 'gke' ? zonesOf(env) : [],
    capacity: env.GCP_CAPACITY,
    forceOnDemand: env.GCP_FORCE_ON_DEMAND,
    serviceAccount: env.GCP_NODE_SERVICE_ACCOUNT,
    allowedServiceAccounts: env.ALLOWED_NODE_SERVICE_ACCOUNTS,
    networkTags: env.GCP_NODE_TAGS,
    podToNodeLabels: env.GCP_POD_TO_NODE_LABELS,
    networks: env.GCP_NODE_ADDITIONAL_NETWORKS,
    disk: {
      type: env.GCP_NODE_DISK_TYPE,
      kmsKey: env.GCP_NODE_BOOT_DISK_KMS_KEY,
      confidential: env.GCP_NODE_CONFIDENTIAL_STORAGE,
      secondaryImage: env.GCP_NODE_SECONDARY_DISK,
    },
    secureBoot: env.GCP_NODE_SECURE_BOOT,
  };
}

function zonesOf({ GCP_ZONES, GCP_ZONE, GCP_CLUSTER_LOCATION }: Values): string[] {
  if (GCP_ZONES) return GCP_ZONES;
  if (GCP_ZONE) return [GCP_ZONE];
  return GCP_CLUSTER_LOCATION && isZone(GCP_CLUSTER_LOCATION) ? [GCP_CLUSTER_LOCATION] : [];
}
