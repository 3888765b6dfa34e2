import type { Accelerator, Offering, PoolSpec } from '../../../domain/pool.ts';
import {
  GPU_DRIVERS,
  GPU_SHARING,
  type GpuConfig,
  type NodeConfig,
  type NodePool,
  TAINT_EFFECTS,
} from './api.ts';
import { withNodeOptions } from './node-options.ts';

/** Each node takes twice this many pod addresses, and a slice can have hundreds of nodes. */
const TPU_PODS_PER_NODE = 15;

/** What gcloud grants by default. The API grants no storage scope, which GPU drivers and private images need. */
const DEFAULT_SCOPES = [
  'devstorage.read_only',
  'logging.write',
  'monitoring',
  'service.management.readonly',
  'servicecontrol',
  'trace.append',
];

/** The fixed fields are tpu-provisioner's, so that a pool is the same whichever of us made it. */
export function toNodePool(name: string, spec: PoolSpec, autoUpgrade: boolean): NodePool {
  const { offering, accelerator, flexStart, networks = [] } = spec;
  const pool: NodePool = {
    name,
    initialNodeCount: flexStart ? 0 : spec.nodeCount,
    locations: offering.zone ? [offering.zone] : [],
    config: nodeConfig(spec),
    placementPolicy: placementPolicy(spec),
    management: { autoRepair: !flexStart, autoUpgrade },
    ...(flexStart && { autoscaling: autoscaling(spec) }),
    ...(flexStart?.queued && { queuedProvisioning: { enabled: true } }),
    upgradeSettings: { maxSurge: 1 },
    ...(accelerator?.kind === 'tpu' && { maxPodsConstraint: { maxPodsPerNode: TPU_PODS_PER_NODE } }),
    ...(networks.length > 0 && { networkConfig: { additionalNodeNetworkConfigs: networks } }),
  };
  return withNodeOptions(pool, spec);
}

/** A slice states its size for its one zone, and any other pool for all zones together. */
const autoscaling = ({ nodeCount, accelerator, placement }: PoolSpec): NodePool['autoscaling'] => ({
  enabled: true,
  locationPolicy: 'ANY',
  ...(accelerator?.kind === 'tpu' && placement
    ? { maxNodeCount: nodeCount }
    : { totalMaxNodeCount: nodeCount }),
});

function nodeConfig(spec: PoolSpec): NodeConfig {
  const { offering, accelerator, flexStart, serviceAccount, disk = {} } = spec;
  return {
    machineType: offering.machineType,
    spot: offering.capacity === 'spot',
    ...(flexStart && { flexStart: true }),
    ...(flexStart?.maxRunSeconds && { maxRunDuration: { seconds: flexStart.maxRunSeconds } }),
    reservationAffinity: reservationAffinity(offering),
    labels: spec.labels,
    taints: spec.taints.map(({ key, value, effect }) => ({ key, value, effect: TAINT_EFFECTS[effect] })),
    resourceLabels: spec.tags,
    tags: spec.networkTags,
    serviceAccount,
    shieldedInstanceConfig: { enableIntegrityMonitoring: true, enableSecureBoot: spec.secureBoot ?? true },
    diskType: disk.type,
    diskSizeGb: disk.sizeGb,
    bootDiskKmsKey: disk.kmsKey,
    enableConfidentialStorage: disk.confidential,
    ...(disk.secondaryImage && {
      secondaryBootDisks: [{ diskImage: disk.secondaryImage, mode: 'CONTAINER_IMAGE_CACHE' }],
    }),
    ...(disk.localSsds && { ephemeralStorageLocalSsdConfig: { localSsdCount: disk.localSsds } }),
    oauthScopes: scopesFor(serviceAccount),
    ...(accelerator?.kind === 'gpu' && { accelerators: [gpuConfig(accelerator)] }),
  };
}

const gpuConfig = ({ type, perNode, driver = 'latest', partition, sharing }: Accelerator): GpuConfig => ({
  acceleratorType: type,
  acceleratorCount: perNode,
  gpuDriverInstallationConfig: { gpuDriverVersion: GPU_DRIVERS[driver] },
  ...(partition && { gpuPartitionSize: partition }),
  ...(sharing && {
    gpuSharingConfig: {
      gpuSharingStrategy: GPU_SHARING[sharing.strategy],
      maxSharedClientsPerGpu: sharing.clients,
    },
  }),
});

/** IAM limits a named account. Only scopes limit the default one, which is often a project editor. */
const scopesFor = (serviceAccount: string | undefined): string[] =>
  (serviceAccount ? ['cloud-platform'] : DEFAULT_SCOPES).map(
    (scope) => `https://www.googleapis.com/auth/${scope}`,
  );

function reservationAffinity({ capacity, reservation }: Offering): NodeConfig['reservationAffinity'] {
  if (capacity === 'spot' || capacity === 'flex-start') return { consumeReservationType: 'NO_RESERVATION' };
  if (!reservation) return undefined;
  return {
    consumeReservationType: 'SPECIFIC_RESERVATION',
    key: 'compute.googleapis.com/reservation-name',
    values: [reservation],
  };
}

function placementPolicy({ placement, accelerator }: PoolSpec): NodePool['placementPolicy'] {
  if (!placement) return undefined;
  const tpuTopology = accelerator?.kind === 'tpu' ? accelerator.topology : undefined;
  return placement.type === 'policy'
    ? { policyName: placement.name, tpuTopology }
    : { type: 'COMPACT', tpuTopology };
}
