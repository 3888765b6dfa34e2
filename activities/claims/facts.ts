import { INSTANCE_TERMINATING, TERMINATION } from '../../domain/claims/keys.ts';
import { isNodeOf, isPaired, needsDrain } from '../../domain/claims/machine.ts';
import { isKaitoClaim, isOurClaim } from '../../domain/claims/whose.ts';
import { hasFinalizer, isDeleting, isTrue, type NodeClaim } from '../../domain/kubernetes.ts';
import type { ClaimOwner } from '../../domain/owner.ts';
import { misfitOf } from '../../domain/planning/claim-offerings.ts';
import type { Demand, OwnerFacts } from '../../domain/pools/observation.ts';
import type { Context } from '../context.ts';
import { nodeClaims, refTo } from '../../kubernetes/resources.ts';
import { nodesOfClaim, planFor } from './reads.ts';

/** What a pool's workflow needs to know of its claim. A failed read or a missing CRD throws. */
export async function claimFacts(
  context: Context,
  owner: ClaimOwner,
  wantDemand: boolean,
): Promise<OwnerFacts> {
  const claim = await context.kube.get(nodeClaims, { name: owner.name });
  if (!claim) return { state: 'finished' };

  const { creationTimestamp, deletionTimestamp } = claim.metadata;
  const known = { object: refTo(nodeClaims, claim), createdAt: Date.parse(creationTimestamp) };
  if (!isOurClaim(claim, context.settings.cloud.provider)) return { ...known, state: 'live' };

  const managed = hasFinalizer(claim, TERMINATION);
  if (deletionTimestamp) {
    const undrained = managed ? 'leaving' : 'finished';
    const recorded =
      isTrue(claim, 'InstanceTerminating') || claim.metadata.annotations?.[INSTANCE_TERMINATING];
    // A Node may have joined since the condition was set, and taken pods.
    const isEmptied = recorded && !(await nodesOfClaim(context, claim)).some(needsDrain);
    const state = isEmptied ? 'drained' : undrained;
    return { ...known, state, since: Date.parse(deletionTimestamp) };
  }
  const waiting = wantDemand && managed && !isTrue(claim, 'Launched');
  const hasMaker = isKaitoClaim(claim) || (claim.metadata.ownerReferences ?? []).length > 0;
  return { ...known, state: 'live', hasMaker, demand: waiting ? await demandOf(context, claim) : undefined };
}

async function demandOf(context: Context, claim: NodeClaim): Promise<Demand> {
  const [{ plan, signature }, nodes] = await Promise.all([
    planFor(context, claim),
    nodesOfClaim(context, claim),
  ]);
  const leaving = nodes.filter((node) => isDeleting(node) && !isPaired(claim, node));
  return {
    plan,
    signature,
    // The pool of an earlier claim of this name is no use once its Node is on the way out.
    misfit: (pool) =>
      leaving.some((node) => isNodeOf(pool, node, context.clusterUid))
        ? 'its Node is being deleted'
        : misfitOf(claim, pool),
    since: Date.parse(claim.metadata.creationTimestamp),
    priority: 0,
    whole: {},
  };
}
