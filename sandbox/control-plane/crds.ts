import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Kube } from '../../kubernetes/client.ts';
import { isServed } from '../../kubernetes/discovery.ts';
import {
  jobSets,
  kueueWorkloads,
  nodeClaims,
  poolClasses,
  provisioningRequests,
  resource,
  type Resource,
} from '../../kubernetes/resources.ts';
import { flags, run } from '../child.ts';
import { leaderWorkerSets } from '../leader-worker-set/api.ts';
import { packagePath } from '../paths.ts';
import { rayClusters } from '../ray/api.ts';
import { eventually } from '../wait.ts';
import type { Admin } from './control-plane.ts';

const CUSTOM_RESOURCES = {
  JobSet: jobSets,
  NodeClaim: nodeClaims,
  AKSNodeClass: resource('karpenter.azure.com/v1beta1', 'AKSNodeClass', 'aksnodeclasses'),
  ECSNodeClass: resource('karpenter.k8s.alibabacloud/v1alpha1', 'ECSNodeClass', 'ecsnodeclasses'),
  PoolClass: poolClasses,
  LeaderWorkerSet: leaderWorkerSets,
  RayCluster: rayClusters,
  ProvisioningRequest: provisioningRequests,
  Workload: kueueWorkloads,
};

export type CustomKind = keyof typeof CUSTOM_RESOURCES;

export const CUSTOM_KINDS = Object.keys(CUSTOM_RESOURCES) as CustomKind[];

/** Few suites need the others, whose real definitions are slow to install. */
export const DEFAULT_KINDS: CustomKind[] = [
  'JobSet',
  'NodeClaim',
  'AKSNodeClass',
  'ECSNodeClass',
  'PoolClass',
];

function definitionOf(kind: CustomKind, dir = process.env.POOLWRIGHT_CRD_DIR): string {
  if (kind === 'PoolClass') return packagePath('deploy/poolwright/crds');
  const { apiVersion, plural } = CUSTOM_RESOURCES[kind];
  const name = `${apiVersion.replace(/\/.*/, '')}_${plural}.yaml`;
  const own = join(packagePath('sandbox/crds'), name);
  const path = dir ? join(dir, name) : own;
  if (existsSync(path)) return path;
  if (!DEFAULT_KINDS.includes(kind)) return own;
  throw new Error(`POOLWRIGHT_CRD_DIR has no definition of ${kind}: ${path} is missing`);
}

/** Installs the definitions, and waits until their kinds are served. */
export async function installCrds(
  kubectl: string,
  admin: Admin,
  kinds: CustomKind[],
  dir?: string,
): Promise<void> {
  if (kinds.length === 0) return;
  const { kube, kubeconfig } = admin;
  // The real JobSet definition is most of a megabyte, which kubectl reads far faster than we would.
  const filename = kinds.map((kind) => definitionOf(kind, dir));
  const options = { kubeconfig, filename, validate: false, 'cache-dir': '' };
  await run(kubectl, ['create', ...flags(options)]);
  await Promise.all(kinds.map((kind) => eventually(() => isReady(kube, CUSTOM_RESOURCES[kind]))));
}

/** Discovery can lag, and a garbage collector that starts before it misses the kind for 30 s. */
async function isReady(kube: Kube, served: Resource<unknown>): Promise<boolean> {
  await kube.list(served);
  return isServed(kube, served);
}

export async function untilNoneServed(kube: Kube): Promise<void> {
  for (const each of Object.values(CUSTOM_RESOURCES))
    await eventually(async () => !(await isServed(kube, each)));
}
