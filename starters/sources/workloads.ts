import type { CachedKind, PodStore } from '../../activities/cluster/cache.ts';
import type { Context } from '../../activities/context.ts';
import { runEndOf } from '../../domain/interruptions/notice.ts';
import { controllerOf, poolOf, type KubeObject, type Pod } from '../../domain/kubernetes.ts';
import { isWorkload, ownerKey, sameOwner, type Owner, type WorkloadOwner } from '../../domain/owner.ts';
import { whyNotWaiting } from '../../domain/planning/waiting.ts';
import { userOf } from '../../domain/pools/node-marks.ts';
import { adapterFor, outlineOf, servedWorkloadOf } from '../../domain/workloads/index.ts';
import { whyOutOfScope } from '../../domain/workloads/scope.ts';
import { poolAt, workloadAt } from '../../workflows/ids.ts';
import { source, type Source } from '../source.ts';

/** The cached object of a workload whose kind is on. */
const objectOf = ({ cache }: Context, owner: WorkloadOwner): KubeObject | undefined =>
  cache.kinds
    .find(({ adapter }) => adapter.resource.kind === owner.kind)
    ?.objects.find('owner', ownerKey(owner))
    .at(-1);

/** Only a pod that speaks for a group is news, so a JobSet's slice is one signal however many pods it has. */
export function podSource(context: Context, pods: PodStore): Source {
  const { cache, settings, clusterUid } = context;
  function hasEnded(owner: WorkloadOwner): boolean {
    const object = objectOf(context, owner);
    return object !== undefined && adapterFor(owner).lifecycleOf(object).state === 'finished';
  }

  /** The pool of ours that the pod is bound on, and whom that serves. */
  function poolUnder({ spec }: Pod): { name: string; user: Owner } | undefined {
    const hosts = cache.nodes.find('name', spec.nodeName ?? '');
    const name = hosts[0] && poolOf(hosts[0]);
    const user = name && userOf({ name, labels: hosts[0]?.metadata.labels ?? {} }, hosts, clusterUid);
    return user ? { name, user } : undefined;
  }

  return source(pods, {
    digest(pod) {
      const owner = servedWorkloadOf(pod, settings);
      const state = owner && adapterFor(owner).stateOf(pod, settings);
      if (!owner || !state) return undefined;
      const pool = poolUnder(pod);
      if (!pool && whyOutOfScope(owner.kind, pod, settings, objectOf(context, owner))) return undefined;
      // These can be edited on a pod that exists, and can turn a refusal into a pool.
      const editable = state === 'waiting' && [
        pod.spec.tolerations,
        pod.metadata.annotations,
        pod.status?.nominatedNodeName,
      ];
      // The pool of another owner may be warm, and has to know.
      const borrowed = state === 'bound' && pool && !sameOwner(pool.user, owner) ? [poolAt(pool.name)] : [];
      return { owner, state, editable, borrowed, isOnOurs: pool !== undefined };
    },
    wake(now, before) {
      const isNews = before !== undefined || now?.state === 'waiting' || now?.isOnOurs === true;
      // A pod that is orphaned changes its owner.
      const owners = isNews ? [now, before].flatMap((each) => each?.owner ?? []) : [];
      const live = [...new Map(owners.map((owner) => [ownerKey(owner), owner])).values()].filter(
        (owner) => !hasEnded(owner),
      );
      return live.length > 0 ? [...live.map(workloadAt), ...(now?.borrowed ?? [])] : [];
    },
  });
}

/** A pod that speaks for no group matters when it turns unschedulable while others of its controller are bound. */
export const unplacedSource = ({ settings }: Context, pods: PodStore): Source =>
  source(pods, {
    digest(pod) {
      const owner = servedWorkloadOf(pod, settings);
      const isUnplaced = owner && !adapterFor(owner).stateOf(pod, settings) && !whyNotWaiting(pod);
      return isUnplaced ? { owner, controller: controllerOf(pod)?.uid ?? '' } : undefined;
    },
    wake: (now) => (now && pods.find('boundBy', now.controller).length > 0 ? [workloadAt(now.owner)] : []),
  });

/** A host that learns when its run ends changes none of its pods. */
export const runEndSource = ({ cache, clusterUid }: Context): Source =>
  source(cache.nodes, {
    digest(node) {
      const user = userOf(
        { name: poolOf(node) ?? '', labels: node.metadata.labels ?? {} },
        [node],
        clusterUid,
      );
      return isWorkload(user) ? { user, node: node.metadata.name, endsAt: runEndOf(node) } : undefined;
    },
    wake(now, before) {
      const inUse = now && (cache.pods?.find('node', now.node).length ?? 0) > 0;
      return inUse && before && now.endsAt !== before.endsAt ? [workloadAt(now.user)] : [];
    },
  });

export const workloadSource = ({ settings }: Context, { adapter, objects }: CachedKind): Source =>
  source(objects, {
    digest(object) {
      // The store of pods also holds those of other kinds of workload.
      if (adapter.isOwner?.(object) === false) return undefined;
      const { owner, state, refusal, declared } = outlineOf(adapter, object, settings);
      const { generation, labels, annotations } = object.metadata;
      return { owner, state, refusal, generation, labels, annotations, stagesLeft: declared.length };
    },
    // A new workload needs nothing of us until one of its pods does, unless it has to hear of a limit.
    wake: (now, before) =>
      before ? [workloadAt(before.owner)] : now?.refusal ? [workloadAt(now.owner)] : [],
  });
