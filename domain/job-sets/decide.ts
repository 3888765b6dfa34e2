import { ownerKey } from '../owner.ts';
import { earliest, nextLook } from '../time.ts';
import { meetDemand, pardonUsedPools } from './demand.ts';
import type { Draft, JobSetFacts, Orders, Sighting } from './facts.ts';
import { replaceInterrupted } from './interrupted.ts';
import { keyOfJobNamed } from './leaders.ts';
import { newJobSetMemory, ownerOf, type JobSetMemory } from './memory.ts';
import { callOffMove, chooseZone, isMoving, resolveShortage } from './placement.ts';
import { postureOf, stateOf } from './state.ts';
import { retireSurplus } from './surplus.ts';

const RETIRE_AGAIN = 10_000;
const REST = { fromSlices: 16, perSlice: 25, max: 5000 };

export interface JobSetDecision {
  memory: JobSetMemory;
  orders: Orders;
  /** Nothing is left to look after, until a signal starts another run. */
  done: boolean;
  until?: number;
  /** How long to let news gather before the next look. */
  rest?: number;
}

const noOrders = (): Orders => ({ requests: {}, reviews: {}, events: [], news: [] });

const keyOf = (memory: JobSetMemory): string => ownerKey(ownerOf(memory));

/** A JobSet that has ended has each of its pools look for itself, and is then done. */
export function decideEnded(
  memory: JobSetMemory,
  sightings: Record<string, Sighting>,
  detail: string,
): JobSetDecision {
  const names = [...Object.keys(memory.pools), ...Object.keys(sightings)];
  const orders = { ...noOrders(), reviews: Object.fromEntries(names.map((name) => [name, {}])) };
  if (names.length > 0) orders.news.push({ kind: 'left', owner: keyOf(memory) });
  return {
    memory: { ...memory, detail, posture: undefined, jobs: { waiting: 0, bound: 0 } },
    orders,
    done: true,
  };
}

/** Brings the memory in line with what is there: a namesake, pools that we had forgotten, pools that we lost. */
export function takeStock(before: JobSetMemory, { jobSet, jobs, sightings, now }: JobSetFacts): Draft {
  const { uid } = jobSet.metadata;
  const pools = structuredClone(before.pools);
  const sameWorkload = before.uid === undefined || before.uid === uid;
  const memory = sameWorkload
    ? { ...structuredClone(before), uid, pools }
    : { ...newJobSetMemory(before.namespace, before.name), uid, pools };
  const orders = noOrders();

  for (const [name, pool] of Object.entries(pools)) {
    if (!sameWorkload) Object.assign(pool, { asked: undefined, retiring: undefined, signature: undefined });
    const sighting = sightings[name];
    const hosts = jobs.some((job) => job.pool === name);
    if (sighting?.own === false && !hosts && !pool.borrowed) memory.takenNames.push(name);
    const lost = pool.borrowed ? !sighting || sighting.taken : sighting?.own === false && !hosts;
    if (lost) Reflect.deleteProperty(pools, name);
    // Our last Job on somebody else's pool has left it, which its keeper has no way to notice.
    if (lost && pool.borrowed && sighting) orders.reviews[name] = {};
  }

  for (const [name, { own, job: madeFor }] of Object.entries(sightings)) {
    const guest = jobs.find((job) => job.pool === name);
    if (!own && !guest) continue;
    if (!Object.hasOwn(pools, name)) orders.reviews[name] = {};
    const pool = (pools[name] ??= {
      phase: 'Ready',
      detail: own ? 'Found running.' : 'Made for another owner.',
      since: now,
    });
    pool.borrowed = own ? undefined : true;
    const job =
      jobs.find(
        ({ key, leader }) =>
          key === pool.jobKey || (!pool.jobKey && leader.metadata.ownerReferences?.[0]?.name === madeFor),
      ) ?? guest;
    pool.jobKey ??= job?.key ?? keyOfJobNamed(jobSet, madeFor);
    pool.signature = guest?.signature ?? pool.signature ?? job?.signature;
  }

  const posture = postureOf(jobSet);
  const firstLiveLook = before.posture === undefined && stateOf(jobSet).state === 'live';
  if (posture !== before.posture && !firstLiveLook)
    for (const name of Object.keys(pools)) orders.reviews[name] = {};
  memory.posture = posture;
  return { memory, orders, lookAt: [] };
}

/** What a JobSet that exists and has not ended asks of its pools. */
export function decideJobSet(draft: Draft, facts: JobSetFacts): JobSetDecision {
  const { memory, orders, lookAt } = draft;
  const { jobs, now } = facts;
  const count = (state: string): number => jobs.filter((job) => job.state === state).length;
  const unbound = count('waiting') + count('pending');
  memory.jobs = { waiting: count('waiting'), bound: count('bound') };
  memory.detail = '';

  if (stateOf(facts.jobSet).state === 'suspended') {
    if (Object.keys(orders.reviews).length > 0) orders.news.push({ kind: 'left', owner: keyOf(memory) });
    for (const [name, pool] of Object.entries(memory.pools)) {
      Object.assign(pool, { retiring: undefined, asked: undefined });
      if (pool.borrowed) Reflect.deleteProperty(memory.pools, name);
    }
    Object.assign(memory, {
      zone: undefined,
      started: false,
      shortSince: undefined,
      detail: 'Suspended: its pools go after the deletion delay.',
    });
    return { memory, orders, done: Object.keys(memory.pools).length === 0 };
  }

  callOffMove(draft, facts);
  const served = new Set(
    jobs.filter(({ state }) => state === 'bound' || state === 'done').map(({ key }) => key),
  );
  const askers = Object.values(memory.pools).flatMap(({ jobKey, borrowed }) =>
    borrowed ? [] : (jobKey ?? []),
  );
  if (askers.length > 0 && unbound === 0 && askers.every((key) => served.has(key)) && !isMoving(memory, now))
    memory.started = true;

  replaceInterrupted(draft, facts);
  resolveShortage(draft, facts);
  if (!isMoving(memory, now)) chooseZone(draft, facts);
  pardonUsedPools(draft, facts);
  retireSurplus(draft, facts);
  meetDemand(draft, facts, !isMoving(memory, now));
  // A pool just requested may replace one that a stranger took.
  if (Object.keys(orders.requests).length > 0) retireSurplus(draft, facts);
  sendRetirements(draft, facts);

  if (now < (memory.notBefore ?? 0)) lookAt.push(memory.notBefore ?? now);
  memory.detail ||= describe(memory);
  const idle =
    Object.keys({ ...memory.pools, ...memory.unusable }).length === 0 &&
    unbound === 0 &&
    now >= (memory.notBefore ?? 0);
  return {
    memory,
    orders,
    done: idle,
    until: earliest(lookAt.filter((time) => time > now)),
    rest: restFor(facts),
  };
}

/** A look reads every leader and Node, so one for each pool that comes up would be quadratic work. */
function restFor({ jobs, slices }: JobSetFacts): number | undefined {
  const allHaveAsked = jobs.length >= slices && jobs.every(({ state }) => state !== 'pending');
  return slices >= REST.fromSlices && allHaveAsked && jobs.some(({ state }) => state === 'waiting')
    ? Math.min(slices * REST.perSlice, REST.max)
    : undefined;
}

function sendRetirements({ memory, orders, lookAt }: Draft, { now, jobSet }: JobSetFacts): void {
  for (const [name, { retiring, jobKey }] of Object.entries(memory.pools)) {
    if (!retiring) continue;
    const againAt = (askedAt: number): number =>
      Math.max(askedAt + RETIRE_AGAIN, nextLook(retiring.since, askedAt));
    if (retiring.askedAt === undefined || now >= againAt(retiring.askedAt)) {
      retiring.askedAt = now;
      orders.reviews[name] = {
        retire: retiring.reason,
        by: { uid: jobSet.metadata.uid, jobKey, owner: ownerOf(memory) },
      };
    }
    lookAt.push(againAt(retiring.askedAt));
  }
}

function describe({ jobs, pools, zone }: JobSetMemory): string {
  const phases = new Map<string, number>();
  for (const { phase } of Object.values(pools)) phases.set(phase, (phases.get(phase) ?? 0) + 1);
  const summary = [...phases].map(([phase, count]) => `${count} ${phase}`).join(', ') || 'none';
  const stuck = Object.values(pools).find(({ phase }) => phase === 'Waiting' || phase === 'Refused');
  return `Jobs: ${jobs.bound} running, ${jobs.waiting} waiting. Pools${zone ? ` in ${zone}` : ''}: ${summary}.${stuck ? ` ${stuck.detail}` : ''}`;
}
