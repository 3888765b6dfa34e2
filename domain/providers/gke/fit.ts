import { isQueued } from './flex-start.ts';
import { GPU_MACHINES, partitionsOf } from './gpus.ts';
import { tpuSlices } from './tpus.ts';
import type { PodSpec } from '../../kubernetes.ts';
import { GKE_POOL } from '../../labels.ts';
import { type CloudPool, describeShape } from '../../pool.ts';
import type { PoolDefaults, Settings } from '../../settings/settings.ts';
import type { PodGroup } from '../../workloads/workload.ts';
import { sharesOf } from '../../planning/gpu-options.ts';
import { podsPerNode } from '../../planning/gpu-sizing.ts';
import {
  FLEX_START,
  GPU_RESOURCE,
  NETWORKS,
  QUEUED,
  SERVICE_ACCOUNT,
  TPU_TOPOLOGY,
} from '../../planning/keys.ts';
import { wishesWithinLimits } from '../../planning/limits.ts';
import { parseNetworks } from '../../planning/networks.ts';
import { ZONE_KEYS } from '../../planning/node-labels.ts';
import { quote } from '../../planning/refusal.ts';
import { requestOf, tpusRequested } from '../../planning/requests.ts';
import { describeRequests } from '../../planning/room.ts';
import { CAPACITY_KEYS, whyUnschedulable } from '../../planning/scheduling.ts';
import { hostHasRoom } from '../../planning/tpu-sizing.ts';
import { wishMisfit } from '../../planning/wish-fit.ts';
import { isZone } from '../../settings/locations.ts';
import type { Wishes } from '../../planning/workload.ts';

export function misfit(
  pool: CloudPool,
  { pod, size, wishes }: PodGroup,
  { defaults }: Settings,
): string | undefined {
  const named = { ...pool, labels: { ...pool.labels, [GKE_POOL]: pool.name } };
  const readable = wishesWithinLimits(wishes);
  return (
    whyUnschedulable(named, pod.spec, defaults, 'met') ??
    (pool.flexStart?.queued && !isQueued(pod.spec) ? 'its Nodes come only through a request' : undefined) ??
    tpuMisfit(pool, pod.spec, defaults) ??
    gpuMisfit(pool, pod.spec, size) ??
    wishMisfit(pool, pod.spec, readable, defaults, {
      zone: ZONE_KEYS,
      capacity: [...CAPACITY_KEYS, FLEX_START, QUEUED],
      isZone,
    }) ??
    accessMisfit(pool, readable)
  );
}

function tpuMisfit(
  { accelerator, nodeCount, offering, disk }: CloudPool,
  spec: PodSpec,
  defaults: PoolDefaults,
): string | undefined {
  const chips = tpusRequested(spec, defaults.resourceTypes);
  if (chips === 0) return undefined;
  if (accelerator?.kind !== 'tpu') return 'the pod requests TPUs, and the pool has none';
  const { type, topology = spec.nodeSelector?.[TPU_TOPOLOGY] ?? '', perNode } = accelerator;
  if (perNode !== chips)
    return `the pod requests ${chips} TPU chips, and the pool's hosts have ${perNode} each`;
  if (!hostHasRoom(offering.machineType, spec, disk, true))
    return `the pool's hosts have no room for ${describeRequests(spec)}`;

  // Spare hosts do no harm, and tpu-provisioner gives some shapes one too many.
  const hosts = tpuSlices(type, topology).find((slice) => slice.chips === chips)?.hosts ?? 1;
  return nodeCount < hosts
    ? `a ${topology} slice takes ${hosts} hosts, and the pool has ${nodeCount}`
    : undefined;
}

function gpuMisfit(pool: CloudPool, spec: PodSpec, pods: number): string | undefined {
  const gpus = requestOf(spec, GPU_RESOURCE);
  const { accelerator, offering, nodeCount, disk } = pool;
  if (gpus === 0) return undefined;
  if (accelerator?.kind !== 'gpu') return 'the pod requests GPUs, and the pool has none';

  const machine = GPU_MACHINES.find(
    (each) =>
      each.machineType === offering.machineType &&
      each.type === accelerator.type &&
      each.gpus === accelerator.perNode,
  );
  // A partition that we do not know may be any fraction of a GPU.
  if (accelerator.partition && !partitionsOf(accelerator.type).has(accelerator.partition)) return undefined;
  const perNode = machine
    ? podsPerNode(machine, spec, { options: accelerator, disk, existing: true })
    : Math.floor((accelerator.perNode * sharesOf(accelerator.type, accelerator)) / gpus);
  const room = nodeCount * perNode;
  return room < pods
    ? `the Job runs ${pods} pods at once, and ${describeShape(pool)} has room for ${room}`
    : undefined;
}

function accessMisfit(pool: CloudPool, { serviceAccount, networks = '' }: Wishes): string | undefined {
  if (serviceAccount && serviceAccount !== (pool.serviceAccount ?? 'default')) {
    return `${SERVICE_ACCOUNT} is ${quote(serviceAccount)}, and the pool runs as ${pool.serviceAccount ?? 'the default account'}`;
  }
  // The cloud may read a name back as a full resource path.
  const same = (a: string, b: string): boolean => a.split('/').at(-1) === b.split('/').at(-1);
  const missing = parseNetworks(networks)?.find(
    ({ network, subnetwork }) =>
      !pool.networks?.some((has) => same(has.network, network) && same(has.subnetwork, subnetwork)),
  );
  return missing && `${NETWORKS} lists ${missing.network}:${missing.subnetwork}, which the pool is not on`;
}
