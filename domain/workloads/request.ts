// The ProvisioningRequest adapter. A request has no pods, so its groups are made of its pod sets.
import { createHash } from 'node:crypto';
import { z } from 'zod';
import {
  conditionOf,
  isTrue,
  type KubeObject,
  type Labels,
  type ObjectRef,
  type Pod,
  type PodTemplate,
} from '../kubernetes.ts';
import type { Refusal } from '../plan.ts';
import * as keys from '../planning/keys.ts';
import { groupPastLimit, pastLimit } from '../planning/limits.ts';
import * as schema from '../planning/manifests/schema.ts';
import { quote } from '../planning/refusal.ts';
import { requestOf } from '../planning/requests.ts';
import { smallestPoolFor } from '../planning/smallest-pool.ts';
import { usesAccelerator, whyNoPool } from '../planning/waiting.ts';
import { isQueued } from '../providers/gke/flex-start.ts';
import type { Settings } from '../settings/settings.ts';
import { timeOf } from '../time.ts';
import { declaredBy, oldestFirst, podGroup, samplePod } from './group.ts';
import { isOver, KUEUE_GROUP, requeueOf, type KueueWorkload, type Queued } from './kueue.ts';
import {
  hasEnded,
  isOurs,
  parametersOf,
  RESOURCE,
  wantsPools,
  type ProvisioningRequest,
} from './request-object.ts';
import { whyOutOfScope } from './scope.ts';
import type { GroupTemplate, Lifecycle, PodGroup, Workload, WorkloadAdapter } from './workload.ts';

/** `kubectl apply` may make a request before its templates. */
const TEMPLATES_COME_WITHIN = 10_000;

/** The job that Kueue made a request for, where its kind is one that we read. */
export interface RequestingJob extends KubeObject {
  /** How many pods share a pool, by the name of their template. */
  sizes: [name: string, size: number][];
}

/** An owner's latest request, with all that it refers to. Between two of Kueue's attempts there is none. */
export interface Attempt extends Queued {
  request?: ProvisioningRequest;
  /** In the order of its pod sets. */
  templates: (PodTemplate | undefined)[];
  job?: RequestingJob;
  /** Another request of the same Workload is open too. */
  hasRival?: boolean;
}

export const latestOf = <T extends KubeObject>(objects: T[]): T | undefined =>
  objects.toSorted(oldestFirst).at(-1);

/** Undefined when there is neither a request nor a Workload that may make another. */
export function attemptOf(
  name: string,
  requests: ProvisioningRequest[],
  parts: Pick<Attempt, 'templates' | 'job' | 'kueueWorkload'>,
): Attempt | undefined {
  const request = latestOf(requests);
  const base = (request ?? parts.kueueWorkload)?.metadata;
  if (!base) return undefined;
  const { labels, annotations } = parts.job?.metadata ?? {};
  const metadata = {
    ...base,
    name,
    labels: { ...labels, ...base.labels },
    annotations: { ...annotations, ...base.annotations, ...(request && parametersOf(request).annotations) },
  };
  const hasRival = requests.filter((each) => isOurs(each) && !hasEnded(each)).length > 1;
  return { ...parts, metadata, request, hasRival };
}

export const requestAdapter: WorkloadAdapter<Attempt> = {
  resource: RESOURCE,
  templateNoun: 'pod set',
  groupNoun: 'pod group',
  gone: { state: 'finished', lingers: true },
  podsOf: () => '',
  ownerOf: () => undefined,
  groupOf: () => '',
  stateOf: () => undefined,
  whyIgnored,
  trim: (attempt) => attempt,
  refOf,
  lifecycleOf,
  podTemplatesOf: ({ templates }) => templates.flatMap((template) => template ?? []),
  templatesOf,
  read,
  specSchema: z.object({
    provisioningClassName: z.string(),
    parameters: schema.labels,
    podSets: z.array(z.object({ count: z.int().min(1), podTemplateRef: z.object({ name: z.string() }) })),
  }),
};

function refOf({ request, metadata }: Attempt): ObjectRef {
  const { namespace, name, uid } = request?.metadata ?? metadata;
  const { apiVersion, kind } = request
    ? RESOURCE
    : { apiVersion: `${KUEUE_GROUP}/v1beta2`, kind: 'Workload' };
  return { apiVersion, kind, namespace, name, uid };
}

function lifecycleOf({ request, kueueWorkload }: Attempt): Lifecycle {
  if (request && !hasEnded(request)) return { state: 'live', handsOver: isTrue(request, 'Provisioned') };
  const requeue = nextAttemptOf(kueueWorkload);
  // Pods of a kind that we do not read keep their pools by being on them, through any restart.
  return requeue ? { state: 'suspended', requeue } : requestAdapter.gone;
}

const nextAttemptOf = (workload: KueueWorkload | undefined): Lifecycle['requeue'] =>
  workload && !isOver(workload) ? requeueOf(workload) : undefined;

function whyIgnored(pod: Pod, settings: Settings, attempt?: Attempt): string | undefined {
  const isGkes = attempt?.request && !isOurs(attempt.request);
  return (
    whyOutOfScope(RESOURCE.kind, pod, settings, attempt) ??
    whyNoPool(pod, settings) ??
    (isGkes && !isQueued(pod.spec)
      ? `it does not select ${keys.QUEUED}, so its pool is not ours to make`
      : undefined)
  );
}

/** The same in every attempt, so that the next one's pods select the pools that an earlier one won. */
const labelOf = ({ metadata: { namespace, name } }: Attempt): string =>
  createHash('sha1')
    .update(JSON.stringify([namespace, name]))
    .digest('hex')
    .slice(0, 16);

/** The pod of a pod set, selecting what its pool has to have. */
function podOf(attempt: Attempt, request: ProvisioningRequest, template: PodTemplate, name: string): Pod {
  const { maxRunSeconds } = parametersOf(request);
  const selected: Labels = {
    ...(isOurs(request) && { [keys.REQUEST_LABEL]: labelOf(attempt) }),
    ...(maxRunSeconds && { [keys.MAX_RUN_SECONDS]: maxRunSeconds }),
  };
  const annotations = Object.entries(template.metadata?.annotations ?? {}).filter(
    ([key]) => !keys.CONSUMES_REQUEST.includes(key),
  );
  const metadata = { labels: template.metadata?.labels, annotations: Object.fromEntries(annotations) };
  const spec = { ...template.spec, nodeSelector: { ...template.spec.nodeSelector, ...selected } };
  return samplePod(attempt, { metadata, spec }, name);
}

/** A pod set does not say where one of its Jobs ends, so the slice or the job has to. */
function podsPerPool({ job }: Attempt, pod: Pod, name: string, count: number, settings: Settings): number {
  const { hosts } = groupPastLimit({ pod, size: 1, wishes: {} })
    ? { hosts: 1 }
    : smallestPoolFor(pod.spec, settings);
  if (hosts > 1) return hosts;
  const { sizes = [] } = job ?? {};
  const named = sizes.filter(([template]) => name.endsWith(`-${template}`));
  const [, size] =
    named.toSorted(([a], [b]) => b.length - a.length)[0] ?? (sizes.length === 1 ? sizes[0] : []) ?? [];
  // A pool for each single-host slice suits Jobs that keep to themselves as well as those that do not.
  return Math.min(count, size ?? (requestOf(pod.spec, keys.TPU_RESOURCE) > 0 ? 1 : count));
}

function templatesOf(attempt: Attempt, settings: Settings): GroupTemplate[] {
  const { request, templates } = attempt;
  if (!request) return [];
  return request.spec.podSets.flatMap(({ count, podTemplateRef: { name = '' } }, set) => {
    const template = templates[set];
    if (!template) return [];
    const pod = podOf(attempt, request, template, name);
    const size = podsPerPool(attempt, pod, name, count, settings);
    // A template's name has the attempt in it, and a group's must not.
    const groupAt = (index: number): PodGroup => ({
      ...podGroup(RESOURCE, attempt, { name: `set${set}-${index}`, pod, size }),
      aheadOfPods: true,
    });
    return { name, count: Math.ceil(count / size), after: new Set<string>(), groupAt };
  });
}

const missingTemplateOf = ({ request, templates }: Attempt): { name?: string } | undefined =>
  request?.spec.podSets.find((_, set) => !templates[set])?.podTemplateRef;

function read(attempt: Attempt, _pods: Pod[], settings: Settings, now: number): Workload {
  const { request } = attempt;
  const withChips = templatesOf(attempt, settings).filter(({ groupAt }) =>
    usesAccelerator(groupAt(0).pod, settings.defaults),
  );
  const served = withChips.filter(({ groupAt }) => !whyIgnored(groupAt(0).pod, settings, attempt));
  const outline = {
    ...declaredBy(requestAdapter, attempt, settings, served),
    ref: refOf(attempt),
    gang: true,
    groups: [],
    unplaced: [],
    hasDropped: () => false,
  };
  if (!request || hasEnded(request)) return outline;

  const missing = missingTemplateOf(attempt);
  const completeBy = outline.createdAt + TEMPLATES_COME_WITHIN;
  if (missing && now < completeBy) return { ...outline, lookAt: [completeBy] };

  const pools = served.reduce((sum, { count }) => sum + count, 0);
  const refusal =
    pastLimit('pools', pools, 'its pod sets need', 'pools') ??
    (isOurs(request) ? whyNever(attempt, request, withChips, settings) : whyNotQueued(request, pools));
  const groups =
    refusal || !wantsPools(request)
      ? []
      : served.flatMap(({ count, groupAt }) => Array.from({ length: count }, (_, index) => groupAt(index)));
  const kept = new Set(groups.map(({ name }) => name));
  return {
    ...outline,
    refusal: wantsPools(request) ? refusal : undefined,
    groups,
    hasDropped: (group = '') => groups.length > 0 && !kept.has(group),
    request: isOurs(request) ? termsOf(attempt, request, outline.createdAt) : undefined,
  };
}

function termsOf(attempt: Attempt, request: ProvisioningRequest, createdAt: number): Workload['request'] {
  const { patience, unknown } = parametersOf(request);
  return {
    object: request,
    label: labelOf(attempt),
    deadline: patience && createdAt + patience,
    unknownParameters: unknown,
    provisionedAt: isTrue(request, 'Provisioned')
      ? (timeOf(conditionOf(request, 'Provisioned')?.lastTransitionTime) ?? createdAt)
      : undefined,
  };
}

/** A request names us, so what we would leave to others is a failure. */
function whyNever(
  attempt: Attempt,
  request: ProvisioningRequest,
  withChips: GroupTemplate[],
  settings: Settings,
): Refusal | undefined {
  const missing = missingTemplateOf(attempt);
  if (missing)
    return { reason: 'MissingPodTemplate', message: `there is no PodTemplate ${quote(missing.name ?? '')}` };
  if (attempt.hasRival)
    return {
      reason: 'DuplicateCheck',
      message: `two admission checks of its Workload have the class ${keys.OUR_REQUEST_CLASS}; keep one`,
    };
  const [notServed] = withChips.flatMap(({ name, groupAt }) => {
    const because = whyIgnored(groupAt(0).pod, settings, attempt);
    return because
      ? { reason: 'NotServed', message: `PodTemplate ${name} gets no pool because ${because}` }
      : [];
  });
  return parametersOf(request).refusal ?? notServed;
}

const whyNotQueued = ({ spec }: ProvisioningRequest, pools: number): Refusal | undefined =>
  pools > 1 || (pools > 0 && spec.podSets.length > 1)
    ? {
        reason: 'UnsupportedProvisioning',
        message: 'GKE queues one pod set on one pool, and this request needs more',
      }
    : undefined;
