import type { Match } from './matching.ts';
import type { LiveObservation } from './observation.ts';
import type { TrackedPool } from './record.ts';

/** Pools whose group runs or waits elsewhere, or went with an earlier workload of this name, and that no sibling needs. */
export function surplusOf(
  pools: TrackedPool[],
  matches: Match[],
  { workload, groups, unplaced, views }: LiveObservation,
): Set<string> {
  const byName = new Map(groups.map((group) => [group.name, group]));
  const own = pools.filter(({ borrowed }) => !borrowed);
  const inUse = new Set([...groups, ...matches].map(({ pool }) => pool));
  const awaited = new Map(matches.map(({ group, pool }) => [group.name, pool]));
  // A group that has no pods, as in a restart, may be about to need any of them.
  const settled = own.every(
    ({ group }) => group === undefined || byName.has(group) || workload.hasDropped(group),
  );
  const judged = unplaced.length === 0 && groups.every(({ state }) => state !== 'pending');
  const wanted = new Set(
    groups.flatMap(({ state, signature }) => (state === 'waiting' || state === 'pending' ? signature : [])),
  );

  function isUnneeded(pool: TrackedPool): boolean {
    const group = byName.get(pool.group ?? '');
    const { taken = false, occupant } = views.get(pool.name) ?? {};
    // Pods that are on it with no group of their own are those that their group's first pod left behind.
    if (!group) return judged && workload.hasDropped(pool.group) && (taken || !occupant);
    const other = awaited.get(group.name);
    // The other pool may be waiting for this one's chips.
    if (other) return taken || (settled && !views.has(other));
    return settled && group.state === 'bound' && (taken || !wanted.has(group.signature));
  }
  return new Set(own.filter((pool) => !inUse.has(pool.name) && isUnneeded(pool)).map(({ name }) => name));
}
