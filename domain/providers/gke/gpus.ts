import type { Accelerator, CapacityType, PoolShape } from '../../pool.ts';

export interface GpuMachine {
  /** The value of the `cloud.google.com/gke-accelerator` label. */
  type: string;
  machineType: string;
  gpus: number;
  cpus: number;
  memoryGib: number;
  soldAs: CapacityType[];
  /** Too lean to feed a GPU, or with only part of one, so used only when a workload names it. */
  byNameOnly?: boolean;
}

const ANY: CapacityType[] = ['reserved', 'spot', 'flex-start', 'on-demand'];
const SHORT_TERM_ONLY: CapacityType[] = ['spot', 'flex-start'];
const NO_ON_DEMAND: CapacityType[] = ['reserved', 'spot', 'flex-start'];
const RESERVED_ONLY: CapacityType[] = ['reserved'];

type Row = [machineType: string, gpus: number, cpus: number, memoryGib: number, soldAs?: CapacityType[]];

/** Machines that come with their GPUs. */
const BUILT_IN: Record<string, Row[]> = {
  'nvidia-l4': [
    ['g2-standard-4', 1, 4, 16],
    ['g2-standard-8', 1, 8, 32],
    ['g2-standard-12', 1, 12, 48],
    ['g2-standard-16', 1, 16, 64],
    ['g2-standard-32', 1, 32, 128],
    ['g2-standard-24', 2, 24, 96],
    ['g2-standard-48', 4, 48, 192],
    ['g2-standard-96', 8, 96, 384],
  ],
  'nvidia-tesla-a100': [
    ['a2-highgpu-1g', 1, 12, 85],
    ['a2-highgpu-2g', 2, 24, 170],
    ['a2-highgpu-4g', 4, 48, 340],
    ['a2-highgpu-8g', 8, 96, 680],
    ['a2-megagpu-16g', 16, 96, 1360],
  ],
  'nvidia-a100-80gb': [
    ['a2-ultragpu-1g', 1, 12, 170],
    ['a2-ultragpu-2g', 2, 24, 340],
    ['a2-ultragpu-4g', 4, 48, 680],
    ['a2-ultragpu-8g', 8, 96, 1360],
  ],
  'nvidia-h100-80gb': [
    ['a3-highgpu-1g', 1, 26, 234, SHORT_TERM_ONLY],
    ['a3-highgpu-2g', 2, 52, 468, SHORT_TERM_ONLY],
    ['a3-highgpu-4g', 4, 104, 936, SHORT_TERM_ONLY],
    ['a3-highgpu-8g', 8, 208, 1872],
  ],
  'nvidia-h100-mega-80gb': [['a3-megagpu-8g', 8, 208, 1872]],
  'nvidia-h200-141gb': [['a3-ultragpu-8g', 8, 224, 2952, NO_ON_DEMAND]],
  'nvidia-b200': [['a4-highgpu-8g', 8, 224, 3968, NO_ON_DEMAND]],
  'nvidia-gb200': [['a4x-highgpu-4g', 4, 140, 884, RESERVED_ONLY]],
  'nvidia-gb300': [['a4x-maxgpu-4g-metal', 4, 144, 960, RESERVED_ONLY]],
  'nvidia-rtx-pro-6000': [
    ['g4-standard-6', 1, 6, 22],
    ['g4-standard-12', 1, 12, 45],
    ['g4-standard-24', 1, 24, 90],
    ['g4-standard-48', 1, 48, 180],
    ['g4-standard-96', 2, 96, 360],
    ['g4-standard-192', 4, 192, 720],
    ['g4-standard-384', 8, 384, 1440],
  ],
};

const PART_OF_A_GPU = /^g4-standard-(6|12|24)$/;

/** A4X machines are Arm, and come in racks whose GPUs form one NVLink domain. */
export const RACK = { topology: '1x72', nodes: 18 };
export const isA4x = (machineType: string): boolean => machineType.startsWith('a4x-');

const builtIn: GpuMachine[] = Object.entries(BUILT_IN).flatMap(([type, rows]) =>
  rows.map(([machineType, gpus, cpus, memoryGib, soldAs = ANY]) => ({
    type,
    machineType,
    gpus,
    cpus,
    memoryGib,
    soldAs,
    byNameOnly: PART_OF_A_GPU.test(machineType),
  })),
);

const N1_GIB_PER_CPU = { standard: 3.75, highmem: 6.5, highcpu: 0.9 };

/** The GPUs that attach to any N1 machine with few enough vCPUs. */
const ATTACHABLE: [type: string, gpus: number, mostCpus: number][] = [
  ['nvidia-tesla-t4', 1, 48],
  ['nvidia-tesla-t4', 2, 48],
  ['nvidia-tesla-t4', 4, 96],
  ['nvidia-tesla-v100', 1, 12],
  ['nvidia-tesla-v100', 2, 24],
  ['nvidia-tesla-v100', 4, 48],
  ['nvidia-tesla-v100', 8, 96],
];

const attached: GpuMachine[] = ATTACHABLE.flatMap(([type, gpus, mostCpus]) =>
  [1, 2, 4, 8, 16, 32, 64, 96].flatMap((cpus) =>
    Object.entries(N1_GIB_PER_CPU)
      .filter(([family]) => (cpus > 1 || family === 'standard') && cpus <= mostCpus)
      .map(([family, gibPerCpu]) => ({
        type,
        machineType: `n1-${family}-${cpus}`,
        gpus,
        cpus,
        memoryGib: cpus * gibPerCpu,
        soldAs: ANY,
        byNameOnly: cpus === 1 || family === 'highcpu',
      })),
  ),
);

/** Within each GPU type, smallest first: by GPUs, then vCPUs, then memory. */
export const GPU_MACHINES = [...builtIn, ...attached];

export const GPU_TYPES = [...new Set(GPU_MACHINES.map(({ type }) => type))];

export const gpusOf = ({ type, gpus, machineType }: GpuMachine): Accelerator => ({
  kind: 'gpu',
  type,
  perNode: gpus,
  ...(isA4x(machineType) && { topology: RACK.topology }),
});

/** The workload policy of a machine type that GKE makes only with one. */
export const requiredPlacement = (machineType: string): PoolShape['placement'] =>
  isA4x(machineType) ? { type: 'policy', name: `poolwright-${RACK.topology}` } : undefined;

const A100_80GB = { '1g.10gb': 7, '2g.20gb': 3, '3g.40gb': 2, '7g.80gb': 1 };
const H100 = { ...A100_80GB, '1g.20gb': 4 };

const PARTITIONS = new Map<string, Record<string, number>>([
  ['nvidia-tesla-a100', { '1g.5gb': 7, '2g.10gb': 3, '3g.20gb': 2, '7g.40gb': 1 }],
  ['nvidia-a100-80gb', A100_80GB],
  ['nvidia-h100-80gb', H100],
  ['nvidia-h100-mega-80gb', H100],
  ['nvidia-h200-141gb', { '1g.18gb': 7, '1g.35gb': 4, '2g.35gb': 3, '3g.71gb': 2, '7g.141gb': 1 }],
  ['nvidia-b200', { '1g.23gb': 7, '1g.45gb': 4, '2g.45gb': 3, '3g.90gb': 2, '7g.180gb': 1 }],
  ['nvidia-gb200', { '1g.23gb': 7, '1g.47gb': 4, '2g.47gb': 3, '3g.93gb': 2, '7g.186gb': 1 }],
  ['nvidia-rtx-pro-6000', { '1g.24gb': 4, '2g.48gb': 2, '4g.96gb': 1 }],
]);

/** How many partitions of each size one GPU makes. */
export const partitionsOf = (type: string): Map<string, number> =>
  new Map(Object.entries(PARTITIONS.get(type) ?? {}));

/** The GPUs that a machine type comes with. An N1 has none until some are attached. */
export function gpuOfMachine(machineType: string): Accelerator | undefined {
  const machine = builtIn.find((candidate) => candidate.machineType === machineType);
  return machine && gpusOf(machine);
}
