import { readinessOf, type NodeClass, type PoolClassSpec } from '../claims/classes.ts';
import { POOL_CLASS } from '../claims/keys.ts';
import { labelsWhere } from '../claims/registration.ts';
import { isKaitoClaim, usesPoolClass } from '../claims/whose.ts';
import { isDeleting, type Labels, type NodeClaim } from '../kubernetes.ts';
import { CAPACITY_TYPE, INSTANCE_TYPE } from '../labels.ts';
import { KAITO_CREATED, KAITO_NODE_POOL, ownershipLabels } from '../ownership.ts';
import type { Plan, PlanContext } from '../plan.ts';
import type { Offering, PoolSpec } from '../pool.ts';
import { providerOf } from '../providers/index.ts';
import { GIB } from '../quantity.ts';
import type { Settings } from '../settings/settings.ts';
import { tagged } from '../tenants/tags.ts';
import { offeringsFor } from './claim-offerings.ts';
import { admits, listed, requested, unmet } from './claim-requirements.ts';
import { checkedSize, claimPastLimit, enforce } from './limits.ts';
import { isOurKey } from './node-labels.ts';
import { nameProblem } from './pool-name.ts';
import { orRefusal, refuse } from './refusal.ts';

const OS = 'kubernetes.io/os';

/** Label domains that the kubelet or the cloud keeps for itself. */
const RESERVED = /(^|\.)(kubernetes\.io|k8s\.io|cloud\.google\.com|kubernetes\.azure\.com)\/|^agentpool$/;

/** The one-node pools that would serve a claim. `nodeClass` is absent when the cluster has no such object. */
export const planClaim = (claim: NodeClaim, nodeClass: NodeClass | undefined, context: PlanContext): Plan =>
  orRefusal(() => {
    const { settings } = context;
    const badName = nameProblem(claim.metadata.name, settings.cloud.provider);
    if (badName) refuse('InvalidName', badName);
    enforce(claimPastLimit(claim));
    const poolClass = poolClassOf(claim, nodeClass, settings);
    checkSpec(claim);

    const offerings = offeringsFor(claim, machineTypesFor(claim, settings), poolClass, settings);
    const choices = offerings.map((offering) =>
      tagged(specFor(claim, offering, poolClass, context), settings),
    );
    return { choices: checkedSize(choices) };
  });

function poolClassOf(claim: NodeClaim, nodeClass: NodeClass | undefined, settings: Settings): PoolClassSpec {
  const { kind, name } = claim.spec.nodeClassRef;
  if (nodeClass && isDeleting(nodeClass)) refuse('NodeClassTerminating', `${kind} ${name} is being deleted`);
  // KAITO's claims name classes that nobody creates.
  if (!usesPoolClass(claim)) return {};
  if (!nodeClass) refuse('NodeClassNotFound', `${kind} ${name} does not exist`);
  const { status, message } = readinessOf(nodeClass, settings);
  return status === 'True'
    ? (nodeClass.spec ?? {})
    : refuse('NodeClassNotReady', `${kind} ${name}: ${message}`);
}

function checkSpec(claim: NodeClaim): void {
  if (!admits(claim, OS, 'linux')) unmet(claim, OS, 'pools run linux');
  if (!usesPoolClass(claim) && requested(claim, 'storage') <= 0) {
    refuse('NoStorage', 'spec.resources.requests.storage sizes the boot disk; give a size such as 120Gi');
  }
}

function machineTypesFor(claim: NodeClaim, settings: Settings): string[] {
  const types =
    listed(claim, INSTANCE_TYPE) ??
    refuse('NoInstanceType', `spec.requirements needs ${INSTANCE_TYPE} with the operator In`);
  if (types.length === 0) unmet(claim, INSTANCE_TYPE, 'no value is left');
  return providerOf(settings).machineTypesFor(claim, types);
}

function specFor(
  claim: NodeClaim,
  offering: Offering,
  poolClass: PoolClassSpec,
  context: PlanContext,
): PoolSpec {
  const provider = providerOf(context.settings);
  const { name, uid } = claim.metadata;
  const storage = Math.ceil(requested(claim, 'storage') / GIB);
  const disk = { ...poolClass.disk, ...(storage > 0 && { sizeGb: storage }) };
  const common = {
    offering,
    nodeCount: 1,
    labels: {
      ...(provider.servesKaito && isKaitoClaim(claim) ? kaitoLabels(claim, offering) : labelsAskedFor(claim)),
      ...(usesPoolClass(claim) && { [POOL_CLASS]: claim.spec.nodeClassRef.name }),
      [CAPACITY_TYPE]: offering.capacity,
      ...ownershipLabels({ kind: 'NodeClaim', name, uid }, context),
    },
    // Not the startup taints: a cloud puts a pool's taints back when somebody removes them.
    taints: (claim.spec.taints ?? []).map(({ key, value, effect }) => ({ key, value, effect })),
    tags: poolClass.tags,
    disk,
  };
  return provider.claimPool(common, claim, poolClass, context.settings.defaults);
}

/** The claim's labels, and for each requirement on a label of the user's own, its first value. */
function labelsAskedFor(claim: NodeClaim): Labels {
  const required = [...new Set(claim.spec.requirements.map(({ key }) => key))].flatMap((key) => {
    const [first] = listed(claim, key) ?? [];
    return first === undefined || key.startsWith('karpenter.azure.com/') ? [] : [[key, first] as const];
  });
  const labels = { ...Object.fromEntries(required), ...claim.metadata.labels };
  return labelsWhere(labels, (key) => !RESERVED.test(key) && !isOurKey(key));
}

/** With these, gpu-provisioner would take the pool for one of its own. */
const kaitoLabels = (claim: NodeClaim, { machineType }: Offering): Labels => ({
  [KAITO_NODE_POOL]: 'kaito',
  ...labelsAskedFor(claim),
  'kaito.sh/machine-type': machineType.includes('Standard_N') ? 'gpu' : 'cpu',
  [KAITO_CREATED]: claim.metadata.creationTimestamp.replaceAll(':', '-'),
});
