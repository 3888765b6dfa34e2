import { looksStranded, type Sweep } from '../../domain/collector/judge.ts';
import { keep, keepInDoubt, type Verdict } from '../../domain/collector/verdict.ts';
import { freezesClaims } from '../../domain/controls/pause.ts';
import type { NodeClaim } from '../../domain/kubernetes.ts';
import { ownerKey } from '../../domain/owner.ts';
import { timeOf } from '../../domain/time.ts';
import { isClaimProtected, nodesOfClaim, provenPool } from '../claims/reads.ts';
import type { Context } from '../context.ts';
import { nodeClaims } from '../../kubernetes/resources.ts';
import { inParallel } from '../parallel.ts';
import { attempt, type Survey } from './survey.ts';

const STRANDED = 'its pool is gone and its Node is not Ready';

/** Finds the claims that have lost their machine. */
export function judgeClaims(
  context: Context,
  { pools, ourClaims, nodesOf }: Survey,
  sweep: Sweep,
): Promise<Verdict[]> {
  const listed = new Set(pools.map(({ name }) => name));
  const suspects = ourClaims.filter((claim) => {
    const nodes = nodesOf(claim.metadata.name);
    return !listed.has(claim.metadata.name) && 'value' in nodes && looksStranded(claim, nodes.value, sweep);
  });

  return inParallel(suspects, async (claim): Promise<Verdict> => {
    const { name, creationTimestamp } = claim.metadata;
    const subject = {
      name,
      owner: ownerKey({ kind: 'NodeClaim', name }),
      createdAt: timeOf(creationTimestamp),
    };
    const stranded = await attempt(isStranded(context, claim, sweep));
    if ('error' in stranded) return keepInDoubt(subject, 'confirm that its pool is gone', stranded);
    if (!stranded.value) return keep(subject, 'a direct read found its pool, or its Node Ready');
    if (sweep.controls && freezesClaims(sweep.controls.pauses, sweep.now))
      return keep(subject, `${STRANDED}, but deletes are frozen`);

    return { ...subject, action: 'DeleteClaim', reason: STRANDED };
  });
}

/** A list can leave a pool out, so both witnesses are heard again, directly. */
const isStranded = async (context: Context, claim: NodeClaim, sweep: Sweep): Promise<boolean> =>
  !(await provenPool(context, claim.metadata.name)) &&
  looksStranded(claim, await nodesOfClaim(context, claim), sweep);

/** So that whoever made the claim makes a new one. The sweep's proof may be old by now, so it takes its own. */
export async function deleteStrandedClaim(context: Context, name: string): Promise<void> {
  const { kube, tell, settings, clusterUid } = context;
  const claim = await kube.get(nodeClaims, { name });
  if (!claim || !(await isStranded(context, claim, { settings, clusterUid, now: Date.now() }))) return;
  if (await isClaimProtected(context, name)) return;
  const { metadata } = claim;
  await kube.delete(nodeClaims, metadata);
  const { apiVersion, kind } = nodeClaims;
  await tell(
    {
      on: [{ apiVersion, kind, namespace: settings.namespace, name: metadata.name }],
      type: 'Normal',
      reason: 'StrandedNodeClaimDeleted',
      message: `The collector deleted NodeClaim ${metadata.name}, because ${STRANDED}.`,
    },
    { recurring: true },
  );
}
