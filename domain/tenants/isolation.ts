// Keeping a pool for its own pods with no webhook: a taint from its creation, and a toleration for each pod that waits.
import { createHash } from 'node:crypto';
import { tolerates, type Pod, type Taint, type Toleration } from '../kubernetes.ts';
import { NAMESPACE_TAINT, TOLERATED_AT, WORKLOAD_TAINT } from '../labels.ts';
import { ownerKey, type WorkloadOwner } from '../owner.ts';
import type { PoolShape } from '../pool.ts';
import type { Settings } from '../settings/settings.ts';
import { timeOf } from '../time.ts';

/** The scheduler's verdict on a pod predates its tolerations until it has had this long to try again. */
const RETRIED_WITHIN = 3000;

/** The value of a workload's taint. The bare pods of a namespace share machines, and so share this. */
export const tokenOf = (owner: WorkloadOwner): string =>
  owner.kind === 'Pod' ? 'pods' : createHash('sha1').update(ownerKey(owner)).digest('hex').slice(0, 16);

export function taintsFor(owner: WorkloadOwner, { tenants: { isolation } }: Settings): Taint[] {
  const taints: Taint[] = [
    { key: NAMESPACE_TAINT, value: owner.namespace, effect: 'NoSchedule' },
    { key: WORKLOAD_TAINT, value: tokenOf(owner), effect: 'NoSchedule' },
  ];
  return taints.slice(0, { none: 0, namespace: 1, workload: 2 }[isolation]);
}

/** GKE matches a queued pool against a request's template, which we cannot add to. Only that request's pods get its Nodes. */
export const isolated = <T extends PoolShape>(pool: T, owner: WorkloadOwner, settings: Settings): T =>
  pool.flexStart?.queued ? pool : { ...pool, taints: [...pool.taints, ...taintsFor(owner, settings)] };

/** What a pod lacks to run on the pools of these owners. */
export const missingTolerations = (
  { spec }: Pod,
  owners: WorkloadOwner[],
  settings: Settings,
): Toleration[] =>
  owners
    .flatMap((owner, index) => taintsFor(owner, settings).slice(Math.min(index, 1)))
    .filter((taint) => !tolerates(spec.tolerations, taint))
    .map((taint) => ({ ...taint, operator: 'Equal' }));

/** Whether a pod may be unschedulable only for lack of our tolerations. */
export const awaitsTolerations = (
  pod: Pod,
  owner: WorkloadOwner,
  settings: Settings,
  now: number,
): boolean => {
  const age = now - (timeOf(pod.metadata.annotations?.[TOLERATED_AT]) ?? 0);
  return missingTolerations(pod, [owner], settings).length > 0 || Math.abs(age) < RETRIED_WITHIN;
};

export const isOurTaint = ({ key }: Taint): boolean => key === NAMESPACE_TAINT || key === WORKLOAD_TAINT;

export const namespaceKeptFor = ({ taints }: PoolShape): string | undefined =>
  taints.find(({ key }) => key === NAMESPACE_TAINT)?.value;
