// What every adapter needs to make pod groups of pods, and of the templates that they come from.
import { createHash } from 'node:crypto';
import { parseDuration } from '../duration.ts';
import {
  hasExited,
  isDeleting,
  type KubeObject,
  type Labels,
  type Pod,
  type PodTemplate,
} from '../kubernetes.ts';
import { KEEP_WARM } from '../labels.ts';
import type { WorkloadOwner } from '../owner.ts';
import { pastLimit } from '../planning/limits.ts';
import { signatureOf } from '../planning/signature.ts';
import { usesAccelerator, whyNoPool, whyNotWaiting } from '../planning/waiting.ts';
import { wishesOf } from '../planning/workload.ts';
import type { Settings } from '../settings/settings.ts';
import { timeOf } from '../time.ts';
import { trimAnnotations } from './trim.ts';
import type { GroupState, GroupTemplate, PodGroup, Workload, WorkloadAdapter } from './workload.ts';

type Resource = WorkloadAdapter['resource'];

export const identify = ({ kind }: Resource, { metadata }: KubeObject): WorkloadOwner => ({
  kind,
  namespace: metadata.namespace ?? 'default',
  name: metadata.name,
  uid: metadata.uid,
});

/** A label or an annotation can hold anything, and the name goes into selectors, paths and workflow IDs. */
const LEGAL_NAME = /^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$/;

/** The workload of that name in the pod's namespace. */
export const beside = ({ metadata }: Pod, { kind }: Resource, name = ''): WorkloadOwner | undefined =>
  LEGAL_NAME.test(name) ? { kind, namespace: metadata.namespace ?? 'default', name } : undefined;

export const keepWarmOf = ({ metadata }: KubeObject): number | undefined =>
  parseDuration(metadata.annotations?.[KEEP_WARM] ?? '');

const sha1 = (text: string): string => createHash('sha1').update(text).digest('hex');

/** A group's name goes into a label of its pool. */
export const groupName = (name: string): string =>
  name.length <= 63 ? name : `${name.slice(0, 52)}-${sha1(name).slice(0, 10)}`;

export const isLive = (pod: Pod): boolean => !hasExited(pod) && !isDeleting(pod);

export function schedulingState(pod: Pod): GroupState {
  if (hasExited(pod)) return 'done';
  if (pod.spec.nodeName) return 'bound';
  return whyNotWaiting(pod) ? 'pending' : 'waiting';
}

/** A pod that holds accelerators counts whatever it selects, or its pool would outlive it unnoticed. */
export function podState(pod: Pod, settings: Settings): GroupState | undefined {
  if (hasExited(pod) || !usesAccelerator(pod, settings.defaults)) return undefined;
  if (pod.spec.nodeName) return isDeleting(pod) ? 'done' : 'bound';
  return isDeleting(pod) || whyNoPool(pod, settings) ? undefined : schedulingState(pod);
}

export const whyPodIgnored = (pod: Pod, settings: Settings): string | undefined =>
  whyNoPool(pod, settings) ?? whyNotWaiting(pod);

const NAMES = new Intl.Collator('en', { numeric: true });

export const oldestFirst = ({ metadata: a }: KubeObject, { metadata: b }: KubeObject): number =>
  a.creationTimestamp.localeCompare(b.creationTimestamp) || NAMES.compare(a.name, b.name);

/** A cache replaces a pod when it changes, so the same pod asking the same has the same signature. */
const signatures = new WeakMap<Pod, Map<string, string>>();

export function cachedSignature(
  asked: Parameters<typeof signatureOf>[0],
  labels: Labels | undefined,
): string {
  const known = signatures.get(asked.pod) ?? new Map<string, string>();
  const key = JSON.stringify([asked.owner.uid, asked.size, asked.wishes]);
  const signature = known.get(key) ?? signatureOf(asked, labels);
  signatures.set(asked.pod, known.set(key, signature));
  return signature;
}

export type GroupSpec = Pick<PodGroup, 'name' | 'pod' | 'size' | 'exclusiveTopology' | 'canBeExclusive'>;

export function podGroup(resource: Resource, object: KubeObject, spec: GroupSpec): PodGroup {
  const owner = identify(resource, object);
  const { pod } = spec;
  const name = groupName(spec.name);
  const asked = { ...spec, owner, wishes: wishesOf(pod, object) };
  return {
    ...asked,
    name,
    key: sha1([owner.kind, owner.namespace, owner.name, name].join('/')),
    state: schedulingState(pod),
    signature: cachedSignature(asked, pod.metadata.labels),
  };
}

/** The pods of `group` that have no Node although the pod that speaks for it has one. */
export const unplacedPart = (group: PodGroup, first: PodGroup, size: number): PodGroup => ({
  ...first,
  name: `${group.name} (unplaced pods)`,
  key: sha1(`${group.key} unplaced`),
  size,
  partOf: group.name,
});

export type Groups = Pick<Workload, 'groups' | 'unplaced' | 'lookAt'>;

export const joined = (parts: Groups[]): Groups => ({
  groups: parts.flatMap(({ groups }) => groups),
  unplaced: parts.flatMap(({ unplaced }) => unplaced),
  lookAt: parts.flatMap(({ lookAt = [] }) => lookAt),
});

const SPEAKS_FIRST: GroupState[] = ['bound', 'waiting', 'pending'];

/** The one group of pods that start and end together. The pod that has come furthest speaks, unless a `leader` does. */
export function together(pods: Pod[], groupOf: (pod: Pod) => PodGroup, leader?: Pod): Groups {
  const rank = (pod: Pod): number => SPEAKS_FIRST.indexOf(schedulingState(pod));
  const ranked = pods.toSorted((a, b) => rank(a) - rank(b) || oldestFirst(a, b));
  const speaker = leader ?? ranked[0];
  if (!speaker) return { groups: [], unplaced: [] };
  const group = groupOf(speaker);
  const rest = group.state === 'bound' ? ranked.filter(({ spec }) => !spec.nodeName) : [];
  return { groups: [group], unplaced: rest[0] ? [unplacedPart(group, groupOf(rest[0]), rest.length)] : [] };
}

/** A template's pod, as its controller would make it and the scheduler would mark it without Nodes. */
export const samplePod = (
  { metadata: { namespace = 'default', creationTimestamp } }: KubeObject,
  { metadata, spec }: PodTemplate,
  name: string,
  labels?: Labels,
): Pod => ({
  metadata: {
    namespace,
    name,
    uid: '',
    resourceVersion: '',
    creationTimestamp,
    labels: { ...metadata?.labels, ...labels },
    annotations: trimAnnotations(metadata?.annotations),
  },
  spec,
  status: {
    phase: 'Pending',
    conditions: [{ type: 'PodScheduled', status: 'False', reason: 'Unschedulable' }],
  },
});

/** A custom resource's schema may let a template go without containers. No pod comes of it. */
export const isTemplate = (
  template: { spec?: { containers?: unknown } } | undefined,
): template is PodTemplate => Array.isArray(template?.spec?.containers);

export function identityOf(
  resource: Resource,
  object: KubeObject,
): Pick<Workload, 'owner' | 'ref' | 'createdAt'> {
  const { namespace, name, uid, creationTimestamp } = object.metadata;
  return {
    owner: identify(resource, object),
    ref: { apiVersion: resource.apiVersion, kind: resource.kind, namespace, name, uid },
    createdAt: timeOf(creationTimestamp) ?? 0,
  };
}

/** All that a workload's object says without its pods. An adapter that has its templates already passes them. */
export function declaredBy<T extends KubeObject>(
  adapter: WorkloadAdapter<T>,
  object: T,
  settings: Settings,
  templates: (GroupTemplate & { placed?: number })[] = adapter.templatesOf(object, settings),
): Omit<Workload, keyof Groups | 'hasDropped'> {
  const { resource, groupNoun } = adapter;
  const groups = templates.reduce((sum, { count }) => sum + count, 0);
  return {
    ...adapter.lifecycleOf(object),
    ...identityOf(resource, object),
    refusal:
      pastLimit('groups', groups, 'its replicas add up to', `${groupNoun}s`) ??
      pastLimit('templates', templates.length, 'it has', `${adapter.templateNoun}s`),
    declared: templates
      .map((template) => ({ ...template, sample: template.groupAt(0), placed: template.placed ?? 0 }))
      .filter(({ sample }) => whyNoPool(sample.pod, settings) === undefined),
  };
}
