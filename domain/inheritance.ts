// What only Temporal holds, as a run reads it from the history of the run that it replaces.
import type { CoolDown } from './capacity/cool-downs.ts';
import type { Edit } from './controls/edits.ts';

export interface PoolInheritance {
  /** For a pool started by hand: what was typed, and when. */
  manual?: { input: unknown; at: number };
  released: boolean;
}

export interface CapacityInheritance {
  /** What is not in the ConfigMap yet. */
  edits: Edit[];
  coolDowns: CoolDown[];
}

export interface WorkloadInheritance {
  uid?: string;
  /** `groupKey` is the key of the pod group that the pool is for. */
  pools: { name: string; groupKey?: string; interruptedAt?: number }[];
  zone?: string;
  started?: boolean;
  notBefore?: number;
  unusable: { signature: string; pool: string; verdict: string }[];
}

export interface DrainInheritance {
  deadline?: number;
}
