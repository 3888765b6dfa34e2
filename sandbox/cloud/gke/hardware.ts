import type { Labels, Taint } from '../../../domain/kubernetes.ts';
import { familyOf } from '../capacity.ts';
import { wellKnownLabels } from '../labels.ts';
import type { Hardware, Machine, Notice, Pool } from '../model.ts';
import type { PoolShape } from '../types.ts';
import { PARTITIONS } from './catalog.ts';
import { PROJECT, REGION } from './cluster.ts';
import { optionLabels } from './node-options.ts';
import { isSlice, machineTypeOf, requestOf, seedShape, zonesOf } from './node-pool.ts';

type Tiers = [size: number, share: number][];

// What GKE keeps back from pods: a falling share of each further core and GiB.
const RESERVED_CPU: Tiers = [
  [1, 0.06],
  [1, 0.01],
  [2, 0.005],
  [Infinity, 0.0025],
];
const RESERVED_MEMORY: Tiers = [
  [4, 0.25],
  [4, 0.2],
  [8, 0.1],
  [112, 0.06],
  [Infinity, 0.02],
];
const EVICTION_MIB = 100;

const SHUTDOWN: Notice = {
  condition: { type: 'Ready', status: 'False', reason: 'KubeletNotReady', message: 'node is shutting down' },
};
const IMPENDING_TERMINATION: Notice = {
  taint: { key: 'cloud.google.com/impending-node-termination', effect: 'NoSchedule' },
  labels: { 'cloud.google.com/active-node-maintenance': 'ONGOING' },
};

export const gkeHardware: Hardware = {
  seedShape,
  machine,
  isSlice,
  notice: (kind) => (kind === 'taint' ? IMPENDING_TERMINATION : SHUTDOWN),
  restartsMachines: true,
};

function machine({ id, shape }: Pool, index: number): Machine {
  const { maxPodsConstraint } = requestOf(shape);
  const { cpus, memoryGiB: installed, tpu } = machineTypeOf(shape.machineType);
  const memoryGiB = installed - installed / 64 - (80 + Math.min(installed * 1.792, 248)) / 1024;
  const storage = storageOf(shape);
  const isArm = familyOf(shape.machineType) === 'a4x';
  const name = `gke-${shape.name}-${id}-${index}`;
  const zones = zonesOf(requestOf(shape));
  const zone = zones[index % zones.length] ?? shape.zone;
  const resource = tpu ? 'google.com/tpu' : shape.accelerator && 'nvidia.com/gpu';
  const own: Taint[] = resource ? [{ key: resource, value: 'present', effect: 'NoSchedule' }] : [];
  if (requestOf(shape).queuedProvisioning?.enabled)
    own.push({ key: 'cloud.google.com/gke-queued', value: 'true', effect: 'NoSchedule' });
  if (isArm) own.push({ key: 'kubernetes.io/arch', value: 'arm64', effect: 'NoSchedule' });
  const whole = {
    pods: String(maxPodsConstraint?.maxPodsPerNode ?? 110),
    'ephemeral-storage': `${Math.floor(storage.size * 1024)}Mi`,
    ...(resource && driverOf(shape) !== 'INSTALLATION_DISABLED' && { [resource]: String(devicesOf(shape)) }),
  };
  return {
    name,
    providerID: `gce://${PROJECT}/${zone}/${name}`,
    labels: {
      ...shape.labels,
      ...wellKnownLabels(name, shape.machineType, REGION, zone),
      ...gkeLabels(shape),
      ...optionLabels(shape),
      ...(isArm && { 'kubernetes.io/arch': 'arm64', 'beta.kubernetes.io/arch': 'arm64' }),
    },
    taints: [
      ...shape.taints.filter(({ key, effect }) => key !== resource || effect !== 'NoSchedule'),
      ...own,
    ],
    capacity: { ...whole, cpu: String(cpus), memory: `${Math.floor(memoryGiB * 1024)}Mi` },
    allocatable: {
      ...whole,
      cpu: `${Math.round(unreserved(cpus, RESERVED_CPU) * 1000)}m`,
      memory: `${Math.floor(unreserved(memoryGiB, RESERVED_MEMORY) * 1024) - EVICTION_MIB}Mi`,
      'ephemeral-storage': `${Math.max(0, Math.floor((storage.size * 0.9 - storage.reserved) * 1024))}Mi`,
    },
  };
}

/** The file system that holds ephemeral storage, and the kubelet's part of it, in GiB. */
function storageOf(shape: PoolShape): { size: number; reserved: number } {
  const { diskSizeGb, ephemeralStorageLocalSsdConfig: attached } = requestOf(shape).config ?? {};
  const ssds = machineTypeOf(shape.machineType).ssds || attached?.localSsdCount;
  if (ssds) {
    const each = familyOf(shape.machineType) === 'a4x' ? 3000 : 375;
    return { size: ssds * (each - 7), reserved: [50, 75][ssds - 1] ?? 100 };
  }
  const disk = diskSizeGb || 100;
  return {
    size: disk - 0.015635 * disk - 4.148 - Math.min(100 / 1024, disk / 1000),
    reserved: Math.floor(Math.min(disk / 2, 6 + 0.35 * disk, 100)),
  };
}

function devicesOf(shape: PoolShape): number {
  const { gpuPartitionSize = '', gpuSharingConfig } = requestOf(shape).config?.accelerators?.[0] ?? {};
  const partitions = PARTITIONS[shape.accelerator ?? '']?.[gpuPartitionSize] ?? 1;
  return (shape.chips / shape.nodeCount) * partitions * Number(gpuSharingConfig?.maxSharedClientsPerGpu ?? 1);
}

const driverOf = (shape: PoolShape): string =>
  requestOf(shape).config?.accelerators?.[0]?.gpuDriverInstallationConfig?.gpuDriverVersion ?? 'DEFAULT';

function gkeLabels(shape: PoolShape): Labels {
  const { accelerator, topology, reservation } = shape;
  const isSpot = shape.capacityType === 'spot';
  const isFlex = shape.capacityType === 'flex-start';
  const isGpu = accelerator !== undefined && !topology;
  const { accelerators, reservationAffinity } = requestOf(shape).config ?? {};
  const { gpuPartitionSize, gpuSharingConfig: sharing } = accelerators?.[0] ?? {};
  const [, block, subBlock] = reservationAffinity?.values?.[0]?.split(/\/reservation(?:Sub)?Blocks\//) ?? [];
  const labels = {
    'gke-nodepool': shape.name,
    'gke-os-distribution': 'cos',
    'machine-family': familyOf(shape.machineType),
    'gke-provisioning': isSpot || isFlex ? shape.capacityType : 'standard',
    'gke-flex-start': isFlex && 'true',
    'gke-queued': requestOf(shape).queuedProvisioning?.enabled && 'true',
    'gke-spot': isSpot && 'true',
    'gke-tpu-accelerator': topology && accelerator,
    'gke-tpu-topology': topology,
    'gke-accelerator': isGpu && accelerator,
    'gke-gpu-driver-version': isGpu && driverOf(shape).toLowerCase().replace('installation_', ''),
    'gke-gpu': isGpu && 'true',
    'gke-gpu-partition-size': gpuPartitionSize,
    'gke-gpu-sharing-strategy': sharing?.gpuSharingStrategy?.toLowerCase().replace('_', '-'),
    'gke-max-shared-clients-per-gpu': sharing?.maxSharedClientsPerGpu?.toString(),
    'reservation-blocks': block,
    'reservation-subblocks': subBlock,
    'reservation-name': reservation?.split('/').at(-1),
    'reservation-project': reservation?.split('/')[1],
    'reservation-affinity': reservation && 'specific',
    'placement-policy-name': requestOf(shape).placementPolicy?.policyName,
  };
  return Object.fromEntries(
    Object.entries(labels).flatMap(([key, value]) => (value ? [[`cloud.google.com/${key}`, value]] : [])),
  );
}

function unreserved(total: number, tiers: Tiers): number {
  let rest = total;
  let free = 0;
  for (const [size, share] of tiers) {
    const part = Math.min(rest, size);
    free += part * (1 - share);
    rest -= part;
  }
  return free;
}
