import { isDeepStrictEqual } from 'node:util';
import type { Kube } from '../../kubernetes/client.ts';
import { nodes, pathOf, pods } from '../../kubernetes/resources.ts';
import {
  controllerOf,
  isDeleting,
  isTrue,
  qualifiedName,
  type KubeObject,
  type Labels,
  type Pod,
} from '../../domain/kubernetes.ts';
import { mirror, workQueue, type ControllerContext } from '../controller.ts';
import { restartsOf } from '../kubelet/pod-status.ts';
import { together } from '../wait.ts';
import {
  isLeader,
  leaderWorkerSets,
  LWS,
  revisionIn,
  statefulSets,
  type GroupTemplate,
  type LeaderWorkerSet,
  type StatefulSet,
} from './api.ts';
import { recreateGroup } from './restart.ts';
import { nextStep, type GroupState } from './rollout.ts';
import { leadersFor, revisionOf, workersFor } from './stateful-sets.ts';
import { nextStatus } from './status.ts';

/** By hash. During a rollout, a group that restarts may still need a former one. */
type Revisions = Map<string, GroupTemplate>;

const setKeyOf = ({ metadata }: KubeObject): string =>
  qualifiedName({ namespace: metadata.namespace, name: metadata.labels?.[LWS.name] ?? '' });

const controls = (owner: KubeObject, object: KubeObject): boolean =>
  controllerOf(object)?.uid === owner.metadata.uid;

/**
 * Plays the LeaderWorkerSet controller, after kubernetes-sigs/lws at 060ab4d. The real StatefulSet controller
 * makes the pods, and replaces one leader at a time unless the gate MaxUnavailableStatefulSet is on.
 *
 * It leaves out Services, `networkConfig`, volume claim templates, gang scheduling, environment variables, the
 * webhook for the set itself, and ControllerRevisions, so `template-revision-hash` has other values.
 */
export function runLeaderWorkerSetController(context: ControllerContext): void {
  const { kube } = context;
  const revisionsBySet = new Map<string, Revisions>();
  /** By UID, as last seen: a deleted pod may be gone before its turn. */
  const disrupted = new Map<string, Pod>();

  const enqueue = workQueue(context, async (key) => {
    const set = allSets.get(key);
    if (!set || isDeleting(set)) return undefined;
    const revisions = revisionsBySet.get(set.metadata.uid) ?? new Map<string, GroupTemplate>();
    revisionsBySet.set(set.metadata.uid, revisions.set(revisionOf(set), set.spec.leaderWorkerTemplate));
    await reconcile(kube, set, revisions);
    return undefined;
  });
  const enqueueRestart = workQueue(context, async (uid) => {
    const pod = disrupted.get(uid);
    const set = pod && allSets.get(setKeyOf(pod));
    if (set) await recreateGroup(kube, set, pod);
    if (disrupted.get(uid) === pod) disrupted.delete(uid);
    return undefined;
  });

  const allSets = mirror(context, leaderWorkerSets, {}, ({ metadata }, gone) => {
    if (gone) revisionsBySet.delete(metadata.uid);
    enqueue(qualifiedName(metadata));
  });
  mirror(context, statefulSets, { labelSelector: LWS.name }, (owned) => enqueue(setKeyOf(owned)));
  mirror(context, pods, { labelSelector: LWS.name }, (pod, gone) => {
    if (isLeader(pod)) enqueue(setKeyOf(pod));
    if (!gone && !isDeleting(pod) && restartsOf(pod) === 0) return;
    disrupted.set(pod.metadata.uid, pod);
    enqueueRestart(pod.metadata.uid);
  });
}

async function reconcile(kube: Kube, set: LeaderWorkerSet, revisions: Revisions): Promise<void> {
  const { name, namespace } = set.metadata;
  // Read directly: a stale partition would take a rollout past its budget.
  const [owned, leaderPods] = await together([
    kube.list(statefulSets, { namespace, labelSelector: `${LWS.name}=${name}` }),
    kube.list(pods, { namespace, labelSelector: `${LWS.name}=${name},${LWS.workerIndex}=0` }),
  ]);
  const named = (wanted: string): StatefulSet | undefined =>
    owned.find(({ metadata }) => metadata.name === wanted);
  const leaderSet = named(name);
  if (!leaderSet) {
    await kube.create(statefulSets, leadersFor(set, nextStep(set)));
    return;
  }
  // A namesake's, which the garbage collector is about to delete.
  if (isDeleting(leaderSet) || !controls(set, leaderSet)) return;

  const leaders = leaderPods.filter((leader) => controls(leaderSet, leader));
  const groups: (GroupState | undefined)[] = [];
  for (const leader of leaders) {
    groups[Number(leader.metadata.labels?.[LWS.groupIndex])] = stateOf(
      set,
      leader,
      named(leader.metadata.name),
    );
  }
  const status = nextStatus(set, groups);
  await together([
    roll(kube, set, leaderSet, groups),
    ...leaders
      .filter((leader) => !isDeleting(leader) && !named(leader.metadata.name))
      .map((leader) => addWorkers(kube, set, leader, revisions.get(revisionIn(leader)))),
    isDeepStrictEqual(status, set.status) || kube.patch(leaderWorkerSets, set.metadata, { status }, 'status'),
  ]);
}

function stateOf(set: LeaderWorkerSet, leader: Pod, workers?: StatefulSet): GroupState {
  const workersReady = workers
    ? controls(leader, workers) && workers.status?.availableReplicas === workers.spec.replicas
    : leader.metadata.annotations?.[LWS.size] === '1';
  return {
    ready: workersReady && isTrue(leader, 'Ready') && !isDeleting(leader),
    updated: revisionIn(leader) === revisionOf(set),
  };
}

async function roll(
  kube: Kube,
  set: LeaderWorkerSet,
  leaderSet: StatefulSet,
  known: (GroupState | undefined)[],
): Promise<void> {
  const { metadata, spec } = leaderSet;
  const last = { replicas: spec.replicas, partition: spec.updateStrategy?.rollingUpdate?.partition ?? 0 };
  const scaled = metadata.annotations?.[LWS.replicas] !== String(set.spec.replicas);
  const changed = revisionIn(leaderSet) !== revisionOf(set) ? 'template' : scaled ? 'replicas' : undefined;
  const groups = Array.from(
    { length: spec.replicas },
    (_, index) => known[index] ?? { ready: false, updated: false },
  );
  const step = nextStep(set, { ...last, changed, groups });
  if (!changed && isDeepStrictEqual(step, last)) return;
  const next = leadersFor(set, step);
  await kube.request('PUT', pathOf(statefulSets, metadata.namespace, metadata.name), {
    metadata: { ...metadata, ...next.metadata },
    spec: next.spec,
  });
}

async function addWorkers(
  kube: Kube,
  set: LeaderWorkerSet,
  leader: Pod,
  group?: GroupTemplate,
): Promise<void> {
  if (!group || group.size === 1) return;
  if (set.spec.startupPolicy === 'LeaderReady' && !isTrue(leader, 'Ready')) return;
  const domain: Labels = {};
  const topologyKey = set.metadata.annotations?.[LWS.exclusiveTopology];
  if (topologyKey) {
    const { nodeName: name } = leader.spec;
    if (!name) return;
    const value = (await kube.get(nodes, { name }))?.metadata.labels?.[topologyKey];
    if (value === undefined) throw new Error(`the leader's node ${name} has no label ${topologyKey}`);
    domain[topologyKey] = value;
  }
  await kube.create(statefulSets, workersFor(set, group, leader, domain));
}
