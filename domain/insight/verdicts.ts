import { classRefOf } from '../claims/shape.ts';
import { isKaitoClaim, isOurClaim, usesPoolClass } from '../claims/whose.ts';
import {
  conditionOf,
  controllerOf,
  isTrue,
  type KubeObject,
  type NodeClaim,
  type Pod,
} from '../kubernetes.ts';
import { describeOwner, REQUEST_KIND, type WorkloadKind, type WorkloadOwner } from '../owner.ts';
import { usesAccelerator } from '../planning/waiting.ts';
import { providerOf } from '../providers/index.ts';
import type { Settings } from '../settings/settings.ts';
import { podState, samplePod } from '../workloads/group.ts';
import { adapterFor, asksForAccelerators, outlineOf, workloadOf } from '../workloads/index.ts';
import { isOurs, type ProvisioningRequest } from '../workloads/request-object.ts';
import { requestAdapter, type Attempt } from '../workloads/request.ts';
import { whyOff, whyOutOfScope } from '../workloads/scope.ts';
import type { Workload, WorkloadAdapter } from '../workloads/workload.ts';

/** What an object alone says of itself, before any workflow is asked. */
export interface Verdict {
  ignored: boolean;
  sentence: string;
}

const ignored = (what: string, because: string): Verdict => ({
  ignored: true,
  sentence: `We ignore this ${what} because ${because}.`,
});
const followed = (sentence: string): Verdict => ({ ignored: false, sentence });

const whyNoWorkloads = (settings: Settings): string | undefined =>
  providerOf(settings).whyNoWorkloads(settings.defaults);

/** Undefined unless the settings rule out every object of the kind, which we may then have no right to read. */
export function judgeKind(kind: WorkloadKind, settings: Settings): Verdict | undefined {
  const because = whyNoWorkloads(settings) ?? whyOff(kind, settings);
  return because ? ignored(kind, because) : undefined;
}

/** A pod's workload, as its object and as its adapter reads it with all of its pods. */
export interface PodContext {
  object?: KubeObject;
  workload?: Workload;
}

export function judgePod(pod: Pod, settings: Settings, { object, workload }: PodContext = {}): Verdict {
  const owner = workloadOf(pod);
  if (!owner)
    return ignored('pod', `its ${controllerOf(pod)?.kind ?? 'controller'} made it for a Node that exists`);

  const belongs = owner.kind === 'Pod' ? '' : ` It belongs to ${describeOwner(owner)}.`;
  // Its machine stays for as long as it does, which is not to ignore it.
  if (workload?.lingers && podState(pod, settings) === 'bound')
    return followed(`It is scheduled, on ${pod.spec.nodeName ?? ''}.${belongs}`);
  const because = whyNoWorkloads(settings) ?? adapterFor(owner).whyIgnored(pod, settings, object);
  if (because) return { ignored: true, sentence: ignored('pod', because).sentence + belongs };

  const asks =
    workload && waitsForRoom(workload)
      ? 'It asks for no pool of its own, and waits for room on one that another pod has or has asked for.'
      : 'It is asking for a pool.';
  const scheduler = conditionOf(pod, 'PodScheduled')?.message;
  return followed(`${asks}${belongs}${scheduler ? ` The scheduler says: ${scheduler}` : ''}`);
}

/** Pods that come and go may wait although no group does, as in a rollout. */
const waitsForRoom = ({ state, lingers = false, groups }: Workload): boolean =>
  state === 'live' && lingers && groups.every((group) => group.state !== 'waiting');

/** The workload that made this object, such as a Job's JobSet. Undefined for one in its own right. */
export function parentOf(adapter: WorkloadAdapter, object: KubeObject): WorkloadOwner | undefined {
  if (adapter.isOwner?.(object) !== false) return undefined;
  return adapter
    .podTemplatesOf(object)
    .map((template) => workloadOf(samplePod(object, template, '')))
    .find(Boolean);
}

export function judgeWorkload(adapter: WorkloadAdapter, object: KubeObject, settings: Settings): Verdict {
  const { kind } = adapter.resource;
  const parent = parentOf(adapter, object);
  if (parent) {
    const because = whyNoWorkloads(settings) ?? whyOff(parent.kind, settings);
    return because
      ? ignored(kind, `it is part of ${describeOwner(parent)}, and ${because}`)
      : followed(`It is part of ${describeOwner(parent)}, and any pools are that workload's.`);
  }
  const ruledOut = judgeKind(kind, settings);
  if (ruledOut) return ruledOut;

  const templates = adapter.templatesOf(object, settings);
  const samples = templates.map(({ groupAt }) => groupAt(0).pod);
  const withChips = samples.filter((pod) => usesAccelerator(pod, settings.defaults));
  const outOfScope = withChips.map((pod) => whyOutOfScope(kind, pod, settings, object));
  if (outOfScope[0] && outOfScope.every(Boolean)) return ignored(kind, outOfScope[0]);

  const { state, refusal, declared, gang } = outlineOf(adapter, object, settings);
  if (state === 'finished') return followed('It has ended, so it needs no pool.');
  if (state === 'suspended') return followed('It is suspended, and asks for pools when it is resumed.');
  if (refusal) return followed(`It gets no pool: ${refusal.message}.`);

  const total = (sorts: { count: number }[]): number => sorts.reduce((sum, { count }) => sum + count, 0);
  const [asking, all] = [total(declared), total(templates)];
  if (asking > 0) return followed(howItAsks(adapter, gang ? { asking, all } : undefined));
  if (withChips.length === 0 && asksForAccelerators(adapter, object, settings))
    return followed('Its pods that use accelerators are scaled to zero, so it needs no pool now.');
  const sample = withChips[0] ?? samples[0];
  return ignored(kind, (sample && adapter.whyIgnored(sample, settings, object)) ?? 'it has no pods');
}

/** `counts` is for a kind whose groups are what its users count. */
function howItAsks(
  { resource, groupNoun }: WorkloadAdapter,
  counts?: { asking: number; all: number },
): string {
  if (counts) {
    const which = counts.asking === counts.all ? 'its' : `${counts.asking} of its ${counts.all}`;
    return `Each of ${which} ${groupNoun}s asks for a pool when its first pod is unschedulable.`;
  }
  if (groupNoun === resource.kind) return 'It asks for one pool when its pods are unschedulable.';
  return groupNoun === 'pod'
    ? 'Each of its unschedulable pods asks for a machine, or shares one where several fit.'
    : `Each of its ${groupNoun}s with accelerators asks for a pool when its pods are unschedulable.`;
}

export function judgeRequest(attempt: Attempt, settings: Settings): Verdict {
  const ruledOut = judgeKind(REQUEST_KIND, settings);
  if (ruledOut) return ruledOut;
  const { state, declared } = outlineOf(requestAdapter, attempt, settings);
  if (!attempt.request || state !== 'live')
    return followed(
      `It has ended${state === 'suspended' ? ', and any pools wait a while for the next attempt' : ''}.`,
    );
  if (isOurs(attempt.request)) return followed('It gets pools for all its pod sets before any pod is made.');
  if (declared.length > 0) return followed('It gets an empty pool, for whose Nodes GKE queues.');
  const [sample] = requestAdapter.templatesOf(attempt, settings).map(({ groupAt }) => groupAt(0).pod);
  return ignored(
    'request',
    (sample && requestAdapter.whyIgnored(sample, settings, attempt)) ?? 'it has no pods',
  );
}

export const judgeOthersRequest = ({ spec }: ProvisioningRequest): Verdict =>
  ignored('request', `its class is ${spec.provisioningClassName}`);

export function judgeClaim(claim: NodeClaim, settings: Settings): Verdict {
  const { name, hasCloud, servesKaito } = providerOf(settings);
  if (isOurClaim(claim, name)) {
    if (claim.metadata.deletionTimestamp)
      return followed('It is being deleted: its Node is drained, then its pool goes.');
    return followed(isTrue(claim, 'Ready') ? 'It is Ready.' : 'It is waiting for its machine.');
  }
  if (!hasCloud) return ignored('claim', 'PROVIDER is none, so nothing launches');
  if (usesPoolClass(claim) || (servesKaito && isKaitoClaim(claim))) {
    return ignored('claim', 'a Karpenter NodePool owns it');
  }
  const kaito = servesKaito ? ", and it is not one of KAITO's" : '';
  return ignored('claim', `its class is of kind ${classRefOf(claim).kind}, not PoolClass${kaito}`);
}
