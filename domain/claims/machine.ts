// Which pool and which Nodes are a claim's. Names alone do not tell: they are reused, and anyone can pick one.
import { hasFinalizer, isDeleting, poolOf, type Node, type NodeClaim } from '../kubernetes.ts';
import { ownershipOf, type Ours } from '../ownership.ts';
import type { CloudPool } from '../pool.ts';
import { DRAINED, TERMINATION } from './keys.ts';

type Labelled = Pick<CloudPool, 'name' | 'labels'>;

/** The ownership of a pool that was made for a claim of its own name. */
export function claimOwnership(pool: Labelled, clusterUid: string): Ours | undefined {
  const ownership = ownershipOf(pool, clusterUid);
  return ownership.ours && ownership.owner.kind === 'NodeClaim' && ownership.owner.name === pool.name
    ? ownership
    : undefined;
}

export function nodeOwnership(node: Node, clusterUid: string): Ours | undefined {
  const name = poolOf(node);
  // Karpenter's Nodes can carry KAITO's labels too. They answer to a claim that is not named after a pool.
  const others = node.metadata.ownerReferences?.some(
    (owner) => owner.kind === 'NodeClaim' && owner.name !== name,
  );
  return name && !others
    ? claimOwnership({ name, labels: node.metadata.labels ?? {} }, clusterUid)
    : undefined;
}

export const isPaired = (claim: NodeClaim, node: Node): boolean =>
  (Boolean(node.spec.providerID) && node.spec.providerID === claim.status?.providerID) ||
  (node.metadata.ownerReferences ?? []).some(({ uid }) => uid === claim.metadata.uid);

/** False for a Node left over from an earlier pool of the same name. */
export function isNodeOf(pool: CloudPool, node: Node, clusterUid: string): boolean {
  const made = [claimOwnership(pool, clusterUid)?.createdAt, nodeOwnership(node, clusterUid)?.createdAt];
  return made.includes(undefined) || made[0] === made[1];
}

export const isDrained = (node: Node): boolean => node.metadata.annotations?.[DRAINED] !== undefined;

/** A Node that is deleting without our finalizer is past holding for one. */
export const needsDrain = (node: Node): boolean =>
  !isDrained(node) && (!isDeleting(node) || hasFinalizer(node, TERMINATION));
