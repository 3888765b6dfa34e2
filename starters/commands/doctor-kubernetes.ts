import { Kube } from '../../kubernetes/client.ts';
import {
  namespaces,
  nodeClaims,
  nodes,
  poolClasses,
  resource,
  type Resource,
} from '../../kubernetes/resources.ts';
import { messageOf } from '../../domain/errors.ts';
import { failed, ok, skipped, warning, type Check } from '../../domain/insight/check.ts';
import { checkKaitoMode, checkSpotNotices } from '../../domain/insight/cluster-checks.ts';
import type { ClusterFacts } from '../../domain/insight/kinds-off.ts';
import { describePermissions, permissionsFor, type Permission } from '../../domain/insight/permissions.ts';
import type { Node } from '../../domain/kubernetes.ts';
import { providerOf } from '../../domain/providers/index.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { adaptersFor } from '../../domain/workloads/index.ts';
import { isServed } from '../../kubernetes/discovery.ts';
import { CONTROLS, read } from '../../activities/capacity/config-maps.ts';
import { limitsIn } from '../../activities/capacity/limits.ts';
import { checkLimits } from '../../domain/insight/limit-checks.ts';
import { checkProvisioners } from './doctor-provisioners.ts';

const accessReviews = resource<{ status: { allowed: boolean } }>(
  'authorization.k8s.io/v1',
  'SelfSubjectAccessReview',
  'selfsubjectaccessreviews',
);
const identityReviews = resource<{ status: { userInfo: { username: string } } }>(
  'authentication.k8s.io/v1',
  'SelfSubjectReview',
  'selfsubjectreviews',
);

const INSTALL = new Map<Resource<unknown>, string>([
  [nodeClaims, 'For claims, install the NodeClaim CRD that comes with Karpenter or KAITO.'],
  [poolClasses, 'For claims that name a PoolClass, run: kubectl apply -f deploy/poolwright/crds'],
]);

export async function checkKubernetes(
  settings: Settings,
): Promise<{ checks: Check[]; cluster?: ClusterFacts }> {
  try {
    const kube = Kube.connect();
    const { username } = (await kube.create(identityReviews, { metadata: {} })).status.userInfo;
    const [access, kinds, system, allNodes] = await Promise.all([
      checkAccess(kube, settings, username),
      checkKinds(kube, settings),
      // A refusal here is reported by the access check.
      kube.get(namespaces, { name: 'kube-system' }).catch(() => undefined),
      kube.list(nodes).catch(() => []),
    ]);
    const checks = [
      ok('Kubernetes', `Signed in as ${username}.`),
      access,
      kinds,
      ...(await checkObjects(kube, settings, allNodes)),
      ...(await checkProvisioners(kube, settings)),
    ];
    return { checks, cluster: system && { clusterUid: system.metadata.uid, nodes: allNodes } };
  } catch (error) {
    const fix = 'Set KUBECONFIG to a file with which `kubectl auth whoami` works, or run this in the pod.';
    const rest = ['RBAC', 'CRDs'].map((name) => skipped(name, 'Needs Kubernetes.'));
    return { checks: [failed('Kubernetes', messageOf(error), fix), ...rest] };
  }
}

/** A list that fails is reported by the checks of access and of kinds. */
async function checkObjects(kube: Kube, settings: Settings, allNodes: Node[]): Promise<Check[]> {
  const kaito = providerOf(settings).servesKaito
    ? [checkKaitoMode(await kube.list(nodeClaims).catch(() => []))]
    : [];
  const live = await read({ kube, settings }, CONTROLS)
    .then((controls) => limitsIn({ kube, settings }, controls))
    .catch(() => ({ limits: [] }));
  return [...kaito, ...checkSpotNotices(allNodes), ...checkLimits(live, settings)];
}

async function checkAccess(kube: Kube, settings: Settings, username: string): Promise<Check> {
  const needed = permissionsFor(settings);
  const allowed = await Promise.all(needed.map((permission) => isAllowed(kube, permission)));
  const missing = needed.filter((_, index) => !allowed[index]);
  if (missing.length === 0) return ok('RBAC', `Has all ${needed.length} permissions that a worker needs.`);
  return failed(
    'RBAC',
    `${username} may not ${describePermissions(missing)}.`,
    `Bind that account to the chart's Role and ClusterRole, installed with provider=${settings.cloud.provider}` +
      ', every kind of WORKLOAD_KINDS under workloads.kinds, and every kind of NODE_CLASS_KINDS under nodeClasses.',
  );
}

const isAllowed = async (kube: Kube, resourceAttributes: Permission): Promise<boolean> =>
  (await kube.create(accessReviews, { metadata: {}, spec: { resourceAttributes } })).status.allowed;

/** One missing kind only turns off its watch. With no kind of workload at all, no pool is ever made. */
async function checkKinds(kube: Kube, settings: Settings): Promise<Check> {
  const { hasCloud } = providerOf(settings);
  const workloads = adaptersFor(settings).map((adapter) => adapter.resource);
  const wanted: Resource<unknown>[] = [...workloads, nodeClaims, ...(hasCloud ? [poolClasses] : [])];
  const served = await Promise.all(wanted.map((kind) => isServed(kube, kind)));
  const missing = wanted.filter((_, index) => !served[index]);
  const names = (kinds: Resource<unknown>[]): string => kinds.map(({ kind }) => kind).join(', ');
  if (missing.length === 0) return ok('CRDs', `Installed: ${names(wanted)}.`);

  const idle = hasCloud && wanted.every((kind) => kind === poolClasses || missing.includes(kind));
  const fix = missing
    .map(
      (each) =>
        INSTALL.get(each) ?? `For ${each.kind}s, install the ${each.kind} controller, if you use them.`,
    )
    .join(' ');
  return (idle ? failed : warning)('CRDs', `Not installed: ${names(missing)}.`, fix);
}
