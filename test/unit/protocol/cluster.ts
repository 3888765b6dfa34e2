// Kubernetes: JobSets of one-host slices, their controller, the scheduler and Nodes.
import type { ClusterReader } from '../../../activities/cluster/reader.ts';
import { controlsIn } from '../../../domain/controls/stored.ts';
import {
  hasExited,
  isDeleting,
  poolOf,
  rfc3339,
  type Condition,
  type JobSet,
  type KubeObject,
  type Node,
  type Pod,
} from '../../../domain/kubernetes.ts';
import { GKE_POOL, JOBSET_UID, ZONE } from '../../../domain/labels.ts';
import { ownerKey, sameOwner, type WorkloadOwner } from '../../../domain/owner.ts';
import { ownerIn } from '../../../domain/ownership.ts';
import { TPU_TOPOLOGY } from '../../../domain/planning/keys.ts';
import type { CloudPool } from '../../../domain/pool.ts';
import { isReleasing, markPatch, marksOn, type NodeMarks } from '../../../domain/pools/node-marks.ts';
import { jobSetAdapter as adapter } from '../../../domain/workloads/job-set.ts';
import { jobSetOf, leadersOf } from '../planning/workloads.ts';
import { SECOND, type Clock } from './clock.ts';

export const ACCELERATOR = 'tpu-v6e-slice';
const CHIPS: Record<string, number> = { '2x2': 4, '2x4': 8 };

const topologyOf = ({ spec }: Pod): string => spec.nodeSelector?.[TPU_TOPOLOGY] ?? '';
export const chipsFor = (pod: Pod): number => CHIPS[topologyOf(pod)];
export const ownerOf = ({ metadata: { namespace = '', name } }: JobSet): WorkloadOwner => ({
  kind: 'JobSet',
  namespace,
  name,
});

/** Objects are replaced and never changed, as in a cache. */
class Store<T extends KubeObject> {
  private readonly objects = new Map<string, T>();
  private readonly listeners: ((now?: T, before?: T) => void)[] = [];

  constructor(private readonly keyOf: (object: T) => string) {}

  all = (): T[] => [...this.objects.values()];
  get = (key: string): T | undefined => this.objects.get(key);
  find = (_index: string, key: string): T[] => [this.get(key) ?? []].flat() as T[];
  onChange = (listener: (now?: T, before?: T) => void): unknown => this.listeners.push(listener);

  put(object: T): void {
    const before = this.get(this.keyOf(object));
    this.objects.set(this.keyOf(object), object);
    for (const listener of this.listeners) listener(object, before);
  }

  remove(object: T): void {
    const before = this.get(this.keyOf(object));
    if (this.objects.delete(this.keyOf(object))) for (const each of this.listeners) each(undefined, before);
  }
}

export class Cluster {
  readonly jobSets = new Store<JobSet>((jobSet) => ownerKey(ownerOf(jobSet)));
  readonly pods = new Store<Pod>(({ metadata }) => metadata.uid);
  readonly nodes = new Store<Node>(({ metadata }) => metadata.name);
  /** When the scheduler last gave a JobSet a pool that was made for another. */
  takenAt = 0;
  private uids = 0;
  /** By Node, the namespace of each pod that was ever bound to it. */
  private readonly landed: [node: string, namespace: string][] = [];

  readonly reader: ClusterReader = {
    object: (owner) => Promise.resolve(this.jobSets.get(ownerKey(owner))),
    podsOf: (owner) =>
      Promise.resolve(this.pods.all().filter((pod) => sameOwner(adapter.ownerOf(pod), owner))),
    podsOn: (node) => Promise.resolve(this.podsOn(node)),
    unscheduledPods: () => Promise.resolve(this.pods.all().filter(({ spec }) => !spec.nodeName)),
    controls: () => Promise.resolve(controlsIn()),
    node: (name) => Promise.resolve(this.nodes.get(name)),
    nodesOfPool: (pool) => Promise.resolve(this.nodesOf(pool)),
    nodesMadeFor: (owner) =>
      Promise.resolve(
        this.nodes.all().filter(({ metadata }) => sameOwner(ownerIn('', metadata.labels ?? {}), owner)),
      ),
  };

  constructor(private readonly clock: Clock) {
    for (const store of [this.jobSets, this.pods, this.nodes])
      store.onChange(() => {
        clock.after(clock.between(1, 1500), () => this.control());
        clock.after(clock.between(1, 1500), () => this.schedule());
      });
  }

  nodesOf = (pool: string): Node[] => this.nodes.all().filter((node) => poolOf(node) === pool);
  podsOn = (node: string): Pod[] =>
    this.pods.all().filter((pod) => pod.spec.nodeName === node && !hasExited(pod));
  podsOf = ({ metadata: { uid } }: JobSet): Pod[] =>
    this.pods.all().filter(({ metadata }) => metadata.labels?.[JOBSET_UID] === uid);
  live = (): JobSet[] => this.jobSets.all().filter((each) => adapter.lifecycleOf(each).state === 'live');
  /** The pods of live JobSets that run on a pool. */
  usersOf = (pool: string): Pod[] =>
    this.live()
      .flatMap(this.podsOf)
      .filter(
        (pod) =>
          !isDeleting(pod) &&
          this.nodesOf(pool).some((node) => this.podsOn(node.metadata.name).includes(pod)),
      );

  namespacesOn = (pool: string): string[] =>
    this.nodesOf(pool).flatMap(({ metadata }) =>
      this.landed.flatMap(([node, namespace]) => (node === metadata.name ? namespace : [])),
    );

  /** Takes the place of any namesake. */
  submit(owner: WorkloadOwner, topology: string, replicas: number): void {
    this.delete(owner);
    const { spec } = jobSetOf({ tpu: [ACCELERATOR, topology, CHIPS[topology]], replicas });
    this.jobSets.put({ metadata: { ...this.stamp(), namespace: owner.namespace, name: owner.name }, spec });
  }

  delete(owner: WorkloadOwner): void {
    const jobSet = this.jobSets.get(ownerKey(owner));
    if (jobSet) this.jobSets.remove(jobSet);
  }

  restart(jobSet: JobSet): void {
    this.jobSets.put({ ...jobSet, status: { restarts: (jobSet.status?.restarts ?? 0) + 1 } });
    this.podsOf(jobSet).forEach((pod) => this.terminate(pod));
  }

  suspend(jobSet: JobSet, suspend: boolean): void {
    const conditions = suspend ? [this.condition('Suspended')] : [];
    const metadata = { ...jobSet.metadata, generation: (jobSet.metadata.generation ?? 0) + 1 };
    this.jobSets.put({
      metadata,
      spec: { ...jobSet.spec, suspend },
      status: { ...jobSet.status, conditions },
    });
  }

  complete(jobSet: JobSet): void {
    for (const pod of this.podsOf(jobSet))
      if (pod.spec.nodeName) this.pods.put({ ...pod, status: { phase: 'Succeeded' } });
    this.jobSets.put({ ...jobSet, status: { conditions: [this.condition('Completed')] } });
  }

  addNode({ name, labels, offering, accelerator }: CloudPool): void {
    const added = {
      [GKE_POOL]: name,
      [ZONE]: offering.zone ?? '',
      [TPU_TOPOLOGY]: accelerator?.topology ?? '',
    };
    this.nodes.put({
      metadata: { ...this.stamp(), name: `${name}-${this.uids}`, labels: { ...labels, ...added } },
      spec: {},
      status: { conditions: [this.condition('Ready')] },
    });
  }

  removeNodes(pool: string): void {
    for (const node of this.nodesOf(pool)) {
      this.nodes.remove(node);
      for (const pod of this.podsOn(node.metadata.name)) this.pods.remove(pod);
    }
  }

  /** Marks that are not given stay as they are when `merge` is set. */
  mark(pool: string, marks: NodeMarks, merge = false): void {
    for (const node of this.nodesOf(pool)) {
      const patch = markPatch(node, merge ? { ...marksOn([node]), ...marks } : marks);
      if (!patch) continue;
      const given = Object.entries((patch.metadata as { annotations: object }).annotations);
      const annotations = Object.fromEntries(given.filter(([, value]) => value !== null));
      this.nodes.put({ ...node, metadata: { ...node.metadata, annotations }, spec: patch.spec });
    }
  }

  private stamp(): Omit<KubeObject['metadata'], 'name'> {
    return { uid: `uid-${++this.uids}`, resourceVersion: '1', creationTimestamp: rfc3339(this.clock.now) };
  }

  private condition(type: string, more?: Partial<Condition>): Condition {
    return { type, status: 'True', lastTransitionTime: rfc3339(this.clock.now), ...more };
  }

  private terminate(pod: Pod): void {
    if (isDeleting(pod)) return;
    if (!pod.spec.nodeName || hasExited(pod)) return this.pods.remove(pod);
    const deletionTimestamp = rfc3339(this.clock.now + 30 * SECOND);
    this.pods.put({
      ...pod,
      metadata: { ...pod.metadata, deletionTimestamp, deletionGracePeriodSeconds: 30 },
    });
    this.clock.after(this.clock.between(100, 29 * SECOND), () => this.pods.remove(pod));
  }

  /** A Job gets its pod once its last has gone. A namesake does not wait for its predecessor's. */
  private control(): void {
    const live = this.live();
    const kept = new Set([
      ...live.flatMap(this.podsOf),
      ...this.jobSets.all().flatMap(this.podsOf).filter(hasExited),
    ]);
    for (const pod of this.pods.all()) if (!kept.has(pod)) this.terminate(pod);
    for (const jobSet of live) {
      const present = this.podsOf(jobSet).map(({ metadata }) => metadata.name);
      if (present.length === jobSet.spec.replicatedJobs?.[0].replicas) continue;
      for (const { metadata, spec } of leadersOf(jobSet))
        if (!present.includes(metadata.name))
          this.pods.put({ metadata: { ...metadata, ...this.stamp() }, spec, status: { phase: 'Pending' } });
    }
  }

  /** Any waiting pod, on any Node that is free and fits, whoever it was made for. */
  private schedule(): void {
    const unbound = this.pods.all().filter(({ spec }) => !spec.nodeName);
    while (unbound.length > 0) {
      const [pod] = unbound.splice(this.clock.between(0, unbound.length - 1), 1);
      const free = this.nodes
        .all()
        .filter((node) => node.metadata.labels?.[TPU_TOPOLOGY] === topologyOf(pod) && !isReleasing(node))
        .filter(({ metadata }) => this.podsOn(metadata.name).length === 0);
      if (free.length > 0) {
        const { name: nodeName, labels = {} } = this.clock.pick(free).metadata;
        if (!sameOwner(ownerIn('', labels), adapter.ownerOf(pod))) this.takenAt = this.clock.now;
        this.landed.push([nodeName, pod.metadata.namespace ?? '']);
        this.clock.log('bind', pod.metadata.name, nodeName);
        this.pods.put({ ...pod, spec: { ...pod.spec, nodeName }, status: { phase: 'Running' } });
      } else if (!pod.status?.conditions) {
        const conditions = [this.condition('PodScheduled', { status: 'False', reason: 'Unschedulable' })];
        this.pods.put({ ...pod, status: { phase: 'Pending', conditions } });
      }
    }
  }
}
