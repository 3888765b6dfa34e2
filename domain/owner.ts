/** Those that the operator turns on. */
export const WORKLOAD_KINDS = [
  'JobSet',
  'Job',
  'LeaderWorkerSet',
  'RayCluster',
  'Deployment',
  'StatefulSet',
  'Pod',
] as const;

/** Always on, since a request has to name us. */
export const REQUEST_KIND = 'ProvisioningRequest';

export const ALL_WORKLOAD_KINDS = [...WORKLOAD_KINDS, REQUEST_KIND] as const;

export type WorkloadKind = (typeof ALL_WORKLOAD_KINDS)[number];

export interface WorkloadOwner {
  kind: WorkloadKind;
  namespace: string;
  name: string;
  /** Absent on pools made by an older controller. */
  uid?: string;
}

export interface ClaimOwner {
  kind: 'NodeClaim';
  name: string;
  uid?: string;
}

/** Somebody who started a pool by hand. `name` is the pool's. */
export interface ManualOwner {
  kind: 'Manual';
  name: string;
  expiresAt: number;
}

export type Owner = WorkloadOwner | ClaimOwner | ManualOwner;

/** Leaves the UID out: a live owner of the same name keeps a pool that fits it. */
export const ownerKey = (owner: Owner): string =>
  isWorkload(owner)
    ? `${owner.kind.toLowerCase()}/${owner.namespace}/${owner.name}`
    : `${owner.kind.toLowerCase()}/${owner.name}`;

export const sameOwner = (a: Owner | undefined, b: Owner | undefined): boolean =>
  a !== undefined && b !== undefined && ownerKey(a) === ownerKey(b);

export function describeOwner(owner: Owner): string {
  if (owner.kind === 'Manual') return `a request by hand until ${new Date(owner.expiresAt).toISOString()}`;
  return `${owner.kind} ${isWorkload(owner) ? `${owner.namespace}/` : ''}${owner.name}`;
}

export const isWorkload = (owner: Owner | undefined): owner is WorkloadOwner =>
  owner !== undefined && 'namespace' in owner;

export const isRequest = ({ kind }: Pick<Owner, 'kind'>): boolean => kind === REQUEST_KIND;

export const isName = (name: unknown): boolean =>
  typeof name === 'string' && /^[a-z0-9][-a-z0-9.]{0,252}$/.test(name);

/** The inverse of `ownerKey`, for text that anybody may have written. */
export function workloadKeyed(key: string): WorkloadOwner | undefined {
  const [word, namespace, name, ...rest] = key.split('/');
  const owner = { kind: ALL_WORKLOAD_KINDS.find((kind) => kind.toLowerCase() === word), namespace, name };
  return rest.length === 0 && isOwner(owner) && isWorkload(owner) ? owner : undefined;
}

/** For one that comes in a message. Its names go into paths, selectors and workflow IDs. */
export function isOwner(value: unknown): value is Owner {
  const { kind, namespace, name, uid } = Object(value) as Record<string, unknown>;
  const isKnown =
    kind === 'NodeClaim'
      ? namespace === undefined
      : ALL_WORKLOAD_KINDS.some((known) => known === kind) && isName(namespace);
  return isKnown && isName(name) && (uid === undefined || typeof uid === 'string');
}
