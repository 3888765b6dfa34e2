// What GKE refuses in a create request.
import { familyOf, type Supply } from '../capacity.ts';
import { isKubernetesLabel, isLegalLabel } from '../labels.ts';
import type { CloudOptions, FailureKind, PoolShape } from '../types.ts';
import { bootDisksOf, chipsIn, COMPACT_NODE_LIMITS, N1_CPU_LIMITS, PARTITIONS, type Tpu } from './catalog.ts';
import { PROJECT, REGION, ZONES } from './cluster.ts';
import { invalid } from './errors.ts';
import { checkNodeOptions } from './node-options.ts';
import { EFFECTS, isSlice, machineTypeOf, RESERVATION_KEY, shapeOf, zonesOf } from './node-pool.ts';
import type { NodeConfig, NodePool } from './node-pool.ts';

const POOL_NAME = /^[a-z]([-a-z0-9]{0,38}[a-z0-9])?$/;
const MAX_LABEL_CHARACTERS = 1024;
const MAX_RESOURCE_LABELS = 64;
const MANAGED_LABEL =
  /^cloud\.google\.com\/(gke-(nodepool|provisioning|spot|preemptible|flex-start|queued|tpu-accelerator|tpu-topology|accelerator|accelerator-count|gpu|gpu-(driver-version|partition-size|sharing-strategy)|max-shared-clients-per-gpu|os-distribution)|machine-family)$/;
const DRIVER_SCOPE = /^https:\/\/www\.googleapis\.com\/auth\/(cloud-platform|devstorage\.\w+)$/;

function demand(holds: unknown, message: string): asserts holds {
  if (!holds) throw invalid(message);
}

/** Throws a Refusal, or gives the pool's shape and the flaw, if any, that will fail its operation. */
export function admit(
  nodePool: NodePool,
  inventory: Supply,
  releaseChannel: CloudOptions['releaseChannel'],
): { shape: PoolShape; flaw?: FailureKind } {
  const { name = '', config = {}, placementPolicy: { policyName, type } = {}, management } = nodePool;
  demand(
    POOL_NAME.test(name),
    `Invalid value for field "node_pool.name": "${name}". Must match ${POOL_NAME.source}.`,
  );
  demand(
    // xpk makes flex-start pools without auto-repair in clusters on the rapid channel.
    !releaseChannel || !management || (management.autoUpgrade && (management.autoRepair || config.flexStart)),
    `Auto_upgrade and auto_repair cannot be false when release_channel ${releaseChannel ?? ''} is set.`,
  );

  const policyTopology = policyName ? inventory.policyTopology(policyName) : undefined;
  demand(
    !policyName || policyTopology,
    `Resource policy 'projects/${PROJECT}/regions/${REGION}/resourcePolicies/${policyName ?? ''}' was not found.`,
  );

  const shape = shapeOf(nodePool, policyTopology);
  const { tpu } = machineTypeOf(shape.machineType);
  checkSize(nodePool, shape);
  checkLabels(config);
  checkCapacityType(config, shape);
  checkFlexStart(nodePool, shape);
  checkDisk(config, shape);
  checkGpus(config, shape);
  checkNodeOptions(shape);
  demand(
    familyOf(shape.machineType) !== 'a4x' ||
      (policyTopology === '1x72' && shape.nodeCount <= 18 && !config.spot),
    `${shape.machineType} needs a reservation and a workload policy of topology 1x72, which holds 18 nodes.`,
  );
  if (tpu) checkSlice(nodePool, shape, tpu, policyTopology);
  else
    demand(!nodePool.placementPolicy?.tpuTopology, `TPU topology is not supported by ${shape.machineType}.`);

  const lacksPolicy = tpu?.accelerator === 'tpu7x' && isSlice(shape) && (type === 'COMPACT' || !policyName);
  return { shape, flaw: lacksPolicy ? 'needsWorkloadPolicy' : undefined };
}

function checkSize(nodePool: NodePool, { machineType, topology }: PoolShape): void {
  const { initialNodeCount = 0, maxPodsConstraint, placementPolicy } = nodePool;
  for (const zone of zonesOf(nodePool)) {
    demand(
      ZONES.some((known) => known === zone),
      `Specified location "${zone}" is not a valid zone in the cluster's region "${REGION}".`,
    );
  }
  const compactLimit =
    placementPolicy?.type === 'COMPACT' ? COMPACT_NODE_LIMITS[familyOf(machineType)] : undefined;
  const limit = compactLimit ?? (topology ? 2000 : 1000);
  demand(
    initialNodeCount >= 0 && initialNodeCount <= limit,
    `Node_pool.initial_node_count must be between 0 and ${limit}.`,
  );
  const maxPods = Number(maxPodsConstraint?.maxPodsPerNode ?? 110);
  demand(maxPods >= 8 && maxPods <= 256, 'Maximum pods per node must be between 8 and 256.');
}

function checkLabels({ labels = {}, taints = [], resourceLabels = {} }: NodeConfig): void {
  for (const [key, value] of Object.entries(labels)) {
    demand(isLegalLabel(key, value), `Invalid node label "${key}=${value}".`);
    demand(!isKubernetesLabel(key), `Applying kubernetes label is not allowed: ${key}.`);
    demand(
      !MANAGED_LABEL.test(key),
      `Node labels with key "${key}" are managed by GKE and must not be manually specified.`,
    );
  }
  demand(
    Object.entries(labels).flat().join('').length <= MAX_LABEL_CHARACTERS,
    `The total size of node labels must not exceed ${MAX_LABEL_CHARACTERS} characters.`,
  );

  for (const { key = '', value, effect = '' } of taints) {
    demand(
      isLegalLabel(key, value) && effect in EFFECTS,
      `Invalid node taint "${key}=${value ?? ''}:${effect}".`,
    );
  }
  const distinct = new Set(taints.map(({ key, effect }) => [key, effect].join(':')));
  demand(distinct.size === taints.length, 'Node taints must be unique by key and effect.');

  const billing = Object.entries(resourceLabels);
  demand(
    billing.length <= MAX_RESOURCE_LABELS,
    `At most ${MAX_RESOURCE_LABELS} resource labels are allowed.`,
  );
  for (const [key, value] of billing) {
    demand(
      /^[a-z][-a-z0-9_]{0,62}$/.test(key) && /^[-a-z0-9_]{0,63}$/.test(value),
      `Invalid resource label "${key}=${value}".`,
    );
  }
}

function checkCapacityType(config: NodeConfig, { machineType, capacityType }: PoolShape): void {
  const { consumeReservationType: consumes = 'UNSPECIFIED', key, values } = config.reservationAffinity ?? {};
  demand(
    !config.spot || ['UNSPECIFIED', 'NO_RESERVATION'].includes(consumes),
    'Spot VMs cannot consume reservations: reservation affinity must be NO_RESERVATION.',
  );
  demand(
    consumes !== 'SPECIFIC_RESERVATION' || (key === RESERVATION_KEY && values?.length === 1),
    `A specific reservation needs the key "${RESERVATION_KEY}" and one value.`,
  );
  demand(
    capacityType !== 'on-demand' || !machineTypeOf(machineType).notOnDemand,
    `Machine type ${machineType} is not supported with the standard provisioning model.`,
  );
}

function checkFlexStart(nodePool: NodePool, shape: PoolShape): void {
  const { config = {}, autoscaling, management, initialNodeCount, queuedProvisioning } = nodePool;
  if (!config.flexStart) return;
  demand(!initialNodeCount, 'Flex start node pools must be created with 0 nodes.');
  demand(
    autoscaling?.enabled && autoscaling.locationPolicy === 'ANY' && shape.nodeCount > 0,
    'Flex start node pools require autoscaling, with the location policy ANY.',
  );
  demand(!config.spot, 'Flex start cannot be combined with Spot VMs.');
  demand(
    config.reservationAffinity?.consumeReservationType === 'NO_RESERVATION',
    'Flex start node pools do not support reservations: reservation affinity must be NO_RESERVATION.',
  );
  demand(management && !management.autoRepair, 'Flex start node pools do not support auto-repair.');
  const run = parseFloat(config.maxRunDuration ?? '604800s');
  demand(run >= 30 && run <= 604_800, 'Max run duration must be between 30 seconds and 7 days.');
  demand(!/^ct[34]/.test(shape.machineType), `Flex start is not supported by ${shape.machineType}.`);
  demand(
    !queuedProvisioning?.enabled || !shape.topology || isSlice(shape),
    'Queued provisioning does not support single-host TPU slices.',
  );
}

function checkDisk(
  { diskType, diskSizeGb, imageType }: NodeConfig,
  { machineType, topology }: PoolShape,
): void {
  demand(
    !diskType || bootDisksOf(machineType).includes(diskType),
    `Disk type ${diskType ?? ''} cannot be used by machine type ${machineType}.`,
  );
  demand(!diskSizeGb || diskSizeGb >= 10, 'Node_pool.config.disk_size_gb must be at least 10.');
  demand(!topology || !/ubuntu/i.test(imageType ?? ''), 'TPU nodes do not support Ubuntu images.');
}

function checkGpus({ accelerators = [], oauthScopes = [] }: NodeConfig, { machineType }: PoolShape): void {
  const { gpu, cpus } = machineTypeOf(machineType);
  demand(accelerators.length <= 1, 'A node pool takes one type of accelerator.');
  for (const {
    acceleratorType: type = '',
    acceleratorCount,
    gpuDriverInstallationConfig: driver,
    gpuPartitionSize: partition,
    gpuSharingConfig: sharing,
  } of accelerators) {
    const count = Number(acceleratorCount ?? 0);
    const fits = gpu
      ? gpu.type === type && gpu.count === count
      : familyOf(machineType) === 'n1' && cpus <= (N1_CPU_LIMITS[type]?.[count] ?? 0);
    demand(
      fits,
      `Accelerator type "${type}" with count ${count} is not compatible with machine type ${machineType}.`,
    );
    demand(!partition || PARTITIONS[type]?.[partition], `Invalid GPU partition size for ${type}.`);
    const clients = Number(sharing?.maxSharedClientsPerGpu ?? 0);
    demand(
      !sharing || (clients >= 2 && clients <= 48),
      'Max shared clients per GPU must be between 2 and 48.',
    );
    // GKE would make the pool and leave its Nodes without GPUs. A refusal shows the mistake sooner.
    demand(
      driver?.gpuDriverVersion === 'INSTALLATION_DISABLED' ||
        oauthScopes.some((scope) => DRIVER_SCOPE.test(scope)),
      'Nodes cannot download gpu_driver_versions.bin without the devstorage.read_only scope.',
    );
  }
}

function checkSlice(
  nodePool: NodePool,
  shape: PoolShape,
  tpu: Tpu,
  policyTopology: string | undefined,
): void {
  const { machineType, nodeCount, topology } = shape;
  const { type, tpuTopology, policyName } = nodePool.placementPolicy ?? {};
  demand(topology, `Machine type ${machineType} needs a TPU topology.`);
  if (!isSlice(shape)) {
    demand(
      type !== 'COMPACT' && !tpuTopology && !policyName,
      "Placement policy can't be specified with single-host TPU slices.",
    );
    return;
  }
  demand(tpu.joins(topology), `TPU topology ${topology} is not valid for machine type ${machineType}.`);
  demand(type === 'COMPACT' || policyName, 'A TPU topology needs a COMPACT placement policy.');
  demand(
    (policyTopology ?? topology) === topology,
    `TPU topology ${topology} does not match the workload policy.`,
  );
  demand(zonesOf(nodePool).length === 1, 'A multi-host TPU slice must be in exactly one zone.');
  const size = nodePool.autoscaling?.enabled ? (nodePool.autoscaling.maxNodeCount ?? 0) : nodeCount;
  demand(
    size === chipsIn(topology) / tpu.chips && [0, size].includes(nodeCount),
    `${nodeCount} is not a valid size of TPU pod slice with topology ${topology}.`,
  );
}
