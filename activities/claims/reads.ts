import { isNodeOf, isPaired, nodeOwnership } from '../../domain/claims/machine.ts';
import { specProblem } from '../../domain/claims/shape.ts';
import { freezesClaims } from '../../domain/controls/pause.ts';
import type { Node, NodeClaim } from '../../domain/kubernetes.ts';
import type { Plan } from '../../domain/plan.ts';
import { planClaim } from '../../domain/planning/claim.ts';
import type { CloudPool } from '../../domain/pool.ts';
import { providerOf } from '../../domain/providers/index.ts';
import { readClass } from '../classes/read.ts';
import type { Context } from '../context.ts';
import { nodes } from '../../kubernetes/resources.ts';

/** Usually one. An upgrade adds a second, and a pool of somebody else's with the claim's name gives none. */
export async function nodesOfClaim(context: Context, claim: NodeClaim): Promise<Node[]> {
  const inPool = await context.direct.nodesOfPool(claim.metadata.name);
  const found = inPool.filter((node) => isPaired(claim, node) || nodeOwnership(node, context.clusterUid));
  const name = claim.status?.nodeName;
  if (!name || typeof name !== 'string' || found.some((node) => node.metadata.name === name)) return found;
  // A Node that has lost its labels must not pass for one that is gone.
  const named = await context.kube.get(nodes, { name });
  return named && isPaired(claim, named) ? [...found, named] : found;
}

/** Whether an operator has forbidden us to delete the claim of our own accord. */
export async function isClaimProtected({ direct }: Context, name: string): Promise<boolean> {
  const { pauses, kept } = await direct.controls();
  return kept.has(name) || freezesClaims(pauses, Date.now());
}

/** Like `getPool`, but "not found" counts only from a cluster that is there to be asked. */
export async function provenPool({ cloud }: Context, name: string): Promise<CloudPool | undefined> {
  const pool = await cloud.getPool(name);
  if (!pool) await cloud.checkCluster();
  return pool;
}

/** The pool that this Node is a machine of, if it still exists. */
export async function poolBehind(context: Context, name: string, node: Node): Promise<CloudPool | undefined> {
  const pool = await provenPool(context, name);
  return pool && isNodeOf(pool, node, context.clusterUid) ? pool : undefined;
}

export async function planFor(
  context: Context,
  claim: NodeClaim,
): Promise<{ plan: Plan; signature: string }> {
  const { settings, clusterUid } = context;
  const problem = specProblem(claim);
  if (problem)
    return {
      plan: { ok: false, refusal: { reason: 'InvalidSpec', message: problem } },
      signature: claim.metadata.uid,
    };
  const nodeClass = (await readClass(context, claim.spec.nodeClassRef))?.object;
  return {
    plan: planClaim(claim, nodeClass, { settings, clusterUid, now: Date.now() }),
    // A claim's spec cannot change, so only its class can change what it asks for.
    signature: [claim.metadata.uid, nodeClass?.metadata.uid, nodeClass?.metadata.generation].join('/'),
  };
}

/** Whether the cloud itself is deleting this pool's Nodes, and will register them again. */
export async function isUpgrading({ cloud, settings }: Context, pool: string): Promise<boolean> {
  return providerOf(settings).reimagesNodes === true && (await cloud.getPool(pool))?.upgrading === true;
}
