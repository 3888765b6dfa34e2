import { configMaps } from '../../activities/capacity/config-maps.ts';
import {
  jobSets,
  nodeClaims,
  nodes,
  pods,
  poolClasses,
  provisioningRequests,
} from '../../kubernetes/resources.ts';
import {
  conditionOf,
  hasExited,
  poolOf,
  qualifiedName,
  type JobSet,
  type KubeObject,
  type Node,
  type NodeClaim,
  type Pod,
} from '../../domain/kubernetes.ts';
import {
  AKS_POOL,
  FOLLOWS,
  FOLLOWS_WORKLOAD,
  GKE_POOL,
  JOBSET_NAME,
  JOBSET_UID,
} from '../../domain/labels.ts';
import { timeOf } from '../../domain/time.ts';
import type { ProvisioningRequest } from '../../domain/workloads/request-object.ts';
import { mirror } from '../../sandbox/controller.ts';
import { CLUSTER_ID, type Sandbox } from '../../sandbox/sandbox.ts';
import type { Deletion, Evidence, Occupant, PodRecord, Remains, ScopedPause } from './evidence.ts';
import { WORKLOAD_LABEL } from './setting.ts';

/** Watches the cluster for the checker, and for workloads that wait on it. */
export class Witness {
  readonly pods: ReadonlyMap<string, Pod>;
  readonly jobSets: ReadonlyMap<string, JobSet>;
  readonly claims: ReadonlyMap<string, NodeClaim>;
  readonly requests: ReadonlyMap<string, ProvisioningRequest>;
  /** Deletes that the cloud accepted while the API server could not be read, or not in time. */
  unseenDeletes = 0;
  private readonly nodes: ReadonlyMap<string, Node>;
  private readonly records = new Map<string, PodRecord & { node?: string }>();
  private readonly ended = new Set<string>();
  private readonly poolOfNode = new Map<string, string | undefined>();
  private readonly claimsDeletedAt: Evidence['claimsDeletedAt'] = {};
  private readonly pauses = new Map<string, ScopedPause>();
  private readonly deletions: Deletion[] = [];

  constructor(
    private readonly sandbox: Sandbox,
    signal: AbortSignal,
  ) {
    const context = { kube: sandbox.kube, signal };
    this.nodes = mirror(context, nodes, {}, (node) => this.poolOfNode.set(node.metadata.name, poolOf(node)));
    this.pods = mirror(context, pods, {}, (pod, gone) => this.note(pod, gone));
    this.jobSets = mirror(context, jobSets, {}, () => undefined);
    this.requests = mirror(context, provisioningRequests, {}, () => undefined);
    this.claims = mirror(context, nodeClaims, {}, ({ metadata }) => {
      const deletedAt = timeOf(metadata.deletionTimestamp);
      if (deletedAt) this.claimsDeletedAt[metadata.name] = deletedAt;
    });
    mirror(context, configMaps, { fieldSelector: 'metadata.name=poolwright' }, ({ data = {} }) => {
      for (const [key, text] of Object.entries(data)) {
        if (!key.startsWith('paused.') || this.pauses.has(text)) continue;
        const { until, ...pause } = JSON.parse(text) as Partial<Omit<ScopedPause, 'until'>> & {
          until: string;
        };
        this.pauses.set(text, { ...pause, from: Date.now(), until: Date.parse(until) });
      }
    });
    sandbox.cloud.ledger.listen((entry) => {
      if (entry.type !== 'deleteAccepted' || entry.life.deletedBy !== 'api') return;
      this.inspect(entry.pool, entry.at).catch(() => this.unseenDeletes++);
    });
  }

  async testimony(): Promise<
    Pick<Evidence, 'pods' | 'claimsDeletedAt' | 'deletions' | 'pauses' | 'remains'>
  > {
    const { records, poolOfNode, claimsDeletedAt, deletions } = this;
    return {
      pods: [...records.values()].map(({ node = '', ...pod }) => ({ ...pod, pool: poolOfNode.get(node) })),
      claimsDeletedAt,
      deletions,
      pauses: [...this.pauses.values()],
      remains: await this.remains(),
    };
  }

  /** Whether the pod with this UID has exited or gone. */
  hasEnded(uid: string): boolean {
    return this.ended.has(uid);
  }

  private note(pod: Pod, gone: boolean): void {
    const { metadata, spec } = pod;
    if (gone || hasExited(pod)) this.ended.add(metadata.uid);
    const earlier = this.records.get(metadata.uid);
    const scheduledAt = timeOf(conditionOf(pod, 'PodScheduled')?.lastTransitionTime);
    this.records.set(metadata.uid, {
      name: qualifiedName(metadata),
      job: metadata.labels?.[JOBSET_NAME]
        ? beside(pod, metadata.ownerReferences?.[0]?.name)
        : workloadOf(pod),
      workload: workloadOf(pod),
      createdAt: Date.parse(metadata.creationTimestamp),
      node: spec.nodeName,
      boundAt: earlier?.boundAt ?? (spec.nodeName ? scheduledAt : undefined),
      removedBy: earlier?.removedBy ?? removedBy(pod) ?? (gone ? Date.now() : undefined),
      evicted:
        earlier?.evicted === true || conditionOf(pod, 'DisruptionTarget')?.reason === 'EvictionByEvictionAPI',
    });
  }

  /** A watch can lag behind the worker's own reads, so it would show pods that had in truth ended. */
  private async inspect(pool: string, at: number): Promise<void> {
    const { kube, provider } = this.sandbox;
    const labelSelector = `${provider === 'gke' ? GKE_POOL : AKS_POOL}=${pool}`;
    const watched = [...this.nodes.values()].filter((node) => poolOf(node) === pool);
    const hosts = await kube.list(nodes, { labelSelector });
    if (hosts.length === 0 && watched.length > 0) throw new Error('Its Nodes went before they were read');
    const bound = await Promise.all(
      hosts.map(({ metadata }) => kube.list(pods, { fieldSelector: `spec.nodeName=${metadata.name}` })),
    );
    const live = bound.flat().filter((pod) => !hasExited(pod));
    const follows = hosts
      .map(
        ({ metadata: { annotations = {} } }) =>
          annotations[FOLLOWS] ?? annotations[FOLLOWS_WORKLOAD]?.replace(/^\w+\//, ''),
      )
      .find(Boolean);
    const occupants = await Promise.all(live.map((pod) => this.occupant(pod)));
    this.deletions.push({ pool, at, follows, occupants });
  }

  private async occupant(pod: Pod): Promise<Occupant> {
    const { namespace, labels = {}, deletionTimestamp } = pod.metadata;
    const name = labels[JOBSET_NAME];
    const jobSet = name ? await this.sandbox.kube.get(jobSets, { namespace, name }) : undefined;
    const live = jobSet?.metadata.uid === labels[JOBSET_UID] && !jobSet?.status?.terminalState;
    return {
      name: qualifiedName(pod.metadata),
      workload: workloadOf(pod),
      leftover: name !== undefined && !live,
      removedBy: removedBy(pod),
      graceEndsAt: timeOf(deletionTimestamp),
    };
  }

  private async remains(): Promise<Remains> {
    const { kube, temporal } = this.sandbox;
    const remains: Remains = { nodes: [], finalizers: [], workflows: [] };
    for (const node of await kube.list(nodes)) {
      const taints = (node.spec.taints ?? []).map(({ key }) => key);
      remains.nodes.push({ name: node.metadata.name, pool: poolOf(node), taints });
    }
    for (const kind of [nodes, nodeClaims, poolClasses]) {
      for (const { metadata } of await kube.list<KubeObject>(kind)) {
        const object = `${kind.kind} ${metadata.name}`;
        remains.finalizers.push(...(metadata.finalizers ?? []).map((finalizer) => ({ object, finalizer })));
      }
    }
    const query = `ExecutionStatus = "Running" AND WorkflowId STARTS_WITH "${CLUSTER_ID}/"`;
    for await (const { type, workflowId, memo } of temporal.workflow.list({ query })) {
      remains.workflows.push({ type, id: workflowId, status: memo?.status });
    }
    return remains;
  }
}

const beside = ({ metadata: { namespace } }: Pod, name: string | undefined): string | undefined =>
  name && qualifiedName({ namespace, name });

const workloadOf = (pod: Pod): string | undefined => {
  const { name, labels = {} } = pod.metadata;
  return beside(pod, labels[JOBSET_NAME] ?? labels[WORKLOAD_LABEL] ?? name);
};

/** `deletionTimestamp` is the end of the grace period, rounded down to a second. */
function removedBy({ metadata }: Pod): number | undefined {
  const end = timeOf(metadata.deletionTimestamp);
  return end && end - (metadata.deletionGracePeriodSeconds ?? 0) * 1000 + 1000;
}
