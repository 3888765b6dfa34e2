// What the cloud's list tells workloads: their own pools, and others' that are on their way and will be left over.
import { groupBy } from '../list.ts';
import { ownerKey, type Owner } from '../owner.ts';
import { ownershipOf } from '../ownership.ts';
import type { PlanContext } from '../plan.ts';
import { misfit } from '../planning/fit.ts';
import { waitingSince } from '../planning/waiting.ts';
import type { CloudPool } from '../pool.ts';
import type { PodGroup } from '../workloads/workload.ts';
import type { CloudView } from './observation.ts';

export type ViewCloud = (owner: Owner, displaced: string[]) => CloudView;

const keyOf = (owner: Owner, group: string | undefined): string => JSON.stringify([ownerKey(owner), group]);

/** Made once for all workloads, so that a burst works each shape out once. `listed` is absent if the list failed. */
export function cloudViews(
  listed: CloudPool[] | undefined,
  waiting: PodGroup[],
  { settings, clusterUid }: Omit<PlanContext, 'now'>,
): ViewCloud {
  const ours = (listed ?? []).flatMap((pool) => {
    const ownership = ownershipOf(pool, clusterUid);
    return ownership.ours ? { pool, owner: ownership.owner, group: ownership.job } : [];
  });
  const provisioning = ours.filter(({ pool }) => pool.state === 'provisioning');
  const poolsOf = groupBy(ours, ({ owner }) => ownerKey(owner));
  const groupsOf = groupBy(waiting, ({ owner }) => ownerKey(owner));
  const byShape = new Map<string, { spares: number; line: PodGroup[] }>();

  /**
   * A group that takes another workload's pool leaves its own, still being made, to the group that it displaced.
   * Pools that nobody waits for by name go to the groups that have none coming, oldest first.
   */
  function sparesLike(group: PodGroup): { spares: number; line: PodGroup[] } {
    const coming = provisioning.filter(({ pool }) => !misfit(pool, group, settings));
    const rivals = waiting.filter((rival) => coming[0] && !misfit(coming[0].pool, rival, settings));
    const madeFor = coming.map(({ owner, group }) => keyOf(owner, group));
    const names = new Set(rivals.map(({ owner, name }) => keyOf(owner, name)));
    const line = rivals
      .filter(({ owner, name }) => !madeFor.includes(keyOf(owner, name)))
      .sort(
        ({ pod: a }, { pod: b }) =>
          waitingSince(a) - waitingSince(b) || a.metadata.uid.localeCompare(b.metadata.uid),
      );
    return { spares: madeFor.filter((key) => !names.has(key)).length, line };
  }

  function isSpareComing(group: PodGroup): boolean {
    const shape = JSON.stringify([group.signature, group.size, group.owner.namespace]);
    const { spares, line } = byShape.get(shape) ?? sparesLike(group);
    byShape.set(shape, { spares, line });
    return Math.max(0, line.indexOf(group)) < spares;
  }

  return (owner, displaced) => ({
    pools:
      listed &&
      (poolsOf.get(ownerKey(owner)) ?? []).map(({ pool, group }) => ({
        name: pool.name,
        group,
        zone: pool.offering.zone,
      })),
    spareFor: (groupsOf.get(ownerKey(owner)) ?? [])
      .filter((group) => displaced.includes(group.name) && isSpareComing(group))
      .map(({ name }) => name),
  });
}
