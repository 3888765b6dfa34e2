import type { CapacitySummary } from '../capacity/status.ts';
import type { Pause } from '../controls/pause.ts';
import type { Plan } from '../plan.ts';
import type { Settings } from '../settings/settings.ts';
import type { PodGroup, Workload } from '../workloads/workload.ts';

export interface Group extends PodGroup {
  plan: Plan;
  /** The pool that it is bound on, when that is one of ours. */
  pool?: string;
  /** Something other than a lack of Nodes keeps it from running, for now. */
  obstacle?: string;
  /** The pools of its request are on their way, or the scheduler has yet to see its tolerations. */
  heldBack?: boolean;
}

/** A pool as its Nodes show it, or the cloud's list while it has none. */
export interface PoolView {
  /** Whether it serves this workload. */
  own: boolean;
  /** The group that it was made for. */
  group?: string;
  zone?: string;
  nodes: number;
  /** Ready, and under no spot notice. */
  healthy: number;
  /** Healthy, and neither cordoned nor under maintenance. */
  schedulable: number;
  /** When the first Node of a flex-start pool came. */
  filledAt?: number;
  /** When the first of its Nodes is taken away, if the cloud has said. */
  runEndsAt?: number;
  /** Its accelerators are held by another workload, or by a group whose first pod has finished. */
  taken?: boolean;
  /** A pod that is still on it. Of a pool that a group is bound on, only a terminating one. */
  occupant?: string;
}

/** What only the cloud can tell. */
export interface CloudView {
  /** The workload's pools, with or without Nodes. Absent when the cloud did not answer. */
  pools?: { name: string; group?: string; zone?: string }[];
  /** Displaced groups with enough pools on their way for them and all who came before, in the whole cluster. */
  spareFor: string[];
}

/** The world, as far as it bears on one workload. */
export interface WorkloadObservation {
  now: number;
  /** In [0, 1). */
  random: number;
  settings: Settings;
  /** Absent when it is gone. */
  workload?: Workload;
  /** How many of its groups want a pool, whether or not they have pods now. */
  slices: number;
  groups: Group[];
  unplaced: Group[];
  views: Map<string, PoolView>;
  /** Read only when there is a choice of where to go. */
  capacity?: Pick<CapacitySummary, 'coolDowns' | 'contenders'>;
  cloud?: CloudView;
  pauses?: Pause[];
  /** For each name in its annotation that asks for a replacement, the pool of its own that is meant. */
  toReplace?: { name: string; pool?: string }[];
}

export type LiveObservation = WorkloadObservation & { workload: Workload };
