// Which pool is for which Job, when the scheduler puts a Job on whichever fits.
import { poolName } from '../planning/pool-name.ts';
import type { Job, JobSetFacts } from './facts.ts';
import type { JobSetMemory, TrackedPool } from './memory.ts';

export type Entry = [name: string, pool: TrackedPool];

/** Pools that a waiting Job could get: made or on their way, with nobody on them. */
function freePools(
  { pools }: JobSetMemory,
  { jobs, sightings }: Pick<JobSetFacts, 'jobs' | 'sightings'>,
): Entry[] {
  const occupied = new Set(jobs.filter(({ state }) => state === 'bound').map(({ pool }) => pool));
  return Object.entries(pools).filter(([name]) => !occupied.has(name) && !sightings[name]?.taken);
}

/**
 * Pairs waiting Jobs with free pools: each with its own, else with any of the same signature, since the
 * scheduler puts a Job on whichever fits.
 */
export function matchJobs(
  memory: JobSetMemory,
  facts: Pick<JobSetFacts, 'jobs' | 'sightings'>,
): Map<Job, Entry | undefined> {
  const free = new Set(freePools(memory, facts));
  const take = (suits: (pool: TrackedPool) => boolean): Entry | undefined => {
    for (const entry of free) if (suits(entry[1]) && free.delete(entry)) return entry;
    return undefined;
  };
  const waiting = facts.jobs.filter(({ state }) => state === 'waiting');
  const own = waiting.map((job) =>
    take(
      ({ jobKey, borrowed, signature }) => jobKey === job.key && (!borrowed || signature === job.signature),
    ),
  );
  const expected = new Set(facts.jobs.filter(({ state }) => state === 'pending').map(({ key }) => key));
  return new Map(
    waiting.map((job, index) => [
      job,
      own[index] ??
        take(({ signature, jobKey = '' }) => signature === job.signature && !expected.has(jobKey)),
    ]),
  );
}

/** Whether another JobSet sits on the pool that was made for this Job. */
export const isDisplaced = (
  job: Job,
  memory: JobSetMemory,
  { sightings }: Pick<JobSetFacts, 'sightings'>,
): boolean =>
  job.key in memory.displaced ||
  Object.entries(memory.pools).some(
    ([name, { jobKey }]) => jobKey === job.key && sightings[name]?.taken === true,
  );

/**
 * In whose name to make a pool for a waiting Job, so that no Job has two: its own, or else that of a sibling
 * that is alike and runs on a pool not meant for it.
 */
export function jobWithoutPool({ pools }: JobSetMemory, jobs: Job[], waiter: Job): Job | undefined {
  const provided = new Set(Object.values(pools).map(({ jobKey }) => jobKey));
  const twins = jobs.filter(({ state, signature }) => state === 'bound' && signature === waiter.signature);
  return [waiter, ...twins].find(({ key }) => !provided.has(key));
}

/** As when a pool that a Job landed on has come to follow the JobSet. */
export const sharesItsJob = ({ pools }: JobSetMemory, pool: TrackedPool): boolean =>
  !pool.borrowed &&
  Object.values(pools).some((other) => other !== pool && !other.borrowed && other.jobKey === pool.jobKey);

/** The name last asked for comes first, since a second request to the same name cannot make a second pool. */
export function unusedName(memory: JobSetMemory, waiter: Job, madeFor: Job): string {
  const isUnused = (name: string): boolean =>
    !Object.hasOwn(memory.pools, name) && !memory.takenNames.includes(name);
  const vacated = memory.vacated?.[waiter.key];
  if (vacated && isUnused(vacated)) return vacated;
  for (let generation = 0; ; generation++) {
    const name = poolName(memory, madeFor.key, generation);
    if (isUnused(name)) return name;
  }
}
