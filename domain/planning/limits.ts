// The limits on what users write. `plan` and the worker share them, and docs/limits.md points here.
import type { NodeClaim, Requirement } from '../kubernetes.ts';
import { KEEP_WARM } from '../labels.ts';
import { splitList } from '../list.ts';
import type { Refusal } from '../plan.ts';
import type { PoolSpec } from '../pool.ts';
import type { PodGroup } from '../workloads/workload.ts';
import {
  CAPACITY,
  CLASS,
  COPY_LABELS,
  FLEX_START_WAIT,
  MAX_RUN,
  NETWORKS,
  SERVICE_ACCOUNT,
  ZONES,
} from './keys.ts';
import { refuse } from './refusal.ts';
import { requirementsOf, termsOf } from './requirements.ts';
import type { Wishes } from './workload.ts';

export const LIMITS = {
  /** In one workload. */
  groups: 20_000,
  templates: 256,
  /** A workload's record is one payload, which Temporal caps at 2 MB. */
  pools: 1000,
  /** In one group or pool. */
  pods: 100_000,
  nodes: 1000,
  /** Capacity types times zones. */
  offerings: 100,
  /** A claim that allows more gets the first of them. */
  claimOfferings: 48,
  /** Characters in an annotation, or in a list in manual input. */
  text: 16_384,
  networks: 16,
  copiedLabels: 64,
  /** On one pod, claim or manual pool. */
  labels: 256,
  containers: 128,
  taints: 128,
  terms: 32,
  requirements: 256,
  /** In all the requirements together. */
  values: 2000,
  /** Characters in a requirement's key or value. The longest legal label key has this many. */
  word: 317,
  /** A plan travels in Temporal's payloads, which hold 2 MB. */
  planBytes: 500_000,
};

/** Reads as `${subject} 12 ${things}, and the limit is 10`. */
export const pastLimit = (
  limit: keyof typeof LIMITS,
  count: number,
  subject: string,
  things: string,
): Refusal | undefined =>
  count > LIMITS[limit]
    ? { reason: 'TooLarge', message: `${subject} ${count} ${things}, and the limit is ${LIMITS[limit]}` }
    : undefined;

export function enforce(refusal: Refusal | undefined): void {
  if (refusal) refuse(refusal.reason, refusal.message);
}

const ANNOTATIONS: [keyof Wishes, key: string, entries?: keyof typeof LIMITS][] = [
  ['networks', NETWORKS, 'networks'],
  ['copyLabels', COPY_LABELS, 'copiedLabels'],
  ['zones', ZONES],
  ['capacity', CAPACITY],
  ['poolClass', CLASS],
  ['serviceAccount', SERVICE_ACCOUNT],
  ['keepWarm', KEEP_WARM],
  ['maxRun', MAX_RUN],
  ['flexStartWait', FLEX_START_WAIT],
];

function annotationPastLimit(
  wishes: Wishes,
  [wish, key, entries]: (typeof ANNOTATIONS)[number],
): Refusal | undefined {
  const text = wishes[wish] ?? '';
  return (
    pastLimit('text', text.length, `${key} has`, 'characters') ??
    (entries && pastLimit(entries, splitList(text).length, `${key} lists`, 'entries'))
  );
}

/** Without the annotations that are past a limit. */
export const wishesWithinLimits = (wishes: Wishes): Wishes =>
  Object.fromEntries(
    ANNOTATIONS.filter((each) => !annotationPastLimit(wishes, each)).map(([wish]) => [wish, wishes[wish]]),
  );

function requirementsPastLimit(requirements: Requirement[], subject: string): Refusal | undefined {
  const values = requirements.flatMap((requirement) => requirement.values ?? []);
  const words = [...requirements.flatMap(({ key, operator }) => [key, operator]), ...values];
  const longest = words.reduce((most, word) => Math.max(most, word.length), 0);
  return (
    pastLimit('requirements', requirements.length, subject, 'requirements') ??
    pastLimit('values', values.length, subject, 'values') ??
    pastLimit('word', longest, `${subject} a key or value of`, 'characters')
  );
}

/** The first limit that a group is past. */
export function groupPastLimit({
  pod,
  size,
  wishes,
}: Pick<PodGroup, 'pod' | 'size' | 'wishes'>): Refusal | undefined {
  const { containers, initContainers = [], tolerations = [] } = pod.spec;
  return (
    ANNOTATIONS.map((each) => annotationPastLimit(wishes, each)).find(Boolean) ??
    pastLimit('pods', size, 'parallelism is', 'pods') ??
    pastLimit('labels', Object.keys(pod.metadata.labels ?? {}).length, 'the pod has', 'labels') ??
    pastLimit('containers', containers.length + initContainers.length, 'the pod has', 'containers') ??
    pastLimit('taints', tolerations.length, 'the pod has', 'tolerations') ??
    pastLimit('terms', termsOf(pod.spec).length, "the pod's node affinity has", 'terms') ??
    requirementsPastLimit(requirementsOf(pod.spec), "the pod's node selector and affinity have")
  );
}

/** The first limit that a claim is past. */
export function claimPastLimit({ metadata, spec }: NodeClaim): Refusal | undefined {
  const { requirements, taints = [], startupTaints = [] } = spec;
  return (
    pastLimit('labels', Object.keys(metadata.labels ?? {}).length, 'the claim has', 'labels') ??
    pastLimit('taints', taints.length + startupTaints.length, 'the claim has', 'taints') ??
    requirementsPastLimit(requirements, 'the claim has')
  );
}

/** Every choice repeats the pool's labels, networks and taints, so lists that pass one by one can fail together. */
export function checkedSize(choices: PoolSpec[]): PoolSpec[] {
  const bytes = new TextEncoder().encode(JSON.stringify(choices)).length;
  enforce(
    pastLimit('planBytes', bytes, `describing the pool for ${choices.length} offerings takes`, 'bytes'),
  );
  return choices;
}
