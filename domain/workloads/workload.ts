// The few facts that every kind of workload comes down to. Nothing behind an adapter knows more.
import type { ZodType } from 'zod';
import type { WithConditions } from '../claims/conditions.ts';
import type { KubeObject, ObjectRef, Pod, PodTemplate } from '../kubernetes.ts';
import type { WorkloadOwner } from '../owner.ts';
import type { Refusal } from '../plan.ts';
import type { ClassLookup } from '../planning/workload-class.ts';
import type { Wishes } from '../planning/workload.ts';
import type { Settings } from '../settings/settings.ts';

/** Whether Kueue will admit a suspended workload again with nobody ahead of it, and from when. */
export type Requeue = { expected: false } | { expected: true; at?: number };

export interface Lifecycle {
  state: 'live' | 'suspended' | 'finished';
  /** When it entered that state, if the object says. */
  since?: number;
  /** It ended with pods still running, which Kubernetes is only about to tell to stop. */
  abrupt?: boolean;
  /** Its pods come and go, so a pool that it no longer needs stays until it has been empty for the deletion delay. */
  lingers?: boolean;
  /** How long it asks for its pools to outlive it. */
  keepWarm?: number;
  /** Absent unless it is suspended and Kueue manages it. */
  requeue?: Requeue;
  /** Its pools pass to whichever workload lands on them. */
  handsOver?: boolean;
}

/** `pending` is a pod that the scheduler has not judged yet, and `waiting` one that it found no room for. */
export type GroupState = 'pending' | 'waiting' | 'bound' | 'done';

/** Like pods that share one pool. */
export interface PodGroup {
  owner: WorkloadOwner;
  /** Unique in its workload, and the same after a restart. Its pool's labels record it. */
  name: string;
  /** What its pool is named after. */
  key: string;
  /** The pod that speaks for the rest. */
  pod: Pod;
  /** How many pods run at once. */
  size: number;
  wishes: Wishes;
  /** Its class, once somebody has looked that up. */
  poolClass?: ClassLookup;
  /** The Node label of which its pods must all have one value, to the exclusion of other groups. */
  exclusiveTopology?: string;
  /** Its kind has an annotation for that. */
  canBeExclusive?: boolean;
  /** Its pods are made only once its Nodes are there. */
  aheadOfPods?: boolean;
  /** It asks for pods of other workloads too, and any of them may have asked before. */
  shared?: boolean;
  /** Groups that can run on each other's pools share it. It differs between a workload and its namesake. */
  signature: string;
  state: GroupState;
  /** Set on the pods of that group which have no Node although its first pod has one. */
  partOf?: string;
}

/** One sort of group in a workload's spec. */
export interface GroupTemplate {
  name: string;
  count: number;
  /** The sorts that are complete before it starts. */
  after: ReadonlySet<string>;
  /** That group as it would be with no Node to run on. */
  groupAt: (index: number) => PodGroup;
}

/** What a ProvisioningRequest of our class asks for, besides its pods. */
export interface RequestTerms {
  object: WithConditions;
  /** The value of the label that its pools' Nodes share. */
  label: string;
  deadline?: number;
  provisionedAt?: number;
  unknownParameters: string[];
}

export interface Workload extends Lifecycle {
  owner: WorkloadOwner;
  ref: ObjectRef;
  createdAt: number;
  /** Its groups work only together, so they get their pools in one zone, and all or none of them. */
  gang?: boolean;
  /** Set when it waits for our answer on its object. */
  request?: RequestTerms;
  /** When its groups may change although no object does. */
  lookAt?: number[];
  /** What it says to us that has no effect. */
  mistakes?: string[];
  /** The pools or Nodes that it wants replaced. */
  replace?: string[];
  /** Set when it is past one of our limits, and so gets no new pool. */
  refusal?: Refusal;
  /** The groups that want a pool and have pods now. */
  groups: PodGroup[];
  /** For each group whose first pod is bound, its other pods that are not, as a group of their own. */
  unplaced: PodGroup[];
  /**
   * The groups that its spec declares, that want a pool and are not of a stage that is over: one of each sort,
   * how many there are and have been bound, and the sorts that are complete before it starts.
   */
  declared: { name: string; sample: PodGroup; count: number; placed: number; after: ReadonlySet<string> }[];
  /**
   * Whether a group of that name, or of an unknown one, is no longer to come: it was scaled away, or went with a
   * stage that is over or with an earlier workload of this name. While that is unsure, a pool may be awaiting its group's restart.
   */
  hasDropped: (group: string | undefined) => boolean;
}

export interface WorkloadAdapter<T extends KubeObject = KubeObject> {
  resource: { apiVersion: string; kind: WorkloadOwner['kind']; plural: string };
  /** What its users call a template and a group. */
  templateNoun: string;
  groupNoun: string;
  /** Checks the `spec` of a manifest that no API server has seen. */
  specSchema: ZodType<object>;
  /** The annotations that it reads on pods. */
  podAnnotations?: string[];
  /** The lifecycle of one whose object is gone. */
  gone: Lifecycle;
  /** Pods that run on after one has ended do no work, and so hold no pool. */
  abandonsPods?: boolean;
  /** One is read with the pods of all its kind in its namespace, since they share pools. */
  sharesWithNamespace?: boolean;
  /** The label selector for the pods of every workload of this kind, if they have a label in common. */
  allPods?: string;
  /** A label selector that finds at least the pods of one. */
  podsOf(object: T): string;
  /** The workload of this kind that the pod names. `workloadOf` knows whether another kind has made that. */
  ownerOf(pod: Pod): WorkloadOwner | undefined;
  /** False for an object that is part of a workload of another kind. */
  isOwner?(object: T): boolean;
  /** The name of the group that a pod is in. */
  groupOf(pod: Pod): string;
  /** Undefined unless the pod speaks for a group that wants a pool. */
  stateOf(pod: Pod, settings: Settings): GroupState | undefined;
  /** Completes "we ignore this pod because ...". Undefined when the pod is asking for a pool. */
  whyIgnored(pod: Pod, settings: Settings, object?: T): string | undefined;
  /** The object with only the fields that this adapter and planning read. */
  trim(object: T): T;
  /** What gets its Events, where that is not simply the object. */
  refOf?(object: T): ObjectRef;
  lifecycleOf(object: T): Lifecycle;
  /** All of them, also those that are scaled to zero. */
  podTemplatesOf(object: T): PodTemplate[];
  /** Those that have pods, whether or not they want a pool. */
  templatesOf(object: T, settings: Settings): GroupTemplate[];
  /** What its templates show may go wrong between its groups, unless a webhook changes their pods. */
  warningsOf?(object: T, settings: Settings): string[];
  /** Its cost is linear in the pods given and in the size of the spec, whatever counts the spec states. */
  read(object: T, pods: Pod[], settings: Settings, now: number): Workload;
}
