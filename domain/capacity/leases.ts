// How pools' messages and the passing of time change the ledger.
import type { Pause } from '../controls/pause.ts';
import { isScarcity } from '../pool.ts';
import { earliest, timeOf } from '../time.ts';
import { admit, unpaused, YIELD_WITHIN } from './admission.ts';
import { covers, scopeOf } from './cool-downs.ts';
import { checkFence, countDueAt } from './count.ts';
import { isLimited, leasesOf, placesOf, settlingTime, type Entry, type Ledger } from './ledger.ts';
import { overlay } from './live-limits.ts';
import type { Answer, News, NewsBatch, Option, Policy, Report, Request, RequestBatch } from './messages.ts';
import { coolDown, expireCoolDowns, noteReturn, noteSuccessfulProbe } from './scarcity.ts';

/** Pools renew a place or a lease sooner than this, unless their workflow was terminated. */
const RENEW_WITHIN = 10 * 60_000;
const RENEW_AFTER = 8 * 60_000;
const LATE_MESSAGES_WITHIN = 2 * 60_000;
const MAX_CONTENDERS = 100;

function adopt(
  ledger: Ledger,
  policy: Policy | undefined,
  stated: Partial<Ledger['stated']>,
  now: number,
): void {
  const wasUnlimited = ledger.policy !== undefined && !isLimited(ledger);
  ledger.stated = { settings: [], live: [], ...ledger.stated, ...stated };
  ledger.policy = policy && { ...policy, limits: overlay(ledger.stated.settings, ledger.stated.live) };
  // Without limits the ledger forgets running pools, and creates that may yet land.
  if (!isLimited(ledger)) ledger.countedAt = undefined;
  else if (wasUnlimited) Object.assign(ledger, { blindUntil: now, resync: true });
}

export function setLiveLimits(
  ledger: Ledger,
  live: Policy['limits'],
  problem: string | undefined,
  now: number,
): void {
  adopt(ledger, ledger.policy, { live, problem }, now);
}

export function requestLeases(ledger: Ledger, batch: RequestBatch, now: number): Answer[] {
  const { policy, requests, fence } = batch;
  const pauses = [...ledger.pauses, ...batch.pauses];
  adopt(
    ledger,
    policy,
    { settings: policy.limits, ...(batch.liveLimits && { live: batch.liveLimits }) },
    now,
  );
  if (fence) checkFence(ledger, fence, now);
  const turnedAway = requests.map((request) => enqueue(ledger, request, pauses, now));
  advance(ledger, now, pauses);

  return requests.map(({ pool, generation }, index): Answer => {
    const entry = ledger.pools.get(pool);
    if (turnedAway[index] || entry?.generation !== generation) return turnedAway[index] ?? { stale: true };
    ledger.outbox.delete(pool);
    const { lease, place } = entry;
    if (!lease) return { wait: place?.wait ?? { kind: 'Count' }, renewIn: RENEW_AFTER };
    const settlesAt = now + settlingTime(policy);
    entry.lease = { ...lease, state: 'granted', id: generation, settlesAt, expiresAt: now + RENEW_WITHIN };
    return { lease: lease.holding.offering };
  });
}

/** Leaves the pool with a lease that suits its request or with a place, or else answers it. */
function enqueue(ledger: Ledger, request: Request, pauses: Pause[], now: number): Answer | undefined {
  const { pool, generation, owner, whole } = request;
  const open = unpaused(request, pauses, now);
  const entry = ledger.pools.get(pool);
  if (entry && generation < entry.generation) return { stale: true };

  const lease = entry?.lease;
  const suits = ({ offering, accelerator, chips }: Option): boolean =>
    lease?.holding.owner === owner &&
    JSON.stringify(lease.share ?? whole) === JSON.stringify(whole) &&
    covers(lease.holding.offering, offering) &&
    lease.holding.accelerator === accelerator &&
    lease.holding.chips === chips;
  const isUnused = lease?.state === 'offered' || (lease?.state === 'granted' && !lease.failed);
  if (isUnused && !('kind' in open) && open.some(suits)) {
    ledger.pools.set(pool, { generation, lease });
    return undefined;
  }
  if (lease?.state === 'granted' && !provesAbsence(ledger, entry, generation))
    return {
      wait: 'kind' in open ? open : { kind: 'Count' },
      renewIn: Math.max(1000, lease.settlesAt - now),
    };

  const { share, holding } = lease ?? {};
  const before = entry?.place?.admitted ? entry.place.request : { owner: holding?.owner, whole: share };
  const admitted = before.owner === owner && JSON.stringify(before.whole) === JSON.stringify(whole);
  ledger.pools.set(pool, { generation, place: { request, admitted, expiresAt: now + RENEW_WITHIN } });
  return undefined;
}

/** Whether a read that began then, and found no pool, shows that the pool's lease is unused. */
const provesAbsence = (ledger: Ledger, entry: Entry | undefined, readAt: number): boolean =>
  entry?.lease?.state !== 'granted' || !isLimited(ledger) || readAt > entry.lease.settlesAt;

export function applyNews(
  ledger: Ledger,
  { policy, news }: NewsBatch,
  now: number,
  pauses = ledger.pauses,
): void {
  adopt(ledger, policy, { settings: policy.limits }, now);
  for (const item of news) apply(ledger, policy, item, now);
  advance(ledger, now, pauses);
}

function apply(ledger: Ledger, { cooldown, retryInitial }: Policy, news: News, now: number): void {
  switch (news.kind) {
    case 'report':
      applyReport(ledger, news, now);
      return;
    case 'failed': {
      const { pool, offering, fault } = news;
      const entry = ledger.pools.get(pool);
      const lease = entry?.lease;
      const isItsCall = lease?.state === 'granted' && lease.id === news.lease;
      // A call that failed without a refusal may yet take effect.
      if (isItsCall && fault.kind === 'Transient') lease.failed = true;
      // Its next request frees the chips. Until then they stay set aside, so that its owner keeps its place.
      else if (entry && lease && (lease.state === 'creating' || isItsCall))
        entry.lease = { state: 'held', holding: lease.holding, share: lease.share };
      if (!isScarcity(fault.kind)) return;
      const scope = scopeOf(offering, fault);
      coolDown(ledger, {
        scope,
        cause: fault.kind,
        reason: fault.message,
        until: now + cooldown,
        probeAt: now + retryInitial,
      });
      return;
    }
    case 'returned':
      noteReturn(ledger, news.offering, now);
      return;
    case 'interrupted': {
      const { offering: scope, reason } = news;
      coolDown(ledger, { scope, cause: 'Interruption', reason, until: now + cooldown, probeAt: now });
      return;
    }
    case 'contending': {
      const others = ledger.contenders.filter(({ owner }) => owner !== news.contender.owner);
      ledger.contenders = [...others, news.contender].slice(-MAX_CONTENDERS);
    }
  }
}

function applyReport(ledger: Ledger, report: Report, now: number): void {
  const { pool, generation, holding, state, keepsShare } = report;
  const entry = ledger.pools.get(pool);
  if (entry && generation < entry.generation) return;
  if (!holding) {
    if (provesAbsence(ledger, entry, generation)) ledger.pools.set(pool, { generation });
    return;
  }

  const before = entry?.lease;
  const share = keepsShare && before?.holding.owner === holding.owner ? before.share : undefined;
  const probe = before && before.state !== 'held' && before.probe;
  if (state === 'creating') {
    ledger.pools.set(pool, {
      generation,
      lease: { state, holding, share, probe, expiresAt: now + RENEW_WITHIN },
    });
    return;
  }
  ledger.pools.set(pool, { generation, lease: { state: 'held', holding, share } });
  if (probe && state === 'running') noteSuccessfulProbe(ledger, holding.offering);
}

/** A pool whose workflow is not running wants nothing, and will not give way. A lease that it used stays. */
export function dropUnreachable(ledger: Ledger, pool: string): void {
  const entry = ledger.pools.get(pool);
  if (!entry) return;
  const { lease, place, generation } = entry;
  if (lease?.state === 'held') lease.holding = { ...lease.holding, warm: undefined };
  else if (place ?? lease?.state === 'offered') ledger.pools.set(pool, { generation });
}

/** Lets time pass: drops what has expired, and serves the queue. */
export function advance(ledger: Ledger, now: number, pauses = ledger.pauses): void {
  for (const [pool, entry] of ledger.pools) {
    const { place, lease } = entry;
    if (place && place.expiresAt <= now) entry.place = undefined;
    if (lease && lease.state !== 'held' && lease.expiresAt <= now)
      entry.lease = lease.state === 'offered' ? undefined : { state: 'held', holding: lease.holding };
    if (entry.lease?.state === 'held' && !entry.lease.holding.warm && !isLimited(ledger))
      entry.lease = undefined;
    if (!entry.place && !entry.lease && entry.generation + LATE_MESSAGES_WITHIN < now)
      ledger.pools.delete(pool);
  }
  ledger.contenders = ledger.contenders.filter(({ until }) => until > now);
  expireCoolDowns(ledger, now);
  if (ledger.policy) admit(ledger, ledger.policy, pauses, now);
}

/** When time alone next changes something. */
export function nextChangeAt(ledger: Ledger, now: number): number | undefined {
  const places = placesOf(ledger);
  const leases = places.length > 0 ? leasesOf(ledger) : [];
  const times = [
    ...ledger.coolDowns.map(({ until }) => until),
    ...ledger.pauses.map(({ until }) => timeOf(until)),
    ...places.flatMap(({ expiresAt, wait }) => [
      expiresAt,
      wait?.kind === 'Capacity' ? wait.until : undefined,
    ]),
    ...leases.map((lease) =>
      lease.state === 'held' ? lease.askedToYieldAt && lease.askedToYieldAt + YIELD_WITHIN : lease.expiresAt,
    ),
  ];
  return earliest([countDueAt(ledger), ...times.filter((time = 0) => time > now)]);
}
