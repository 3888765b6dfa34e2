import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { PodStore } from '../activities/cluster/cache.ts';
import type { Context } from '../activities/context.ts';
import { backoff } from '../domain/backoff.ts';
import { messageOf } from '../domain/errors.ts';
import { podRef, type KubeObject, type Pod } from '../domain/kubernetes.ts';
import { IGNORE, TOLERATED_AT } from '../domain/labels.ts';
import { ownerKey, type WorkloadOwner } from '../domain/owner.ts';
import { missingTolerations } from '../domain/tenants/isolation.ts';
import { identify, isLive } from '../domain/workloads/group.ts';
import { servedWorkloadOf } from '../domain/workloads/index.ts';
import { isOurs, ownerOfRequest, requestConsumedBy } from '../domain/workloads/request-object.ts';
import { whyOutOfScope } from '../domain/workloads/scope.ts';
import { pods } from '../kubernetes/resources.ts';

/** For each namespace, so that neither one's thousands of pods nor its slow webhook holds up the rest. */
const AT_ONCE = 16;
const RETRY = { initial: 250, max: 30_000 };

const scopeOf = (object: KubeObject | undefined): string =>
  JSON.stringify([object?.metadata.labels, object?.metadata.annotations?.[IGNORE]]);

const isUnbound = (pod: Pod): boolean => !pod.spec.nodeName && isLive(pod);

/** Under POOL_ISOLATION, lets each new pod onto the pools that are meant for it. Replicas race, and one wins. */
export function addTolerations(context: Context, store: PodStore, stop: AbortSignal): void {
  const { kube, cache, settings, tell } = context;
  const limits = new Map<string | undefined, LimitFunction>();
  function inTurn(pod: Pod): Promise<void> {
    const { namespace } = pod.metadata;
    const limit = limits.get(namespace) ?? pLimit(AT_ONCE);
    limits.set(namespace, limit);
    return limit(tolerate, pod).finally(() => {
      if (limit.activeCount + limit.pendingCount === 0) limits.delete(namespace);
    });
  }

  async function ownersOf(pod: Pod): Promise<WorkloadOwner[]> {
    const reader = cache.reader({});
    const [workload, name] = [servedWorkloadOf(pod, settings), requestConsumedBy(pod)];
    const [object, request] = await Promise.all([
      workload && reader.object(workload),
      name ? reader.queues.request({ namespace: pod.metadata.namespace, name }) : undefined,
    ]);
    return [
      workload && !whyOutOfScope(workload.kind, pod, settings, object) ? workload : [],
      request && isOurs(request) ? ownerOfRequest(request) : [],
    ].flat();
  }

  async function tolerate(pod: Pod): Promise<void> {
    const owners = await ownersOf(pod);
    await kube.edit(pods, pod, (current) => {
      const missing = isUnbound(current) ? missingTolerations(current, owners, settings) : [];
      if (missing.length === 0) return undefined;
      return {
        metadata: { annotations: { [TOLERATED_AT]: new Date().toISOString() } },
        spec: { tolerations: [...(current.spec.tolerations ?? []), ...missing] },
      };
    });
  }

  async function persist(pod: Pod): Promise<void> {
    const isWaiting = (): boolean =>
      store.find('node', '').some(({ metadata }) => metadata.uid === pod.metadata.uid);
    for (let failures = 1; !stop.aborted; failures++) {
      try {
        await inTurn(pod);
        return;
      } catch (error) {
        const message = `Could not add the toleration that POOL_ISOLATION takes, so it gets no pool yet: ${messageOf(error)}`;
        await tell({ on: [podRef(pod)], type: 'Warning', reason: 'TolerationFailed', message });
      }
      await sleep(backoff(RETRY, failures, Math.random()), undefined, { ref: false });
      if (!isWaiting()) return;
    }
  }

  // Its labels and its owner decide whether a pod is ours to serve.
  const identityOf = (pod: Pod | undefined): string =>
    JSON.stringify([scopeOf(pod), pod?.metadata.ownerReferences, pod && requestConsumedBy(pod)]);
  store.onChange((pod, before) => {
    if (pod && isUnbound(pod) && (!before || identityOf(pod) !== identityOf(before))) void persist(pod);
  });

  // So do its workload's labels, and a request that comes after it.
  const persistAll = (some: Pod[]): void => some.filter(isUnbound).forEach((pod) => void persist(pod));
  for (const { adapter, objects } of cache.kinds) {
    objects.onChange((object, before) => {
      if (object && before && scopeOf(object) !== scopeOf(before))
        persistAll(store.find('owner', ownerKey(identify(adapter.resource, object))));
    });
  }
  cache.queues?.requests.onChange((request, before) => {
    if (request && !before)
      persistAll(store.find('node', '').filter((pod) => requestConsumedBy(pod) === request.metadata.name));
  });
}
