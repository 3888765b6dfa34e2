export const SUBSCRIPTION = '00000000-0000-4000-8000-000000000001';
const RESOURCE_GROUP = 'sandbox-rg';
export const CLUSTER = 'sandbox';
export const LOCATION = 'eastus2';
export const ZONES = ['eastus2-1', 'eastus2-2', 'eastus2-3'] as const;
export const NODE_RESOURCE_GROUP = `MC_${RESOURCE_GROUP}_${CLUSTER}_${LOCATION}`;
export const CLUSTER_ID = `/subscriptions/${SUBSCRIPTION}/resourceGroups/${RESOURCE_GROUP}/providers/Microsoft.ContainerService/managedClusters/${CLUSTER}`;
export const VERSION = '1.34.1';

export const armEnv = (url: string): Record<string, string> => ({
  PROVIDER: 'aks',
  ARM_SUBSCRIPTION_ID: SUBSCRIPTION,
  AZURE_TENANT_ID: '00000000-0000-4000-8000-000000000002',
  ARM_RESOURCE_GROUP: RESOURCE_GROUP,
  AZURE_CLUSTER_NAME: CLUSTER,
  LOCATION,
  AZURE_ARM_ENDPOINT: url,
});
