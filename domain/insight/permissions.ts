import { classKinds } from '../claims/classes.ts';
import { providerOf, servesWorkloads } from '../providers/index.ts';
import type { Settings } from '../settings/settings.ts';
import { adapterFor } from '../workloads/index.ts';

/** One verb on one resource, in the terms of an access review. */
export interface Permission {
  verb: string;
  group: string;
  resource: string;
  subresource?: string;
  name?: string;
  /** Absent for every namespace. */
  namespace?: string;
}

const WATCH = ['get', 'list', 'watch'];

function on(group: string, path: string, verbs: string[], name?: string): Permission[] {
  const [resource = path, subresource] = path.split('/');
  return verbs.map((verb) => ({ verb, group, resource, subresource, name }));
}

const onWorkloads = ({ workloads }: Settings, verbs: string[]): Permission[] =>
  workloads.kinds
    .map((kind) => adapterFor({ kind }).resource)
    .filter(({ plural }) => plural !== 'pods')
    .flatMap(({ apiVersion, plural }) => on(apiVersion.replace(/\/?[^/]*$/, ''), plural, verbs));

const EVERY_PROVIDER = [
  on('', 'namespaces', ['get'], 'kube-system'),
  on('', 'events', ['create', 'get', 'patch']),
  on('', 'nodes', [...WATCH, 'patch']),
  on('karpenter.sh', 'nodeclaims', [...WATCH, 'patch', 'delete']),
  on('poolwright.dev', 'poolclasses/status', ['patch']),
];

const IN_OWN_NAMESPACE = [
  on('', 'configmaps', ['create']),
  ...['poolwright', 'poolwright-ledger'].map((name) => on('', 'configmaps', [...WATCH, 'patch'], name)),
].flat();

const WITH_A_CLOUD = [
  on('karpenter.sh', 'nodeclaims/status', ['patch']),
  on('karpenter.sh', 'nodeclaims/finalizers', ['update']),
  on('', 'nodes', ['delete']),
  on('', 'pods', ['get', 'list', 'delete']),
  on('', 'pods/eviction', ['create']),
  on('', 'persistentvolumeclaims', ['get']),
  on('policy', 'poddisruptionbudgets', ['list']),
  on('storage.k8s.io', 'volumeattachments', ['list']),
];

const FOR_WORKLOADS = [
  on('', 'pods', ['watch']),
  on('', 'persistentvolumes', ['get']),
  on('storage.k8s.io', 'storageclasses', ['get']),
  on('autoscaling.x-k8s.io', 'provisioningrequests', WATCH),
  on('autoscaling.x-k8s.io', 'provisioningrequests/status', ['patch']),
  on('', 'podtemplates', ['get']),
  on('kueue.x-k8s.io', 'workloads', WATCH),
];

/** For tolerations, and for the status of a pod that is its own workload. */
const patchingPods = ({ tenants, workloads }: Settings): Permission[] =>
  tenants.isolation !== 'none' || workloads.kinds.includes('Pod') ? on('', 'pods', ['patch']) : [];

/** What only `doctor` uses, and so what no worker lacks. */
export const doctorsPermissions = (settings: Settings): Permission[] =>
  providerOf(settings).hasCloud ? on('karpenter.sh', 'nodepools', ['list']) : [];

/** What a worker needs. A test keeps it, with `doctorsPermissions`, equal to what the chart grants. */
export function permissionsFor(settings: Settings): Permission[] {
  const classes = new Map(classKinds(settings).map((kind) => [`${kind.plural}.${kind.group}`, kind]));
  return [
    ...EVERY_PROVIDER,
    IN_OWN_NAMESPACE.map((permission) => ({ ...permission, namespace: settings.namespace })),
    ...[...classes.values()].map(({ group, plural }) => on(group, plural, [...WATCH, 'patch'])),
    ...(providerOf(settings).hasCloud ? [...WITH_A_CLOUD, onWorkloads(settings, ['get', 'list'])] : []),
    ...(servesWorkloads(settings)
      ? [...FOR_WORKLOADS, onWorkloads(settings, ['watch', 'patch']), patchingPods(settings)]
      : []),
  ].flat();
}

/** Such as `get, patch nodes; create pods/eviction`. */
export function describePermissions(permissions: Permission[]): string {
  const verbs = new Map<string, string[]>();
  for (const { verb, group, resource, subresource, name, namespace } of permissions) {
    const path = [group ? `${resource}.${group}` : resource, subresource, name].filter(Boolean).join('/');
    const target = namespace ? `${path} in namespace ${namespace}` : path;
    verbs.set(target, [...(verbs.get(target) ?? []), verb]);
  }
  return [...verbs].map(([target, list]) => `${list.join(', ')} ${target}`).join('; ');
}
