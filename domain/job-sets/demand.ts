import { conditionOf } from '../kubernetes.ts';
import { nextLook } from '../time.ts';
import type { Draft, Job, JobSetFacts } from './facts.ts';
import { waitingSince } from './leaders.ts';
import { isDisplaced, jobWithoutPool, matchJobs, sharesItsJob, unusedName, type Entry } from './matching.ts';
import { ownerOf, type JobSetMemory, type TrackedPool } from './memory.ts';

/** Requests are repeated, in case the pool was deleted by hand or its workflow terminated. */
const REPEAT_WHILE_READY = 15_000;
const REPEAT_IN_FLIGHT = { least: 2 * 60_000, most: 15 * 60_000 };
/** Events expire after an hour. */
const RETELL = 30 * 60_000;
/** How long the scheduler gets to move a Job whose pool was taken onto the pool of the Job that took it. */
const SWAP_GRACE = 5000;

/** Every waiting Job gets a pool that it can use, or is told why not. */
export function meetDemand(draft: Draft, facts: JobSetFacts, mayRequest: boolean): void {
  const { memory } = draft;
  const told: JobSetMemory['told'] = {};
  const displaced: JobSetMemory['displaced'] = {};

  for (const [job, match] of matchJobs(memory, facts)) {
    const refusal =
      memory.unusable[job.signature]?.verdict ?? (job.plan.ok ? undefined : job.plan.refusal.message);
    // A pool that exists may serve a Job that we would make none for; its own workflow judges that.
    if (refusal && !(match && facts.sightings[match[0]] && !match[1].retiring)) {
      Object.assign(told, refuse(draft, facts, job, refusal));
    } else if (match) {
      const [, pool] = match;
      const heir =
        pool.jobKey !== job.key && sharesItsJob(memory, pool) && jobWithoutPool(memory, facts.jobs, job);
      if (heir) Object.assign(pool, { jobKey: heir.key, asked: undefined });
      remind(draft, facts, match, job);
    } else if (mayRequest) {
      if (isDisplaced(job, memory, facts)) {
        const since = job.spareComing ? facts.now : (memory.displaced[job.key] ?? facts.now);
        if (facts.now < since + SWAP_GRACE) {
          displaced[job.key] = since;
          draft.lookAt.push(since + SWAP_GRACE);
          continue;
        }
      }
      remind(draft, facts, addPool(memory, facts, job), job);
    }
  }
  Object.assign(memory, { told, displaced });
}

function addPool(memory: JobSetMemory, { jobs, now }: JobSetFacts, waiter: Job): Entry {
  const madeFor = jobWithoutPool(memory, jobs, waiter) ?? waiter;
  const name = unusedName(memory, waiter, madeFor);
  const pool: TrackedPool = { phase: 'Pending', detail: 'Requested.', since: now, jobKey: madeFor.key };
  memory.pools[name] = pool;
  return [name, pool];
}

function refuse(
  { memory, orders, lookAt }: Draft,
  { now, ref }: JobSetFacts,
  job: Job,
  message: string,
): Record<string, number> {
  const key = `${job.leader.metadata.uid} ${job.signature}`;
  const last = memory.told[key] ?? -Infinity;
  const due = now >= last + RETELL;
  if (due)
    orders.events.push({ on: [job.ref, ref], type: 'Warning', reason: 'NodePoolCreationFailed', message });
  memory.detail = `No pool: ${message}`;
  lookAt.push((due ? now : last) + RETELL);
  return { [key]: due ? now : last };
}

/** Tells a pool that a Job waits for it, and gives up on one that the scheduler will not use. */
function remind(draft: Draft, facts: JobSetFacts, [name, pool]: Entry, job: Job): void {
  const { memory, orders, lookAt } = draft;
  const { now, jobSet } = facts;
  if (pool.retiring && pool.retiring.reason !== 'Surplus') return;

  const ready = pool.phase === 'Ready';
  const waitedSince = Math.max(pool.since, waitingSince(job.leader));
  if (ready) lookAt.push(Math.max(now + 2000, nextLook(waitedSince, now)));
  if (ready && giveUpIfUnusable(draft, facts, [name, pool], job, waitedSince)) return;
  if (pool.borrowed) return;

  const token =
    pool.jobKey === job.key ? `${job.leader.metadata.uid} ${job.signature}` : (pool.asked?.token ?? '');
  const lastHeard = Math.max(pool.since, pool.asked?.at ?? 0);
  const repeatAt =
    lastHeard +
    (ready
      ? Math.max(REPEAT_WHILE_READY, (now - waitedSince) / 4)
      : repeatInFlight(lastHeard - waitingSince(job.leader)));
  if (token === pool.asked?.token && !pool.retiring && now < repeatAt) {
    lookAt.push(Math.ceil(repeatAt));
    return;
  }
  Object.assign(pool, {
    asked: { token, at: now, waiter: job.key },
    signature: job.signature,
    jobKey: pool.jobKey ?? job.key,
    retiring: undefined,
  });
  orders.requests[name] = {
    owner: { ...ownerOf(memory), uid: jobSet.metadata.uid },
    jobKey: pool.jobKey,
    zone: memory.zone,
  };
  lookAt.push(now + repeatInFlight(now - waitingSince(job.leader)));
}

/** As long again as the Job has waited, so that a long queue does not keep the workers busy with reminders. */
const repeatInFlight = (waited: number): number =>
  Math.min(REPEAT_IN_FLIGHT.most, Math.max(REPEAT_IN_FLIGHT.least, waited));

function giveUpIfUnusable(
  { memory, orders, lookAt }: Draft,
  { now, sightings, settings, ref }: JobSetFacts,
  [name, pool]: Entry,
  job: Job,
  waitedSince: number,
): boolean {
  const { nodes = 0, healthy = 0 } = sightings[name] ?? {};
  if (nodes === 0 || healthy < Math.max(nodes, pool.nodeCount ?? 0)) {
    // Time under repair does not count against the pool.
    pool.unhealthyAt = now;
    if (now >= waitedSince + settings.pools.unusedTimeout) {
      const message = `Pool ${name} exists, but after POOL_UNUSED_TIMEOUT its Nodes are still missing or not Ready.`;
      orders.events.push({ on: [job.ref, ref], type: 'Warning', reason: 'WaitingForNodes', message });
    }
    return false;
  }
  const deadline = Math.max(waitedSince, pool.unhealthyAt ?? 0) + settings.pools.unusedTimeout;
  lookAt.push(deadline);
  if (now < deadline) return false;

  if (pool.borrowed) {
    pool.signature = undefined;
    return true;
  }
  const said = conditionOf(job.leader, 'PodScheduled')?.message ?? 'no reason given';
  const verdict = `Pool ${name} was Ready and empty for POOL_UNUSED_TIMEOUT and the pod stayed unschedulable, so no pool is made until the workload changes. The scheduler said: ${said}`;
  memory.unusable[job.signature] = { pool: name, verdict };
  pool.retiring = { reason: 'Unusable', since: now };
  return true;
}

/** A pool that the scheduler used after all has disproved the verdict on it. */
export function pardonUsedPools({ memory }: Draft, { jobs }: JobSetFacts): void {
  for (const [signature, { pool: name }] of Object.entries(memory.unusable)) {
    if (!jobs.some(({ pool }) => pool === name)) continue;
    Reflect.deleteProperty(memory.unusable, signature);
    const pool = memory.pools[name];
    if (pool?.retiring?.reason === 'Unusable') pool.retiring = undefined;
  }
}
