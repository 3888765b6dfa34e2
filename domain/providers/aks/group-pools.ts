import type { PoolClassSpec } from '../../claims/classes.ts';
import type { Labels, PodSpec } from '../../kubernetes.ts';
import { CAPACITY_TYPE } from '../../labels.ts';
import type { PlanContext } from '../../plan.ts';
import * as keys from '../../planning/keys.ts';
import { LIMITS } from '../../planning/limits.ts';
import { usable } from '../../planning/offerings.ts';
import { poolLabels } from '../../planning/pool-labels.ts';
import { firstOf, refuse } from '../../planning/refusal.ts';
import { tpusRequested } from '../../planning/requests.ts';
import { admitsLabel, requirementsOf } from '../../planning/requirements.ts';
import { scratchGib } from '../../planning/room.ts';
import { refusePinned } from '../../planning/scheduling.ts';
import { classOf } from '../../planning/workload-class.ts';
import type { Offering, PoolSpec } from '../../pool.ts';
import type { PoolDefaults } from '../../settings/settings.ts';
import type { PodGroup } from '../../workloads/workload.ts';
import { diskGbFor, LARGEST_DISK_GB } from './allocatable.ts';
import { GPU_TAINT, OS_SKU } from './keys.ts';
import type { VmSize } from './machines.ts';
import { describingLabels } from './node-labels.ts';
import { capacitiesFor, zoneProblem, zonesFor } from './offerings.ts';
import { whyNotExclusive, whyUnschedulable } from './scheduling.ts';
import { sizingsFor } from './sizing.ts';

/** By capacity type, then VM size, then zone. */
export function groupPools(group: PodGroup, context: PlanContext): PoolSpec[] {
  const { pod, wishes, size: pods, exclusiveTopology } = group;
  const { spec } = pod;
  const { settings } = context;
  refuseUnsupported(group, settings.defaults);

  const poolClass = classOf(group, settings);
  const labels = poolLabels(group, context);
  const capacities = capacitiesFor(spec, wishes, poolClass, settings.defaults);
  const zones = zonesFor(spec, wishes, poolClass, settings);
  const mostSizes = Math.floor(LIMITS.offerings / (capacities.length * zones.length));
  if (mostSizes === 0) {
    refuse(
      'TooManyOfferings',
      `${capacities.length} capacity types in ${zones.length} zones are more than ${LIMITS.offerings} offerings; list fewer`,
    );
  }

  return firstOf(sizingsFor(spec, settings.defaults), ({ sizes, podsPerNode }) => {
    const nodeCount = Math.ceil(pods / podsPerNode);
    if (nodeCount > LIMITS.nodes) {
      refuse(
        'TooManyNodes',
        `parallelism ${pods} needs ${nodeCount} nodes, and a pool holds at most ${LIMITS.nodes}`,
      );
    }
    const common = {
      nodeCount,
      taints: [GPU_TAINT],
      ...optionsOf(spec, Math.min(pods, podsPerNode), poolClass),
    };
    const pools = capacities.flatMap((capacity) =>
      sizes.slice(0, mostSizes).flatMap((size) =>
        zones.map((zone): PoolSpec => {
          const offering = { ...capacity, machineType: size.name, ...(zone && { zone }) };
          const selected = selectedLabels(spec, size, offering);
          return { offering, accelerator: size.accelerator, labels: { ...labels, ...selected }, ...common };
        }),
      ),
    );
    return usable(
      pools,
      (pool) =>
        (pool.offering.zone && zoneProblem(pool.offering.zone, settings)) ??
        classObjection(pool, poolClass) ??
        whyUnschedulable(pool, spec, settings, 'unmet') ??
        whyNotExclusive(pool, exclusiveTopology),
    );
  });
}

function refuseUnsupported({ pod: { spec }, wishes }: PodGroup, { resourceTypes }: PoolDefaults): void {
  refusePinned(spec, [keys.HOSTNAME]);
  if (tpusRequested(spec, resourceTypes) > 0)
    refuse(
      'NoMachineFits',
      `the pod requests another accelerator than ${keys.GPU_RESOURCE}, which no VM size has`,
    );
  if (wishes.networks) refuse('InvalidNetworks', `${keys.NETWORKS} has no meaning on AKS`);
  if (wishes.serviceAccount)
    refuse('ServiceAccountNotAllowed', `${keys.SERVICE_ACCOUNT} has no meaning on AKS`);
}

/** The operating system that the pod allows, a disk with room for `pods` of it, and what its class sets. */
function optionsOf(spec: PodSpec, pods: number, poolClass: PoolClassSpec): Partial<PoolSpec> {
  const { disk, tags, maxPodsPerNode, subnetId, podSubnetId } = poolClass;
  const sizeGb = diskGbFor(scratchGib(spec) * pods, disk?.sizeGb);
  const needsAzureLinux = !admitsLabel(spec, OS_SKU, 'Ubuntu') && admitsLabel(spec, OS_SKU, 'AzureLinux');
  return {
    osSku: needsAzureLinux ? 'AzureLinux' : 'Ubuntu',
    disk: { ...disk, ...(sizeGb && { sizeGb }) },
    ...(tags && { tags }),
    ...(maxPodsPerNode && { maxPodsPerNode }),
    ...(subnetId && { subnetId }),
    ...(podSubnetId && { podSubnetId }),
  };
}

/** The labels that the pod reads and AKS does not set, with the pool's true values. */
function selectedLabels(spec: PodSpec, size: VmSize, { capacity }: Offering): Labels {
  const read = new Set(requirementsOf(spec).map(({ key }) => key));
  const known: [string, string][] = [...describingLabels(size), [CAPACITY_TYPE, capacity]];
  return Object.fromEntries(known.filter(([key]) => read.has(key)));
}

function classObjection(
  { offering: { zone = '' } }: PoolSpec,
  { zones, disk }: PoolClassSpec,
): string | undefined {
  if (zones?.includes(zone) === false) return `the class's spec.zones are ${zones.join(', ')}`;
  return disk?.sizeGb && disk.sizeGb > LARGEST_DISK_GB
    ? `the class's spec.disk.sizeGb is ${disk.sizeGb}, and AKS allows ${LARGEST_DISK_GB}`
    : undefined;
}
