import { parseDuration } from '../duration.ts';
import { KEEP_WARM } from '../labels.ts';
import { sameOwner } from '../owner.ts';
import { marksOn, type NodeMarks } from './node-marks.ts';
import type { Keep, PoolFacts } from './step.ts';

/** How long a pool stays warm when its Nodes say nothing: as it was made, or as the settings say. */
const keepWarmOf = ({ pool, settings }: PoolFacts): number =>
  parseDuration(pool.labels[KEEP_WARM] ?? '') ?? settings.pools.keepWarm;

export function warmthEnds(facts: PoolFacts, finishedAt: number): number {
  const { pool, nodes, keeper, standing, settings } = facts;
  if (keeper.kind !== 'JobSet' || pool.state !== 'running' || nodes.length === 0) return 0;
  const marks = marksOn(nodes);
  const keepWarm = Math.min(
    standing.keepWarm ?? marks.keepWarm ?? keepWarmOf(facts),
    settings.pools.maxKeepWarm,
  );
  if (keepWarm === 0) return 0;
  return standing.since === undefined
    ? (marks.warmUntil ?? finishedAt + keepWarm)
    : standing.since + keepWarm;
}

/** What the Nodes of a pool that we keep should say. */
export function marksFor(facts: PoolFacts, step: Keep): NodeMarks {
  const { nodes, keeper, ownership, standing } = facts;
  const current = marksOn(nodes);
  const keepWarm = standing.keepWarm ?? current.keepWarm;
  const finished = standing.state === 'finished';
  return {
    follows: keeper.kind === 'JobSet' && !sameOwner(keeper, ownership.owner) ? keeper : undefined,
    warmUntil: step.phase === 'Warm' ? step.until : finished ? current.warmUntil : undefined,
    keepWarm: keepWarm === keepWarmOf(facts) ? undefined : keepWarm,
  };
}
