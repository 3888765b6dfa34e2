import { controlsIn, type Controls } from '../../domain/controls/stored.ts';
import { hasExited, type KubeObject, type Node, type Pod } from '../../domain/kubernetes.ts';
import { groupBy } from '../../domain/list.ts';
import { ownerKey, type WorkloadOwner } from '../../domain/owner.ts';
import { nodeSelectorOf } from '../../domain/ownership.ts';
import { selectsAccelerator, usesAccelerator } from '../../domain/planning/waiting.ts';
import { providerOf } from '../../domain/providers/index.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import {
  adapterFor,
  podSelectorFor,
  podsKey,
  servedWorkloadOf,
  workloadOf,
} from '../../domain/workloads/index.ts';
import type { PodGroup, Workload } from '../../domain/workloads/workload.ts';
import type { Kube, Query } from '../../kubernetes/client.ts';
import { nodes, pods, type Resource } from '../../kubernetes/resources.ts';
import { batchedBy } from '../batch.ts';
import { CONTROLS, read } from '../capacity/config-maps.ts';
import { inParallel } from '../parallel.ts';
import { directQueueReader, withQueues, type QueueReader } from './queues.ts';

/** What decisions read of the cluster, from the worker's cache or from the API server. */
export type ClusterReader = ObjectReader & { queues: QueueReader };

export interface ObjectReader {
  /** Undefined only when the API server says that it does not exist. A missing CRD is an error. */
  object(owner: WorkloadOwner): Promise<KubeObject | undefined>;
  podsOf(owner: WorkloadOwner, object: KubeObject): Promise<Pod[]>;
  /** Those that use an accelerator and have not exited. The cache knows only those of workloads. */
  podsOn(node: string): Promise<Pod[]>;
  unscheduledPods(): Promise<Pod[]>;
  node(name: string): Promise<Node | undefined>;
  nodesOfPool(pool: string): Promise<Node[]>;
  nodesMadeFor(owner: WorkloadOwner): Promise<Node[]>;
  controls(): Promise<Controls>;
}

export function podsKeyOf(pod: Pod): string | undefined {
  const owner = workloadOf(pod);
  return owner && podsKey(owner);
}

/** It uses accelerators, or may stand in for workers that do. */
export const bearsOnPools = (pod: Pod, { defaults }: Settings): boolean =>
  usesAccelerator(pod, defaults) || (selectsAccelerator(pod) && workloadOf(pod) !== undefined);

export const podsOnNodes = async (cluster: ObjectReader, hosts: Node[]): Promise<Pod[]> =>
  (await inParallel(hosts, ({ metadata }) => cluster.podsOn(metadata.name))).flat();

/** Each read begins after it was asked for, so it will do as proof. Those who ask the same at once share one. */
export function directReader(kube: Kube, settings: Settings): ClusterReader {
  const share = batchedBy<() => Promise<unknown>, unknown>((_, [read]) => read());
  const list = <T>(resource: Resource<T>, query: Query): Promise<T[]> =>
    share(JSON.stringify([resource.kind, query]), () => kube.list(resource, query)) as Promise<T[]>;

  const objects: ObjectReader = {
    object: (owner) =>
      share(ownerKey(owner), () => kube.get(adapterFor(owner).resource, owner)) as Promise<
        KubeObject | undefined
      >,
    async podsOf(owner, object) {
      const selected = await list(pods, {
        namespace: owner.namespace,
        labelSelector: adapterFor(owner).podsOf(object),
      });
      return selected.filter((pod) => podsKeyOf(pod) === podsKey(owner));
    },
    podsOn: async (node) =>
      (await list(pods, { fieldSelector: `spec.nodeName=${node}` })).filter(
        (pod) => !hasExited(pod) && usesAccelerator(pod, settings.defaults),
      ),
    unscheduledPods: async () =>
      (await list(pods, { labelSelector: podSelectorFor(settings), fieldSelector: 'spec.nodeName=' })).filter(
        (pod) => bearsOnPools(pod, settings),
      ),
    node: (name) => kube.get(nodes, { name }),
    nodesOfPool: (pool) => list(nodes, { labelSelector: `${providerOf(settings).poolLabel}=${pool}` }),
    nodesMadeFor: (owner) =>
      list(nodes, { labelSelector: nodeSelectorOf(owner, providerOf(settings).hasTpuProvisioner) }),
    controls: () =>
      share(CONTROLS, async () =>
        controlsIn((await read({ kube, settings }, CONTROLS))?.data),
      ) as Promise<Controls>,
  };
  return withQueues(objects, directQueueReader(kube), settings);
}

/** The pods of one that has ended do not matter, and are not read. */
export async function readWorkload(
  cluster: ClusterReader,
  owner: WorkloadOwner,
  settings: Settings,
): Promise<Workload | undefined> {
  const adapter = adapterFor(owner);
  const object = await cluster.object(owner);
  if (!object) return undefined;
  return adapter.read(
    object,
    adapter.lifecycleOf(object).state === 'finished' ? [] : await cluster.podsOf(owner, object),
    settings,
    Date.now(),
  );
}

/** Gathers pods by the workload that they name, and reads each of those once. */
export function withWorkloads(
  cluster: ClusterReader,
  some: Pod[],
  settings: Settings,
): Promise<{ pods: Pod[]; owner?: WorkloadOwner; object?: KubeObject }[]> {
  const byOwner = groupBy(some, (pod) => JSON.stringify(servedWorkloadOf(pod, settings) ?? null));
  return inParallel([...byOwner.values()], async (pods) => {
    const owner = pods[0] && servedWorkloadOf(pods[0], settings);
    return { pods, owner, object: owner && (await cluster.object(owner)) };
  });
}

/** The pod groups that wait for a pool, in the whole cluster. */
export async function waitingGroups(cluster: ClusterReader, settings: Settings): Promise<PodGroup[]> {
  const unscheduled = await cluster.unscheduledPods();
  const byKey = groupBy(unscheduled, podsKeyOf);
  return (await withWorkloads(cluster, unscheduled, settings))
    .flatMap(({ owner, object }) =>
      owner && object
        ? adapterFor(owner).read(object, byKey.get(podsKey(owner)) ?? [], settings, Date.now()).groups
        : [],
    )
    .filter(({ state }) => state === 'waiting');
}
