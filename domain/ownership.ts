import type { Labels } from './kubernetes.ts';
import { isRequest, isWorkload, workloadKeyed, type Owner, type WorkloadOwner } from './owner.ts';
import type { CloudPool } from './pool.ts';

// tpu-provisioner's and gpu-provisioner's labels, so that pools move freely between them and us.
const MANAGER = 'google.com/nodepool-manager';
const JOBSET = 'google.com/tpu-provisioner-jobset-name';
const JOBSET_NAMESPACE = 'google.com/tpu-provisioner-jobset-namespace';
export const OLD_JOBSET = 'provisioner-nodepool-id';
const PARENT_KIND = 'google.com/tpu-provisioner-parent-kind';
const PARENT_NAME = 'google.com/tpu-provisioner-parent-name';
const PARENT_NAMESPACE = 'google.com/tpu-provisioner-parent-namespace';
export const KAITO_OWNERS = ['kaito.sh/workspace', 'kaito.sh/ragengine'];
export const KAITO_NODE_POOL = 'karpenter.sh/nodepool';
export const KAITO_CREATED = 'kaito.sh/creation-timestamp';

const CLUSTER_UID = 'poolwright.dev/cluster-uid';
const OWNER_UID = 'poolwright.dev/owner-uid';
const CREATED = 'poolwright.dev/created';
const CLAIM = 'poolwright.dev/nodeclaim';
const EXPIRES = 'poolwright.dev/expires';
const KIND = 'poolwright.dev/workload-kind';
const NAMESPACE = 'poolwright.dev/workload-namespace';
const GROUP = 'poolwright.dev/group';
/** A name can be longer than a label's value, and then goes on in further labels. */
const NAME = ['', '-2', '-3', '-4', '-5'].map((part) => `poolwright.dev/workload-name${part}`);

/** Keys that a workload may not set, or it could pose as another owner or cluster. */
export const isOwnershipKey = (key: string): boolean =>
  [MANAGER, OLD_JOBSET, CLUSTER_UID, OWNER_UID, CREATED, CLAIM, EXPIRES].includes(key) ||
  [KIND, NAMESPACE, GROUP, ...NAME].includes(key) ||
  key.startsWith('google.com/tpu-provisioner-');

/** The labels that name a workload and a group on a pool. They are not in its adapter, which workflow code cannot load. */
interface Labelling {
  workload: (owner: WorkloadOwner) => Labels;
  group: (owner: WorkloadOwner, name: string) => Labels;
}

const AS_TPU_PROVISIONER: Labelling = {
  workload: ({ namespace, name }) => ({
    [MANAGER]: 'tpu-provisioner',
    [JOBSET]: name,
    [JOBSET_NAMESPACE]: namespace,
  }),
  group: ({ namespace }, name) => ({
    [PARENT_KIND]: 'job',
    [PARENT_NAME]: name,
    [PARENT_NAMESPACE]: namespace,
  }),
};

/** A value has to start and end with a letter or a digit, and no name has this one. */
const CUT = 'Z';

/** Older controllers delete a pool with the labels above when they find no JobSet, so other kinds have none of them. */
const AS_OURS: Labelling = {
  workload({ kind, namespace, name }) {
    const parts = name.length <= 63 ? [name] : (name.match(/.{1,61}/g) ?? []).map((part) => CUT + part + CUT);
    const named = NAME.flatMap((key, index): [string, string][] =>
      parts[index] ? [[key, parts[index]]] : [],
    );
    return { [KIND]: kind.toLowerCase(), [NAMESPACE]: namespace, ...Object.fromEntries(named) };
  },
  group: (_, name) => ({ [GROUP]: name }),
};

const LABELLINGS: Partial<Record<WorkloadOwner['kind'], Labelling>> = { JobSet: AS_TPU_PROVISIONER };

const labelling = ({ kind }: WorkloadOwner, hasTpuProvisioner: boolean): Labelling =>
  (hasTpuProvisioner ? LABELLINGS[kind] : undefined) ?? AS_OURS;

/** Selects the Nodes of the pools made for a workload. */
export const nodeSelectorOf = (owner: WorkloadOwner, hasTpuProvisioner: boolean): string =>
  Object.entries(labelling(owner, hasTpuProvisioner).workload(owner))
    .map((label) => label.join('='))
    .join(',');

export interface Stamp {
  clusterUid: string;
  now: number;
  /** The name of the pod group that a workload's pool is made for. */
  group?: string;
  /** False on a cloud where no older controller has served JobSets, and so none may take their pools. */
  hasTpuProvisioner?: boolean;
}

const seconds = (time: number): string => String(Math.ceil(time / 1000));

export function ownershipLabels(
  owner: Owner,
  { clusterUid, now, group, hasTpuProvisioner = true }: Stamp,
): Labels {
  const common = { [CLUSTER_UID]: clusterUid, [CREATED]: seconds(now) };
  if (owner.kind === 'Manual') return { ...common, [EXPIRES]: seconds(owner.expiresAt) };

  const identified = { ...common, ...(owner.uid && { [OWNER_UID]: owner.uid }) };
  if (owner.kind === 'NodeClaim') return { ...identified, [CLAIM]: owner.name };
  const labels = labelling(owner, hasTpuProvisioner);
  return { ...identified, ...labels.workload(owner), ...(group && labels.group(owner, group)) };
}

/** A pool is planned before the wait for its lease, and its age counts from the create call. */
export const createdNow = (labels: Labels, now: number): Labels => ({ ...labels, [CREATED]: seconds(now) });

export interface Ours {
  ours: true;
  owner: Owner;
  /** The name of the pod group that it was made for. */
  job?: string;
  createdAt?: number;
  /** Made by an older controller, so nothing on it ties it to this cluster. */
  inherited: boolean;
}

export type Ownership = Ours | { ours: false; why: 'NotOurs' | 'OtherCluster' | 'NoOwner' };

/** Each completes "we leave it alone, because ...". */
export const NOT_OURS = {
  NotOurs: 'it does not carry our ownership labels',
  OtherCluster: 'it is labelled for another cluster',
  NoOwner: 'its labels name no owner',
} as const;

/** Reads a pool's labels, or those of one of its Nodes. */
export function ownershipOf(
  { name, labels }: Pick<CloudPool, 'name' | 'labels'>,
  clusterUid: string,
): Ownership {
  const stamped = labels[CLUSTER_UID];
  if (stamped !== undefined && stamped !== clusterUid) return { ours: false, why: 'OtherCluster' };

  const owner = ownerIn(name, labels);
  if (!owner) {
    const marked = stamped !== undefined || labels[MANAGER] === 'tpu-provisioner';
    return { ours: false, why: marked ? 'NoOwner' : 'NotOurs' };
  }
  return {
    ours: true,
    owner,
    job: labels[GROUP] ?? labels[PARENT_NAME],
    createdAt: createdAtOf(labels),
    inherited: stamped === undefined,
  };
}

/** The owner that the labels name, in whichever cluster. Enough to route a hint, never to delete. */
export function ownerIn(pool: string, labels: Labels): Owner | undefined {
  const uid = labels[OWNER_UID];
  if (labels[MANAGER] === 'tpu-provisioner') {
    const name = labels[JOBSET] || labels[OLD_JOBSET];
    return name ? { kind: 'JobSet', namespace: labels[JOBSET_NAMESPACE] || 'default', name, uid } : undefined;
  }
  if (CLUSTER_UID in labels) {
    const name = NAME.map((key) => labels[key] ?? '')
      .join('')
      .replaceAll(CUT, '');
    const workload = workloadKeyed([labels[KIND], labels[NAMESPACE], name].join('/'));
    if (workload) return { ...workload, uid };
    const [claim, expiresAt] = [labels[CLAIM], fromSeconds(labels[EXPIRES])];
    if (claim) return { kind: 'NodeClaim', name: claim, uid };
    return expiresAt === undefined ? undefined : { kind: 'Manual', name: pool, expiresAt };
  }
  const byKaito = KAITO_NODE_POOL in labels && KAITO_OWNERS.some((key) => key in labels);
  return byKaito ? { kind: 'NodeClaim', name: pool } : undefined;
}

/** The request that a pool was made for. It has the pool back whenever the job that it passed to is suspended. */
export function requestBehind({
  name,
  labels,
}: Pick<CloudPool, 'name' | 'labels'>): WorkloadOwner | undefined {
  const owner = ownerIn(name, labels);
  return isWorkload(owner) && isRequest(owner) ? owner : undefined;
}

export const createdAtOf = (labels: Labels): number | undefined =>
  fromSeconds(labels[CREATED]) ?? fromKaitoTime(labels[KAITO_CREATED]);

const fromSeconds = (text = ''): number | undefined =>
  /^\d{1,12}$/.test(text) ? Number(text) * 1000 : undefined;

function fromKaitoTime(text = ''): number | undefined {
  const [, day, time] = /^(\d{4}-\d\d-\d\d)T(\d\d-\d\d-\d\d)Z$/.exec(text) ?? [];
  return day && time ? Date.parse(`${day}T${time.replaceAll('-', ':')}Z`) || undefined : undefined;
}
