// Other software that would give a Node to a pod that we give a pool, so that both are paid for.
import type { KubeObject, Pod, Requirement } from '../kubernetes.ts';
import { IGNORE } from '../labels.ts';
import { nameSome } from '../list.ts';
import { GPU_RESOURCE, TPU_RESOURCE } from '../planning/keys.ts';
import { satisfies } from '../planning/requirements.ts';
import type { Accelerator, CloudPool } from '../pool.ts';
import type { Settings } from '../settings/settings.ts';
import { ownerIn } from '../ownership.ts';
import { adaptersFor } from '../workloads/index.ts';
import { warning, type Check } from './check.ts';

const NAME = 'Provisioners';
const CONFINE =
  `confine Poolwright with WORKLOAD_KINDS, WORKLOAD_NAMESPACES and WORKLOAD_SELECTOR, or the label ${IGNORE}=true ` +
  'on a workload: see docs/workloads.md.';

export const TPU_PROVISIONER_NAMESPACE = 'tpu-provisioner-system';

export type AcceleratorType = Pick<Accelerator, 'kind' | 'type'>;

/** A `karpenter.sh` NodePool, which is also how AKS's node auto-provisioning is set up. */
export interface KarpenterPool extends KubeObject {
  spec?: {
    /** Set on one that has a fixed size, and so answers no pod. */
    replicas?: number;
    limits?: Partial<Record<string, string | number>>;
    template?: { spec?: { requirements?: Requirement[] } };
  };
}

/** Whether workloads get pools from us for this kind of accelerator. */
export const serves = (settings: Settings, kind: Accelerator['kind']): boolean =>
  adaptersFor(settings).length > 0 &&
  settings.defaults.resourceTypes.includes(kind === 'tpu' ? TPU_RESOURCE : GPU_RESOURCE);

const rival = (names: string[], what: string, fix: string): Check[] =>
  names.length === 0
    ? []
    : [
        warning(
          NAME,
          `${what}, so one pod may get two machines: ${nameSome(names)}.`,
          `${fix}, or ${CONFINE}`,
        ),
      ];

export const checkAutoProvisioning = (allowed: AcceleratorType[], settings: Settings): Check[] =>
  rival(
    allowed.filter(({ kind }) => serves(settings, kind)).map(({ type }) => type),
    "The cluster's node auto-provisioning makes pools for accelerators too",
    'Remove its limits for them',
  );

export const checkAutoscaledPools = (pools: CloudPool[], settings: Settings): Check[] =>
  rival(
    pools
      .filter(
        ({ autoscaled, accelerator, name, labels }) =>
          autoscaled && !ownerIn(name, labels) && accelerator && serves(settings, accelerator.kind),
      )
      .map(({ name }) => name),
    'The cluster autoscaler adds Nodes to pools with accelerators',
    'Turn their autoscaling off',
  );

export const checkKarpenter = (pools: KarpenterPool[]): Check[] =>
  rival(
    pools.filter(mayLaunchGpus).map(({ metadata }) => metadata.name),
    'Karpenter has NodePools that may launch GPU machines',
    `Give them the limit ${GPU_RESOURCE}: 0`,
  );

export const karpenterUnread = (error: string): Check =>
  warning(
    NAME,
    `Karpenter is installed, and whether it launches GPU machines is unknown: ${error}`,
    'Let these credentials list nodepools.karpenter.sh, as the chart does.',
  );

/** Azure's GPU sizes are the N family. */
const GPU_MACHINES = /^(Standard_N|[ag]\d)/i;

function mayLaunchGpus({ spec = {} }: KarpenterPool): boolean {
  if (spec.replicas !== undefined || String(spec.limits?.[GPU_RESOURCE]) === '0') return false;
  return (spec.template?.spec?.requirements ?? []).every((requirement) => {
    const { key, operator, values = [] } = requirement;
    if (key.endsWith('/sku-family')) return satisfies(requirement, 'N');
    if (/\/(sku|instance)-gpu-/.test(key)) return operator !== 'DoesNotExist';
    const namesMachines = operator === 'In' && /\/(instance-type|instance-family|sku-name)$/.test(key);
    return !namesMachines || values.some((value) => GPU_MACHINES.test(value));
  });
}

/** Its pools and a JobSet's of ours have the same labels, so no setting keeps the two apart. */
export function checkTpuProvisioner(pods: Pod[]): Check[] {
  const running = pods
    .filter(
      ({ metadata, status }) => status?.phase === 'Running' && metadata.name.includes('tpu-provisioner'),
    )
    .map(({ metadata }) => metadata.name);
  if (running.length === 0) return [];
  return [
    warning(
      NAME,
      `tpu-provisioner is running, and both of us make and delete the pools of JobSets: ${nameSome(running)}.`,
      `Scale its Deployment in ${TPU_PROVISIONER_NAMESPACE} to zero: see docs/switching.md.`,
    ),
  ];
}
