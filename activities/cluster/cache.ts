import { controlsIn, type Controls } from '../../domain/controls/stored.ts';
import { messageOf } from '../../domain/errors.ts';
import {
  controllerOf,
  hasExited,
  poolOf,
  qualifiedName,
  type KubeObject,
  type Node,
  type Pod,
} from '../../domain/kubernetes.ts';
import { ownerKey, type Owner } from '../../domain/owner.ts';
import { ownerIn } from '../../domain/ownership.ts';
import { usesAccelerator } from '../../domain/planning/waiting.ts';
import { trimNode, trimPod } from '../../domain/trim.ts';
import type { Versions } from '../../domain/versions.ts';
import { identify } from '../../domain/workloads/group.ts';
import {
  adaptersFor,
  asksForAccelerators,
  podSelectorFor,
  podsKey,
  workloadOf,
} from '../../domain/workloads/index.ts';
import { JOB_UID, trimKueueWorkload, type KueueWorkload } from '../../domain/workloads/kueue.ts';
import {
  isServed,
  ownerOfRequest,
  trimRequest,
  type ProvisioningRequest,
} from '../../domain/workloads/request-object.ts';
import type { Attempt } from '../../domain/workloads/request.ts';
import type { WorkloadAdapter } from '../../domain/workloads/workload.ts';
import { kueueWorkloads, nodes, pods, provisioningRequests } from '../../kubernetes/resources.ts';
import { Store, type StoreOptions } from '../../kubernetes/store.ts';
import { isKindNotServed } from '../../kubernetes/transport.ts';
import { configMaps, CONTROLS, type ConfigMap } from '../capacity/config-maps.ts';
import type { Context } from '../context.ts';
import { queuedAs, withQueues, type QueueReader } from './queues.ts';
import { bearsOnPools, podsKeyOf, type ClusterReader, type ObjectReader } from './reader.ts';

export interface CachedKind {
  adapter: WorkloadAdapter;
  objects: Store<KubeObject, 'owner' | 'uid' | 'controller'>;
}

export interface Queues {
  requests: Store<ProvisioningRequest, 'name' | 'owner'>;
  kueueWorkloads: Store<KueueWorkload, 'name' | 'job'>;
}

export type PodStore = Store<Pod, 'owner' | 'readWith' | 'node' | 'boundBy'>;

const keyOf = (owner: Owner | undefined): string | undefined => owner && ownerKey(owner);

/** The one copy of the cluster in a worker: Nodes, and the workloads and pods that use accelerators. */
export class Cache {
  readonly stores: Pick<Store<KubeObject>, 'name' | 'watch'>[] = [];
  readonly nodes: Store<Node, 'name' | 'pool' | 'owner'>;
  readonly controls: Store<ConfigMap, 'name'>;
  /** Absent when no workloads are served. */
  readonly pods?: PodStore;
  readonly queues?: Queues;
  readonly kinds: CachedKind[];
  /** A request's templates are read once for each version of it. */
  private readonly templates = new WeakMap<ProvisioningRequest, Attempt['templates']>();
  private readonly parsedControls = new WeakMap<ConfigMap, Controls>();

  constructor(private readonly context: Pick<Context, 'kube' | 'direct' | 'settings' | 'log' | 'meter'>) {
    const { settings } = context;
    this.nodes = this.add({
      name: 'Node',
      resource: nodes,
      trim: trimNode,
      indexes: {
        name: ({ metadata }) => metadata.name,
        pool: poolOf,
        owner: (node) => keyOf(ownerIn(poolOf(node) ?? '', node.metadata.labels ?? {})),
      },
    });
    this.controls = this.add<ConfigMap, 'name'>({
      name: configMaps.kind,
      resource: configMaps,
      query: { namespace: settings.namespace, fieldSelector: `metadata.name=${CONTROLS}` },
      trim: (object) => object,
      indexes: { name: ({ metadata }) => metadata.name },
    });
    const adapters = adaptersFor(settings);
    this.pods = adapters.length > 0 ? this.addPods() : undefined;
    this.queues = adapters.length > 0 ? this.addQueues() : undefined;
    this.kinds = adapters.map((adapter) => ({
      adapter,
      objects:
        adapter.resource.kind === pods.kind
          ? (this.pods as unknown as CachedKind['objects'])
          : this.addWorkloads(adapter),
    }));
  }

  private addPods(): PodStore {
    const { settings } = this.context;
    return this.add({
      name: 'Pod',
      resource: pods,
      query: { labelSelector: podSelectorFor(settings) },
      trim: (pod) => (bearsOnPools(pod, settings) ? trimPod(pod) : undefined),
      indexes: {
        owner: (pod) => keyOf(workloadOf(pod)),
        readWith: podsKeyOf,
        node: ({ spec }) => spec.nodeName ?? '',
        boundBy: (pod) => (pod.spec.nodeName ? controllerOf(pod)?.uid : undefined),
      },
    });
  }

  private addWorkloads(adapter: WorkloadAdapter): CachedKind['objects'] {
    const { resource } = adapter;
    return this.add<KubeObject, 'owner' | 'uid' | 'controller'>({
      name: resource.kind,
      resource,
      trim: (object) =>
        asksForAccelerators(adapter, object, this.context.settings) ? adapter.trim(object) : undefined,
      indexes: {
        owner: (object) => ownerKey(identify(resource, object)),
        uid: ({ metadata }) => metadata.uid,
        controller: (object) => controllerOf(object)?.uid,
      },
    });
  }

  private addQueues(): Queues {
    const name = ({ metadata }: KubeObject): string => qualifiedName(metadata);
    return {
      requests: this.add<ProvisioningRequest, 'name' | 'owner'>({
        name: provisioningRequests.kind,
        resource: provisioningRequests,
        optional: true,
        trim: (request) => (isServed(request) ? trimRequest(request) : undefined),
        indexes: { name, owner: (request) => ownerKey(ownerOfRequest(request)) },
      }),
      kueueWorkloads: this.add<KueueWorkload, 'name' | 'job'>({
        name: kueueWorkloads.kind,
        resource: kueueWorkloads,
        optional: true,
        trim: (workload) => trimKueueWorkload(workload, this.context.settings),
        indexes: { name, job: ({ metadata }) => metadata.labels?.[JOB_UID] },
      }),
    };
  }

  add<T extends KubeObject, Index extends string = never>(options: StoreOptions<T, Index>): Store<T, Index> {
    const { kube, settings, log, meter } = this.context;
    const { kind, apiVersion } = options.resource;
    const store = new Store(kube, {
      ...options,
      timeout: settings.watchTimeout,
      onError(error) {
        if (isKindNotServed(error)) {
          log.info({ kind, apiVersion }, 'The CRD is not installed; its watch starts when it is');
          return;
        }
        meter.watchRestarted(kind);
        log.warn({ kind, error: messageOf(error) }, 'A watch failed and is restarting');
      },
    });
    this.stores.push(store as unknown as Store<KubeObject>);
    return store;
  }

  controlsOf(stored: ConfigMap | undefined): Controls {
    const controls = (stored && this.parsedControls.get(stored)) ?? controlsIn(stored?.data);
    if (stored) this.parsedControls.set(stored, controls);
    return controls;
  }

  /** What another worker's cache has to reach to know all that this one knows. */
  versions(): Versions {
    const queues = this.queues ? [this.queues.requests, this.queues.kueueWorkloads] : [];
    const read = [
      this.nodes,
      this.controls,
      this.pods ?? [],
      this.kinds.map(({ objects }) => objects),
      queues,
    ].flat();
    return Object.fromEntries(read.map(({ name, watch }) => [name, watch.latestChange]));
  }

  /** Reads no older than `seen`. Where the cache is behind, or lacks a named object, the API server answers. */
  reader(seen: Versions): ClusterReader {
    const { direct, settings } = this.context;
    const reached = new Map<string, Promise<boolean>>();
    async function find<T extends KubeObject, Index extends string>(
      store: Store<T, Index> | undefined,
      index: Index,
      key: string,
    ): Promise<T[] | undefined> {
      if (!store) return undefined;
      if (!reached.has(store.name)) reached.set(store.name, store.hasReached(seen[store.name]));
      return (await reached.get(store.name)) ? store.find(index, key) : undefined;
    }
    const kindOf = ({ kind }: { kind: string }): CachedKind | undefined =>
      this.kinds.find(({ adapter }) => adapter.resource.kind === kind);
    const podsAt = (node: string): Promise<Pod[] | undefined> => find(this.pods, 'node', node);

    const objects: ObjectReader = {
      object: async (owner) =>
        (await find(kindOf(owner)?.objects, 'owner', ownerKey(owner)))?.at(-1) ?? direct.object(owner),
      podsOf: async (owner, object) =>
        (await find(kindOf(owner) && this.pods, 'readWith', podsKey(owner))) ?? direct.podsOf(owner, object),
      podsOn: async (node) =>
        (await podsAt(node))?.filter((pod) => !hasExited(pod) && usesAccelerator(pod, settings.defaults)) ??
        direct.podsOn(node),
      unscheduledPods: async () => (await podsAt('')) ?? direct.unscheduledPods(),
      node: async (name) => (await find(this.nodes, 'name', name))?.at(-1) ?? direct.node(name),
      nodesOfPool: async (pool) => (await find(this.nodes, 'pool', pool)) ?? direct.nodesOfPool(pool),
      nodesMadeFor: async (owner) =>
        (await find(this.nodes, 'owner', ownerKey(owner))) ?? direct.nodesMadeFor(owner),
      controls: async () => {
        const found = await find(this.controls, 'name', CONTROLS);
        return found ? this.controlsOf(found.at(-1)) : direct.controls();
      },
    };

    const { requests, kueueWorkloads: workloads } = this.queues ?? {};
    const queues: QueueReader = {
      request: async (name) =>
        (await find(requests, 'name', qualifiedName(name)))?.at(-1) ?? direct.queues.request(name),
      async requestsOf(owner) {
        const found = await find(requests, 'owner', ownerKey(owner));
        return found?.length ? found : direct.queues.requestsOf(owner);
      },
      templatesOf: async (request) => {
        const templates = this.templates.get(request) ?? (await direct.queues.templatesOf(request));
        if (templates.every(Boolean)) this.templates.set(request, templates);
        return templates;
      },
      kueueWorkload: async (name) =>
        (await find(workloads, 'name', qualifiedName(name)))?.at(-1) ?? direct.queues.kueueWorkload(name),
      async kueueWorkloadsOf(job) {
        if (workloads?.watch.state === 'unserved') return [];
        const found = await Promise.all(queuedAs(job).map((uid) => find(workloads, 'job', uid)));
        return found.every((some) => some !== undefined) ? found.flat() : direct.queues.kueueWorkloadsOf(job);
      },
    };
    return withQueues(objects, queues, settings);
  }
}
