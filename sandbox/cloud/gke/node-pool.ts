import type { Labels, Taint } from '../../../domain/kubernetes.ts';
import type { PoolShape, Seed } from '../types.ts';
import { chipsIn, MACHINE_TYPES, type MachineType } from './catalog.ts';
import { ZONES } from './cluster.ts';
import { invalid } from './errors.ts';

/** The fields of a NodePool message that the simulation acts on. */
export interface NodePool extends Record<string, unknown> {
  name?: string;
  initialNodeCount?: number;
  locations?: string[];
  config?: NodeConfig;
  placementPolicy?: { type?: string; tpuTopology?: string; policyName?: string };
  management?: { autoUpgrade?: boolean; autoRepair?: boolean };
  autoscaling?: {
    enabled?: boolean;
    maxNodeCount?: number;
    totalMaxNodeCount?: number;
    locationPolicy?: string;
  };
  queuedProvisioning?: { enabled?: boolean };
  maxPodsConstraint?: { maxPodsPerNode?: number | string };
}

export interface NodeConfig {
  machineType?: string;
  diskType?: string;
  diskSizeGb?: number;
  ephemeralStorageLocalSsdConfig?: { localSsdCount?: number };
  imageType?: string;
  oauthScopes?: string[];
  labels?: Labels;
  resourceLabels?: Labels;
  taints?: { key?: string; value?: string; effect?: string }[];
  spot?: boolean;
  flexStart?: boolean;
  maxRunDuration?: string;
  reservationAffinity?: { consumeReservationType?: string; key?: string; values?: string[] };
  accelerators?: {
    acceleratorType?: string;
    acceleratorCount?: number | string;
    gpuDriverInstallationConfig?: { gpuDriverVersion?: string };
    gpuPartitionSize?: string;
    gpuSharingConfig?: { gpuSharingStrategy?: string; maxSharedClientsPerGpu?: number | string };
  }[];
}

export const RESERVATION_KEY = 'compute.googleapis.com/reservation-name';

export const EFFECTS: Record<string, Taint['effect']> = {
  NO_SCHEDULE: 'NoSchedule',
  PREFER_NO_SCHEDULE: 'PreferNoSchedule',
  NO_EXECUTE: 'NoExecute',
};

export const requestOf = (shape: PoolShape): NodePool => shape.request;

/** A pool that names no zone gets its node count in each zone of the cluster. */
export const zonesOf = ({ locations }: NodePool): readonly string[] =>
  locations?.length ? locations : ZONES;

export function machineTypeOf(name: string): MachineType {
  const machineType = MACHINE_TYPES.get(name);
  if (!machineType) throw invalid(`Machine type with name '${name}' does not exist in zone '${ZONES[0]}'.`);
  return machineType;
}

/** `policyTopology` is that of the workload policy which the pool names. */
export function shapeOf(nodePool: NodePool, policyTopology?: string): PoolShape {
  const { name = '', config = {}, placementPolicy, initialNodeCount = 0 } = nodePool;
  const { machineType = 'e2-medium', reservationAffinity: affinity } = config;
  const { tpu, gpu } = machineTypeOf(machineType);
  const attached = config.accelerators?.[0];
  const zones = zonesOf(nodePool);
  const { maxNodeCount = 0, totalMaxNodeCount = maxNodeCount * zones.length } = nodePool.autoscaling ?? {};
  const nodeCount = config.flexStart ? totalMaxNodeCount : initialNodeCount * zones.length;
  const unreserved = config.flexStart ? 'flex-start' : 'on-demand';
  const reservation =
    affinity?.consumeReservationType === 'SPECIFIC_RESERVATION'
      ? affinity.values?.[0]?.split('/reservationBlocks/')[0]
      : undefined;
  return {
    name,
    machineType,
    zone: zones[0] ?? ZONES[0],
    capacityType: config.spot ? 'spot' : reservation === undefined ? unreserved : 'reservation',
    reservation,
    nodeCount,
    chips: nodeCount * (tpu?.chips ?? gpu?.count ?? Number(attached?.acceleratorCount ?? 0)),
    accelerator: tpu?.accelerator ?? gpu?.type ?? attached?.acceleratorType,
    topology: tpu && (placementPolicy?.tpuTopology || (policyTopology ?? tpu.alone)),
    labels: config.labels ?? {},
    taints: (config.taints ?? []).map(({ key = '', value, effect = '' }) => ({
      key,
      ...(value && { value }),
      effect: EFFECTS[effect] ?? 'NoSchedule',
    })),
    request: nodePool,
  };
}

export const isSlice = ({ topology, machineType }: PoolShape): boolean =>
  topology !== undefined && topology !== machineTypeOf(machineType).tpu?.alone;

export function seedShape(seed: Seed): PoolShape {
  const { name, machineType = 'ct6e-standard-4t', topology, zone = ZONES[0], labels, reservation } = seed;
  const { tpu, gpu } = machineTypeOf(machineType);
  const hosts = tpu && topology ? chipsIn(topology) / tpu.chips : 1;
  const placement =
    tpu?.accelerator === 'tpu7x' ? { policyName: `tpu-provisioner-${topology ?? ''}` } : { type: 'COMPACT' };
  return shapeOf({
    name,
    initialNodeCount: seed.nodeCount ?? hosts,
    locations: [zone],
    placementPolicy: hosts > 1 ? { ...placement, tpuTopology: topology } : undefined,
    config: {
      machineType,
      labels,
      spot: seed.capacityType === 'spot',
      taints: seed.taints?.map(({ key, value, effect }) => ({
        key,
        value,
        effect: Object.keys(EFFECTS).find((name) => EFFECTS[name] === effect),
      })),
      accelerators: gpu && [{ acceleratorType: gpu.type, acceleratorCount: String(gpu.count) }],
      reservationAffinity: reservation
        ? { consumeReservationType: 'SPECIFIC_RESERVATION', key: RESERVATION_KEY, values: [reservation] }
        : undefined,
    },
  });
}
