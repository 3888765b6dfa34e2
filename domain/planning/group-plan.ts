import type { Plan, PlanContext } from '../plan.ts';
import { plannerOf } from '../providers/planners.ts';
import { whyNotAllowed } from '../tenants/allowed.ts';
import { isolated } from '../tenants/isolation.ts';
import { tagged } from '../tenants/tags.ts';
import type { PodGroup } from '../workloads/workload.ts';
import { checkedSize, enforce, groupPastLimit } from './limits.ts';
import { usable } from './offerings.ts';
import { orRefusal } from './refusal.ts';

/** The pools that would run this group, best first, or why there are none. */
export const planGroup = (group: PodGroup, context: PlanContext): Plan =>
  orRefusal(() => {
    enforce(groupPastLimit(group));
    const [{ owner }, { settings }] = [group, context];
    const allowed = usable(plannerOf(settings).groupPools(group, context), ({ offering }) =>
      whyNotAllowed(offering, owner.namespace, settings.tenants.allowed),
    );
    return {
      choices: checkedSize(allowed.map((pool) => tagged(isolated(pool, owner, settings), settings, owner))),
    };
  });
