import { parseDuration } from '../duration.ts';
import { KEEP_WARM, WORKLOAD_TAINT } from '../labels.ts';
import { isWorkload, sameOwner } from '../owner.ts';
import { tokenOf } from '../tenants/isolation.ts';
import type { PoolFacts } from './deletion.ts';
import { marksOn, type NodeMarks } from './node-marks.ts';

/** How long a pool stays warm when its Nodes say nothing: as it was made, or as the settings say. */
const keepWarmAsMade = ({ existing, settings }: PoolFacts): number =>
  parseDuration(existing.pool.labels[KEEP_WARM] ?? '') ?? settings.pools.keepWarm;

/** As its owner asks, or once that object is gone, as the Nodes recorded. */
const keepWarmAsked = ({ owner, nodes, settings }: PoolFacts): number | undefined =>
  owner.object && isWorkload(owner.id)
    ? (owner.keepWarm ?? settings.pools.keepWarm)
    : marksOn(nodes).keepWarm;

export function warmthEnds(facts: PoolFacts, finishedAt: number): number {
  const { existing, nodes, owner, settings } = facts;
  if (!isWorkload(owner.id) || existing.pool.state !== 'running' || nodes.length === 0) return 0;
  const keepWarm = Math.min(keepWarmAsked(facts) ?? keepWarmAsMade(facts), settings.pools.maxKeepWarm);
  if (keepWarm === 0) return 0;
  return owner.since === undefined
    ? (marksOn(nodes).warmUntil ?? finishedAt + keepWarm)
    : owner.since + keepWarm;
}

/** What the Nodes of a pool that we keep should say. */
export function marksFor(facts: PoolFacts, warmUntil?: number): NodeMarks {
  const { existing, nodes, owner, ownership, settings } = facts;
  const keepWarm = keepWarmAsked(facts);
  // A warm pool is open to its namespace.
  const isKept = settings.tenants.isolation === 'workload' && warmUntil === undefined;
  const keptFor = isKept && isWorkload(owner.id) ? tokenOf(owner.id) : null;
  return {
    ...(existing.pool.taints.some(({ key }) => key === WORKLOAD_TAINT) && { keptFor }),
    follows: isWorkload(owner.id) && !sameOwner(owner.id, ownership.owner) ? owner.id : undefined,
    warmUntil: warmUntil ?? (owner.state === 'finished' ? marksOn(nodes).warmUntil : undefined),
    keepWarm: keepWarm === keepWarmAsMade(facts) ? undefined : keepWarm,
  };
}
