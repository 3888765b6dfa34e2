import { GKE_POOL } from '../labels.ts';
import type { Plan } from '../plan.ts';
import { flexStartWarnings } from '../providers/gke/flex-start.ts';
import type { PodGroup } from '../workloads/workload.ts';
import { groupPastLimit } from './limits.ts';
import { slicesNamed } from './tpu-sizing.ts';

/** What may go wrong for a group although it gets its pool. */
export function warningsFor(group: PodGroup, plan: Plan): string[] {
  const flexStart = plan.ok ? plan.choices.find((choice) => choice.flexStart) : undefined;
  return [...straddling(group), ...(flexStart ? flexStartWarnings(flexStart, group) : [])];
}

function straddling(group: PodGroup): string[] {
  if (
    !group.canBeExclusive ||
    group.exclusiveTopology === GKE_POOL ||
    group.size < 2 ||
    groupPastLimit(group)
  )
    return [];
  return slicesNamed(group.pod.spec).some(({ hosts }) => hosts > 1)
    ? [
        `without exclusive placement its pods can straddle slices; set the exclusive-topology annotation to ${GKE_POOL}`,
      ]
    : [];
}
