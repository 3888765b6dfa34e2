import type { CloudPool } from '../pool.ts';
import { plannerOf } from '../providers/planners.ts';
import type { Settings } from '../settings/settings.ts';
import { isOurTaint, namespaceKeptFor } from '../tenants/isolation.ts';
import type { PodGroup } from '../workloads/workload.ts';

/**
 * Why the group cannot run on that pool, or undefined if it can. A misfit may cost the pool its life, so only
 * what the workload asks for counts: never a default of ours, and never an annotation that we cannot read.
 */
export function misfit(pool: CloudPool, group: PodGroup, settings: Settings): string | undefined {
  if (settings.tenants.isolation === 'none') return plannerOf(settings).misfit(pool, group, settings);
  const keptFor = namespaceKeptFor(pool) ?? group.owner.namespace;
  if (keptFor !== group.owner.namespace) return `it is kept for namespace ${keptFor}`;
  // Its pods get the tolerations, and the Nodes' taint for a workload follows whom the pool serves.
  return plannerOf(settings).misfit(
    { ...pool, taints: pool.taints.filter((taint) => !isOurTaint(taint)) },
    group,
    settings,
  );
}
