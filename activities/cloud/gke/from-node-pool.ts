import { DEFAULT_DISK_GB } from '../../../domain/providers/gke/disks.ts';
import { gpuOfMachine } from '../../../domain/providers/gke/gpus.ts';
import { tpuOfMachine } from '../../../domain/providers/gke/tpus.ts';
import type { Taint } from '../../../domain/kubernetes.ts';
import type { Accelerator, CloudPool, Disk, FlexStart, Offering, PoolState } from '../../../domain/pool.ts';
import {
  GPU_DRIVERS,
  GPU_SHARING,
  type GpuConfig,
  type NodeConfig,
  type NodePool,
  TAINT_EFFECTS,
} from './api.ts';
import { poolFault } from './faults.ts';

const STATES: Partial<Record<string, PoolState>> = {
  PROVISIONING: 'provisioning',
  RUNNING: 'running',
  RUNNING_WITH_ERROR: 'degraded',
  RECONCILING: 'reconciling',
  STOPPING: 'stopping',
  ERROR: 'errored',
};

/** The client fills unset fields with empty values; here they are absent again. */
export function fromNodePool(pool: NodePool): CloudPool {
  const config = pool.config ?? {};
  const zones = pool.locations ?? [];
  const state = STATES[String(pool.status)] ?? 'unknown';
  const fault = state === 'errored' || state === 'degraded' ? poolFault(pool) : undefined;
  const accelerator = acceleratorOf(pool);
  const placement = placementOf(pool);
  const disk = diskOf(config);
  const { serviceAccount } = config;
  const networks = (pool.networkConfig?.additionalNodeNetworkConfigs ?? []).map(
    ({ network, subnetwork }) => ({
      network: network ?? '',
      subnetwork: subnetwork ?? '',
    }),
  );
  return {
    name: pool.name ?? '',
    state,
    offering: offeringOf(config, zones),
    nodeCount: sizeOf(pool),
    ...(config.flexStart && { flexStart: flexStartOf(pool) }),
    labels: config.labels ?? {},
    taints: taintsOf(config),
    ...(pool.autoscaling?.enabled && { autoscaled: true }),
    ...(fault && { fault }),
    ...(accelerator && { accelerator }),
    ...(placement && { placement }),
    ...(serviceAccount && serviceAccount !== 'default' && { serviceAccount }),
    ...(networks.length > 0 && { networks }),
    ...(disk && { disk }),
  };
}

/** A flex-start pool starts empty, and is as large as its autoscaler may make it. */
function sizeOf({ config, autoscaling, initialNodeCount, locations }: NodePool): number {
  const zones = Math.max(locations?.length ?? 0, 1);
  if (!config?.flexStart) return (initialNodeCount ?? 0) * zones;
  return autoscaling?.totalMaxNodeCount || (autoscaling?.maxNodeCount ?? 0) * zones;
}

const flexStartOf = ({ config, queuedProvisioning }: NodePool): FlexStart => ({
  ...(config?.maxRunDuration && { maxRunSeconds: Number(config.maxRunDuration.seconds) }),
  ...(queuedProvisioning?.enabled && { queued: true }),
});

function offeringOf(
  { machineType, spot, preemptible, flexStart, reservationAffinity }: NodeConfig,
  zones: string[],
): Offering {
  const reserved = reservationAffinity?.consumeReservationType === 'SPECIFIC_RESERVATION';
  const reservation = reserved ? reservationAffinity.values?.[0] : undefined;
  const unreserved = spot || preemptible ? 'spot' : flexStart ? 'flex-start' : 'on-demand';
  return {
    capacity: reservation ? 'reserved' : unreserved,
    machineType: machineType ?? '',
    ...(zones.length === 1 && { zone: zones[0] }),
    ...(reservation && { reservation }),
  };
}

function acceleratorOf({ config, placementPolicy, initialNodeCount }: NodePool): Accelerator | undefined {
  const machineType = config?.machineType ?? '';
  const tpu = tpuOfMachine(machineType, placementPolicy?.tpuTopology ?? undefined);
  if (tpu) {
    const policy = placementPolicy?.policyName;
    if (!policy || placementPolicy.tpuTopology || initialNodeCount === 1) return tpu;
    // The topology is the policy's, which this API cannot read. Conventional names end with it.
    return { ...tpu, topology: /\d+x\d+x\d+$/.exec(policy)?.[0] };
  }
  const [gpus] = config?.accelerators ?? [];
  const builtIn = gpuOfMachine(machineType);
  if (!gpus?.acceleratorType) return builtIn;
  return {
    ...builtIn,
    kind: 'gpu',
    type: gpus.acceleratorType,
    perNode: Number(gpus.acceleratorCount),
    ...gpuOptionsOf(gpus),
  };
}

function gpuOptionsOf(gpus: GpuConfig): Pick<Accelerator, 'driver' | 'partition' | 'sharing'> {
  const {
    gpuDriverInstallationConfig: installation,
    gpuPartitionSize: partition,
    gpuSharingConfig: shared,
  } = gpus;
  const driver = keyOf(GPU_DRIVERS, installation?.gpuDriverVersion) ?? 'default';
  const strategy = keyOf(GPU_SHARING, shared?.gpuSharingStrategy);
  return {
    ...(driver !== 'latest' && { driver }),
    ...(partition && { partition }),
    ...(strategy && { sharing: { strategy, clients: Number(shared?.maxSharedClientsPerGpu) } }),
  };
}

function diskOf({ diskSizeGb: sizeGb, ephemeralStorageLocalSsdConfig }: NodeConfig): Disk | undefined {
  const localSsds = ephemeralStorageLocalSsdConfig?.localSsdCount;
  const disk = { ...(sizeGb && sizeGb !== DEFAULT_DISK_GB && { sizeGb }), ...(localSsds && { localSsds }) };
  return Object.keys(disk).length > 0 ? disk : undefined;
}

function placementOf({ placementPolicy, initialNodeCount }: NodePool): CloudPool['placement'] {
  if (placementPolicy?.policyName) return { type: 'policy', name: placementPolicy.policyName };
  // tpu-provisioner asks for compact placement even for a single host, where it means nothing.
  return placementPolicy?.type === 'COMPACT' && initialNodeCount !== 1 ? { type: 'compact' } : undefined;
}

const keyOf = <Key extends string>(names: Record<Key, string>, name: unknown): Key | undefined =>
  (Object.keys(names) as Key[]).find((key) => names[key] === name);

const taintsOf = ({ taints }: NodeConfig): Taint[] =>
  (taints ?? []).map(({ key, value, effect }) => ({
    key: key ?? '',
    ...(value && { value }),
    effect: keyOf(TAINT_EFFECTS, effect) ?? 'NoSchedule',
  }));
