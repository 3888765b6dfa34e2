import type { Labels } from '../../kubernetes.ts';
import { describeMachines, machinesWith, whyUnsold } from '../../planning/gpu-sizing.ts';
import type { ManualInput } from '../../planning/manual-input.ts';
import { capacitiesIn, defaultCapacities, offeringsOf, usable, zonesIn } from '../../planning/offerings.ts';
import { gkePoolSpec, type Hardware } from '../../planning/pool-spec.ts';
import { wrong } from '../../planning/refusal.ts';
import { sizeSlice } from '../../planning/tpu-sizing.ts';
import type { PoolSpec } from '../../pool.ts';
import type { PoolDefaults } from '../../settings/settings.ts';
import { GPU_TYPES, gpuOfMachine, gpusOf, isA4x, RACK, requiredPlacement } from './gpus.ts';
import { TPU_TYPES, tpuOfMachine } from './tpus.ts';

export function manualPools(input: ManualInput, labels: Labels, defaults: PoolDefaults): PoolSpec[] {
  const hardware = gkeHardware(input);
  const zones = input.zones === undefined ? defaults.zones : zonesIn(input.zones, 'zones');
  const listed =
    input.capacity === undefined ? defaultCapacities(defaults) : capacitiesIn(input.capacity, 'capacity');
  const offerings = offeringsOf(
    hardware.machineType,
    defaults.forceOnDemand ? [{ capacity: 'on-demand' }] : listed,
    zones,
  );
  const pools = offerings.map((offering) => gkePoolSpec(hardware, offering, labels, defaults));
  return usable(pools, ({ offering }) =>
    offering.capacity === 'flex-start'
      ? 'GKE fills such a pool only for pods that wait for it'
      : whyUnsold(offering),
  );
}

function gkeHardware(input: ManualInput): Hardware {
  const { machineType = '', accelerator = (tpuOfMachine(machineType) ?? gpuOfMachine(machineType))?.type } =
    input;
  if (accelerator && TPU_TYPES.includes(accelerator)) return slice(accelerator, input);
  if (accelerator && GPU_TYPES.includes(accelerator)) return gpuPool(accelerator, input);
  if (machineType && accelerator === undefined) {
    wrong('machineType', machineType, 'it comes with no TPUs or GPUs, so name an accelerator');
  }
  return wrong('accelerator', accelerator, `valid values: ${[...TPU_TYPES, ...GPU_TYPES].join(', ')}`);
}

function slice(type: string, { topology, chipsPerNode, machineType, nodes }: ManualInput): Hardware {
  const hardware = sizeSlice(
    { type, topology, chips: chipsPerNode ?? tpuOfMachine(machineType ?? '')?.perNode },
    {
      type: 'accelerator',
      topology: 'topology',
      chips: chipsPerNode ? 'chipsPerNode' : "machineType's chip count",
    },
  );
  const follows = `this slice is ${hardware.nodeCount} x ${hardware.machineType}`;
  if (machineType !== undefined && machineType !== hardware.machineType)
    wrong('machineType', machineType, follows);
  if (nodes !== undefined && nodes !== hardware.nodeCount) wrong('nodes', nodes, follows);
  return hardware;
}

function gpuPool(type: string, { topology, chipsPerNode, machineType, nodes = 1 }: ManualInput): Hardware {
  if (topology !== undefined) wrong('topology', topology, 'only TPU slices have one');
  const sold = machinesWith(type, 'accelerator');
  const rule = `GKE sells ${type} as ${describeMachines(sold)}`;
  const named = sold.filter((each) =>
    machineType === undefined ? !each.byNameOnly : each.machineType === machineType,
  );
  if (named.length === 0) wrong('machineType', machineType, rule);
  const machine =
    named.find(({ gpus }) => gpus === (chipsPerNode ?? gpus)) ?? wrong('chipsPerNode', chipsPerNode, rule);
  if (isA4x(machine.machineType) && nodes > RACK.nodes)
    wrong('nodes', nodes, `a pool of ${type} holds at most ${RACK.nodes}`);
  const { machineType: chosen } = machine;
  return {
    machineType: chosen,
    nodeCount: nodes,
    accelerator: gpusOf(machine),
    placement: requiredPlacement(chosen),
  };
}
