import { parseDuration } from '../duration.ts';
import { hasTaint, type Labels, type Node, type Taint } from '../kubernetes.ts';
import { FOLLOWS, FOLLOWS_WORKLOAD, KEEP, KEEP_WARM, RELEASING, WORKLOAD_TAINT } from '../labels.ts';
import { ownerKey, workloadKeyed, type Owner, type WorkloadOwner } from '../owner.ts';
import { ownershipOf, type Ours } from '../ownership.ts';
import type { CloudPool } from '../pool.ts';

const WARM_UNTIL = 'poolwright.dev/warm-until';
const JOBSET = 'jobset/';

/** Keeps new pods off a pool while its last readings are taken, and from then on. */
const RELEASING_TAINT: Taint = { key: RELEASING, effect: 'NoSchedule' };

/** What we record on a pool's Nodes, where it outlives Temporal's database. Pools are never updated. */
export interface NodeMarks {
  releasing?: boolean;
  follows?: WorkloadOwner;
  warmUntil?: number;
  /** The owner's `keep-warm`, for when its object is no longer there to read. */
  keepWarm?: number;
  /** The value of the taint for one workload. Null lifts it, and without this it stays as it is. */
  keptFor?: string | null;
}

export function marksOn(nodes: Node[]): NodeMarks {
  const first = (key: string): string | undefined =>
    nodes.map(({ metadata }) => metadata.annotations?.[key]).find(Boolean);
  return {
    releasing: nodes.some(isReleasing),
    follows: workloadKeyed(first(FOLLOWS_WORKLOAD) ?? `${JOBSET}${first(FOLLOWS) ?? ''}`),
    warmUntil: Date.parse(first(WARM_UNTIL) ?? '') || undefined,
    keepWarm: parseDuration(first(KEEP_WARM) ?? ''),
  };
}

/** Whom a pool serves: the workload that it has passed to, or else the owner that it was made for. */
export const userOn = (nodes: Node[], { owner }: Ours): Owner => marksOn(nodes).follows ?? owner;

/** The same from a pool's labels, or those of one of its Nodes. Undefined unless it is ours. */
export function userOf(
  pool: Pick<CloudPool, 'name' | 'labels'>,
  nodes: Node[],
  clusterUid: string,
): Owner | undefined {
  const ownership = ownershipOf(pool, clusterUid);
  return ownership.ours ? userOn(nodes, ownership) : undefined;
}

export const isReleasing = (node: Node): boolean => hasTaint(node, RELEASING_TAINT);

export const isKept = (poolLabels: Labels, nodes: Node[]): boolean =>
  [poolLabels, ...nodes.map(({ metadata }) => metadata.labels)].some((labels) => labels?.[KEEP] === 'true');

/** The merge patch that gives a Node these marks, or undefined when it has them. */
export function markPatch(node: Node, marks: NodeMarks): { metadata: object; spec: object } | undefined {
  const { releasing = false, follows, warmUntil, keepWarm, keptFor } = marks;
  const key = follows && ownerKey(follows);
  const annotations = {
    [FOLLOWS]: key?.startsWith(JOBSET) ? key.slice(JOBSET.length) : null,
    [FOLLOWS_WORKLOAD]: key && !key.startsWith(JOBSET) ? key : null,
    [WARM_UNTIL]: warmUntil === undefined ? null : new Date(warmUntil).toISOString(),
    [KEEP_WARM]: keepWarm === undefined ? null : `${keepWarm / 1000}s`,
  };
  const annotated = Object.entries(annotations).every(
    ([key, value]) => (node.metadata.annotations?.[key] ?? null) === value,
  );
  const present = node.spec.taints?.find(({ key }) => key === WORKLOAD_TAINT)?.value ?? null;
  const value = keptFor === undefined ? present : keptFor;
  if (annotated && isReleasing(node) === releasing && value === present) return undefined;
  const taints: Taint[] = [
    ...(node.spec.taints ?? []).filter(({ key }) => key !== RELEASING && key !== WORKLOAD_TAINT),
    ...(value === null ? [] : [{ key: WORKLOAD_TAINT, value, effect: 'NoSchedule' } as const]),
    ...(releasing ? [RELEASING_TAINT] : []),
  ];
  return { metadata: { annotations }, spec: { taints } };
}
