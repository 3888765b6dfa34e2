import type { Draft, JobSetFacts } from './facts.ts';
import { orphanTest } from './leaders.ts';
import { matchJobs } from './matching.ts';

/** Pools whose Job runs or waits elsewhere, or went with an earlier JobSet of this name, and that no sibling needs. */
export function retireSurplus({ memory }: Draft, facts: JobSetFacts): void {
  const jobs = new Map(facts.jobs.map((job) => [job.key, job]));
  const pools = Object.entries(memory.pools).filter(([, { borrowed }]) => !borrowed);
  const occupied = new Set(facts.jobs.map(({ pool }) => pool));
  const matches = matchJobs(memory, facts);
  const needed = new Set([...matches.values()].map((match) => match?.[0]));
  const isOrphan = orphanTest(facts.jobSet, jobs, facts.settings.defaults);
  // A Job without a leader, as in a restart, may be about to need any of them.
  const settled = pools.every(
    ([, { jobKey }]) => jobKey === undefined || jobs.has(jobKey) || isOrphan(jobKey),
  );
  const judged = facts.jobs.every(({ state }) => state !== 'pending');
  const wanted = new Set(
    facts.jobs.filter(({ state }) => state === 'waiting' || state === 'pending').map((job) => job.signature),
  );

  for (const [name, pool] of pools) {
    const job = jobs.get(pool.jobKey ?? '');
    const unmade = pool.phase === 'Waiting' && !needed.has(name);
    const taken = facts.sightings[name]?.taken === true;
    // Left with its request, it would be made again beside its replacement if it were deleted by hand.
    const replaced = taken && job !== undefined && matches.get(job) !== undefined;
    const unneeded = job
      ? replaced || (settled && job.state === 'bound' && (unmade || taken || !wanted.has(job.signature)))
      : isOrphan(pool.jobKey) && judged && !needed.has(name);
    if (unneeded && !occupied.has(name)) pool.retiring ??= { reason: 'Surplus', since: facts.now };
    else if (pool.retiring?.reason === 'Surplus')
      Object.assign(pool, { retiring: undefined, asked: undefined });
  }
}
