import type { PoolClassSpec } from '../../claims/classes.ts';
import { type Labels, type PodSpec, type Taint, tolerates } from '../../kubernetes.ts';
import { GKE_POOL } from '../../labels.ts';
import type { PlanContext } from '../../plan.ts';
import type { PoolSpec } from '../../pool.ts';
import { roomOn } from './allocatable.ts';
import { flexStartObjection, flexStartOf, selectsFlexStart } from './flex-start.ts';
import { withClassOptions } from './pool-class.ts';
import { hostSize } from './tpus.ts';
import type { PoolDefaults } from '../../settings/settings.ts';
import type { PodGroup } from '../../workloads/workload.ts';
import type { Capacity } from '../../planning/capacity-list.ts';
import { sizeGpuPool, whyUnsold } from '../../planning/gpu-sizing.ts';
import { hardwareChoices } from '../../planning/hardware-choices.ts';
import * as keys from '../../planning/keys.ts';
import { LIMITS } from '../../planning/limits.ts';
import { NETWORKS_FORMAT, parseNetworks } from '../../planning/networks.ts';
import {
  capacitiesFor,
  capacitiesIn,
  offeringsOf,
  usable,
  zonesFor,
  zonesIn,
} from '../../planning/offerings.ts';
import { poolLabels } from '../../planning/pool-labels.ts';
import { gkePoolSpec, type Hardware } from '../../planning/pool-spec.ts';
import { firstOf, quote, refuse } from '../../planning/refusal.ts';
import { requestOf, tpusRequested } from '../../planning/requests.ts';
import { describeRequests, scratchGib } from '../../planning/room.ts';
import { refusePinned, requiresSpot, whyNotExclusive, whyUnschedulable } from '../../planning/scheduling.ts';
import { hostHasRoom, sizeSlice } from '../../planning/tpu-sizing.ts';
import { classObjection, classOf, withClassDefaults } from '../../planning/workload-class.ts';
import type { Wishes } from '../../planning/workload.ts';

export function groupPools(group: PodGroup, context: PlanContext): PoolSpec[] {
  const {
    pod: { spec },
    wishes,
    size,
  } = group;
  refusePinned(spec, [GKE_POOL, keys.HOSTNAME]);

  const poolClass = classOf(group, context.settings);
  const defaults = withWishes(withClassDefaults(context.settings.defaults, poolClass), wishes);
  return firstOf(hardwareChoices(spec, defaults), (chosen) =>
    poolsOf(hardwareFor(spec, size, chosen, defaults), group, context, defaults, poolClass),
  );
}

function poolsOf(
  hardware: Hardware,
  group: PodGroup,
  context: PlanContext,
  defaults: PoolDefaults,
  poolClass: PoolClassSpec,
): PoolSpec[] {
  const {
    pod: { spec },
    wishes,
    exclusiveTopology,
  } = group;
  const labels = poolLabels(group, context);
  const zones = wishes.zones ? zonesIn(wishes.zones, keys.ZONES) : zonesFor(spec, defaults);

  const pools = offeringsOf(hardware.machineType, capacitiesOf(spec, wishes, defaults), zones)
    .map((offering) => withClassOptions(gkePoolSpec(hardware, offering, labels, defaults), poolClass))
    .map((pool) => ({
      ...pool,
      taints: taintsFor(pool, spec),
      ...(pool.offering.capacity === 'flex-start' && { flexStart: flexStartOf(group, context.settings) }),
    }));
  return usable(
    pools,
    (pool) =>
      classObjection(pool, poolClass, group.size) ??
      whyUnschedulable(pool, spec, defaults, 'unmet') ??
      whyNotExclusive(pool, exclusiveTopology) ??
      flexStartObjection(pool, group) ??
      whyUnsold(pool.offering),
  );
}

function taintsFor({ taints }: PoolSpec, spec: PodSpec): Taint[] {
  const forOneJob =
    spec.nodeSelector?.[keys.NAMESPACED_JOB] && tolerates(spec.tolerations, keys.ONE_JOB_TAINT);
  // The spot taint is ours, not GKE's, and a pod that can run on nothing else has asked for spot.
  const untainted = !tolerates(spec.tolerations, keys.SPOT_TAINT) && requiresSpot(spec);
  return [
    ...taints.filter(({ key }) => !untainted || key !== keys.SPOT),
    ...(forOneJob ? [keys.ONE_JOB_TAINT] : []),
  ];
}

function hardwareFor(spec: PodSpec, pods: number, chosen: Labels, defaults: PoolDefaults): Hardware {
  const chips = tpusRequested(spec, defaults.resourceTypes);
  if (requestOf(spec, keys.GPU_RESOURCE) > 0) {
    if (chips === 0) return sizeGpuPool(spec, pods, chosen, defaults);
    refuse(
      'NoMachineFits',
      `the pod requests both ${keys.TPU_RESOURCE} and ${keys.GPU_RESOURCE}; a machine has one kind`,
    );
  }
  const {
    [keys.TPU_ACCELERATOR]: type,
    [keys.TPU_TOPOLOGY]: topology,
    [keys.PLACEMENT_POLICY]: policy,
  } = chosen;
  const slice = sizeSlice(
    { type, topology, chips, policy },
    {
      type: keys.TPU_ACCELERATOR,
      topology: keys.TPU_TOPOLOGY,
      chips: `the pod's ${keys.TPU_RESOURCE} request`,
    },
  );
  if (!hostHasRoom(slice.machineType, spec, defaults.disk)) {
    const { cpus, memoryGib } = roomOn(hostSize(slice.machineType));
    refuse(
      'NoMachineFits',
      `a ${slice.machineType} host has no room for ${describeRequests(spec)}; ` +
        `beside GKE's own pods it has cpu ${Math.floor(cpus)} and memory ${Math.floor(memoryGib)}Gi`,
    );
  }
  // A pod on one host has that slice to itself, and one pool can hold many such slices.
  const nodeCount = slice.nodeCount > 1 ? slice.nodeCount : pods;
  if (slice.nodeCount === 1 && pods > LIMITS.nodes)
    refuse(
      'TooManyNodes',
      `parallelism ${pods} needs as many nodes, and a pool holds at most ${LIMITS.nodes}`,
    );
  return { ...slice, nodeCount, scratchGib: scratchGib(spec) };
}

function capacitiesOf(spec: PodSpec, { capacity }: Wishes, defaults: PoolDefaults): Capacity[] {
  if (defaults.forceOnDemand && selectsFlexStart(spec))
    refuse(
      'UnsupportedProvisioning',
      'the pod selects flex-start, and GCP_FORCE_ON_DEMAND allows only on-demand',
    );
  if (defaults.forceOnDemand) return [{ capacity: 'on-demand' }];
  return capacity ? capacitiesIn(capacity, keys.CAPACITY) : capacitiesFor(spec, defaults);
}

/** The operator's defaults, with the pod's own networks and service account in their place. */
function withWishes(defaults: PoolDefaults, { networks, serviceAccount }: Wishes): PoolDefaults {
  const allowed = defaults.allowedServiceAccounts;
  if (
    serviceAccount &&
    ![...allowed, defaults.serviceAccount].some((each) => each === '*' || each === serviceAccount)
  ) {
    refuse(
      'ServiceAccountNotAllowed',
      `${keys.SERVICE_ACCOUNT} is ${quote(serviceAccount)}; ALLOWED_NODE_SERVICE_ACCOUNTS allows ${allowed.join(', ') || 'none'}`,
    );
  }
  return {
    ...defaults,
    serviceAccount: serviceAccount ?? defaults.serviceAccount,
    networks: networks
      ? (parseNetworks(networks) ??
        refuse('InvalidNetworks', `${keys.NETWORKS} is ${quote(networks)}; it takes ${NETWORKS_FORMAT}`))
      : defaults.networks,
  };
}
