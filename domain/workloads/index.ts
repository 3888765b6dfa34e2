import { controllerOf, type KubeObject, type Pod } from '../kubernetes.ts';
import { ownerKey, type REQUEST_KIND, type WorkloadKind, type WorkloadOwner } from '../owner.ts';
import { usesAccelerator } from '../planning/waiting.ts';
import { servesWorkloads } from '../providers/index.ts';
import type { Settings } from '../settings/settings.ts';
import { jobSetAdapter } from './job-set.ts';
import { jobAdapter } from './job.ts';
import { underKueue } from './kueue.ts';
import { leaderWorkerSetAdapter } from './leader-worker-set.ts';
import { podAdapter } from './pod.ts';
import { rayClusterAdapter } from './ray-cluster.ts';
import { deploymentAdapter, statefulSetAdapter } from './replicas.ts';
import { requestAdapter } from './request.ts';
import { confined } from './scope.ts';
import type { Workload, WorkloadAdapter } from './workload.ts';

const unlessMadeBy = (kinds: WorkloadKind[], adapter: WorkloadAdapter): WorkloadAdapter => ({
  ...adapter,
  isOwner: (object) => !kinds.some((kind) => controllerOf(object)?.kind === kind),
});

/** Each kind comes before those that it makes, so that the first to claim a pod is its topmost controller. */
const WITH_PODS: Record<Exclude<WorkloadKind, typeof REQUEST_KIND>, WorkloadAdapter> = {
  JobSet: confined(underKueue(jobSetAdapter)),
  LeaderWorkerSet: confined(leaderWorkerSetAdapter),
  RayCluster: confined(underKueue(rayClusterAdapter)),
  Job: confined(unlessMadeBy(['JobSet'], underKueue(jobAdapter))),
  Deployment: confined(deploymentAdapter),
  // A LeaderWorkerSet owns the StatefulSet of its leaders, and each leader pod that of its workers.
  StatefulSet: confined(unlessMadeBy(['LeaderWorkerSet', 'Pod'], statefulSetAdapter)),
  Pod: confined({ ...podAdapter, isOwner: (pod: Pod) => workloadOf(pod)?.kind === 'Pod' }),
};

export const ADAPTERS: WorkloadAdapter[] = Object.values(WITH_PODS);

const BY_KIND: Record<WorkloadKind, WorkloadAdapter> = { ...WITH_PODS, ProvisioningRequest: requestAdapter };

export const adapterFor = ({ kind }: Pick<WorkloadOwner, 'kind'>): WorkloadAdapter => BY_KIND[kind];

/** The adapters of the kinds that are on, if this provider serves workloads. */
export const adaptersFor = (settings: Settings): WorkloadAdapter[] =>
  servesWorkloads(settings) ? settings.workloads.kinds.map((kind) => BY_KIND[kind]) : [];

/** The workload that a pod names as its own, without a UID. */
export function workloadOf(pod: Pod): WorkloadOwner | undefined {
  for (const adapter of ADAPTERS) {
    const owner = adapter.ownerOf(pod);
    if (owner) return owner;
  }
  return undefined;
}

/** The same, if its kind is on. We have no right to read one of another kind. */
export function servedWorkloadOf(pod: Pod, { workloads }: Settings): WorkloadOwner | undefined {
  const owner = workloadOf(pod);
  return owner && workloads.kinds.includes(owner.kind) ? owner : undefined;
}

/** The same for all workloads whose pods are read together. */
export const podsKey = (owner: WorkloadOwner): string =>
  ownerKey(adapterFor(owner).sharesWithNamespace ? { ...owner, name: '' } : owner);

/** What a workload's object says without its pods. */
export const outlineOf = (adapter: WorkloadAdapter, object: KubeObject, settings: Settings): Workload =>
  adapter.read(object, [], settings, 0);

/** The label selector that spares a worker other pods, where the kinds that are on have one. */
export function podSelectorFor(settings: Settings): string | undefined {
  const [only, ...others] = adaptersFor(settings);
  // The pods of a request may be of any kind, and need their tolerations.
  return others.length === 0 && settings.tenants.isolation === 'none' ? only?.allPods : undefined;
}

/** Whether it is a workload in its own right, and any of its templates asks for an accelerator. */
export const asksForAccelerators = (
  adapter: WorkloadAdapter,
  object: KubeObject,
  settings: Settings,
): boolean =>
  adapter.isOwner?.(object) !== false &&
  adapter.podTemplatesOf(object).some((template) => usesAccelerator(template, settings.defaults));
