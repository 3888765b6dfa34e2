import type { NodeClass } from '../domain/claims/classes.ts';
import type { Budget } from '../domain/drain/budgets.ts';
import type {
  JobSet,
  KubeObject,
  Node,
  NodeClaim,
  ObjectRef,
  Pod,
  PodTemplate,
} from '../domain/kubernetes.ts';
import type { KueueWorkload } from '../domain/workloads/kueue.ts';
import type { ProvisioningRequest } from '../domain/workloads/request-object.ts';

/** Where a kind of object is served. */
export interface Resource<T = KubeObject> {
  apiVersion: string;
  kind: string;
  plural: string;
  /** Never set: it carries the type of the objects. */
  type?: T;
}

export const resource = <T = KubeObject>(apiVersion: string, kind: string, plural: string): Resource<T> => ({
  apiVersion,
  kind,
  plural,
});

export const pods = resource<Pod>('v1', 'Pod', 'pods');
export const nodes = resource<Node>('v1', 'Node', 'nodes');
export const namespaces = resource('v1', 'Namespace', 'namespaces');
export const jobSets = resource<JobSet>('jobset.x-k8s.io/v1alpha2', 'JobSet', 'jobsets');
export const nodeClaims = resource<NodeClaim>('karpenter.sh/v1', 'NodeClaim', 'nodeclaims');
export const poolClasses = resource<NodeClass>('poolwright.dev/v1alpha1', 'PoolClass', 'poolclasses');
export const podTemplates = resource<KubeObject & { template?: PodTemplate }>(
  'v1',
  'PodTemplate',
  'podtemplates',
);
export const provisioningRequests = resource<ProvisioningRequest>(
  'autoscaling.x-k8s.io/v1',
  'ProvisioningRequest',
  'provisioningrequests',
);
export const kueueWorkloads = resource<KueueWorkload>('kueue.x-k8s.io/v1beta2', 'Workload', 'workloads');
export const budgets = resource<Budget>('policy/v1', 'PodDisruptionBudget', 'poddisruptionbudgets');

export const refTo = ({ apiVersion, kind }: Resource<unknown>, { metadata }: KubeObject): ObjectRef => ({
  apiVersion,
  kind,
  name: metadata.name,
  namespace: metadata.namespace,
  uid: metadata.uid,
});

export function pathOf(
  { apiVersion, plural }: Resource<unknown>,
  namespace?: string,
  ...rest: string[]
): string {
  const root = apiVersion.includes('/') ? '/apis' : '/api';
  const segments = [...(namespace ? ['namespaces', namespace] : []), plural, ...rest];
  return `${root}/${apiVersion}/${segments.map(encodeURIComponent).join('/')}`;
}
