// How the ledger changes. These functions update the ledger that they are given, and nothing else.
import { groupBy } from '../list.ts';
import { isScarcity, type Offering } from '../pool.ts';
import { earliest } from '../time.ts';
import { covers, overlaps, scopeOf, withCoolDown, type CoolDown } from './cool-downs.ts';
import { countDueAt } from './count.ts';
import {
  remove,
  type Answer,
  type Ask,
  type Exchange,
  type Ledger,
  type News,
  type Option,
  type Policy,
} from './ledger.ts';
import { askToYield, schedule } from './schedule.ts';

/** Pools renew their turn or their place sooner than this, unless their workflow was terminated. */
const LEASE = 10 * 60_000;
/** The longer the queue, the rarer each pool's asks, or they would be all the work that gets done. */
const ASK_AGAIN = { least: 2 * 60_000, perPool: 2000, most: 8 * 60_000 };
/** How long a JobSet's share of a limit outlasts its pools and its asks. */
const IDLE_SHARE = 30_000;

export function applyExchange(ledger: Ledger, { policy, news, asks }: Exchange, now: number): Answer[] {
  ledger.policy = policy;
  if (policy.limits.length === 0) Object.assign(ledger, { countedAt: undefined, admitted: {} });
  for (const item of news) applyNews(ledger, policy, item, now);
  const heard = new Set(asks.filter((ask) => enqueue(ledger, ask, now)));
  advance(ledger, now);

  const asking = new Set([...heard].map(({ pool }) => pool));
  ledger.toWake = ledger.toWake.filter((pool) => !asking.has(pool));
  const { least, perPool, most } = ASK_AGAIN;
  const askAgainIn = Math.min(most, Math.max(least, Object.keys(ledger.queue).length * perPool));
  return asks.map((ask): Answer => {
    if (!heard.has(ask)) return { readAgain: true };
    const { pool } = ask;
    const turn = ledger.turns[pool];
    if (!turn)
      return { wait: ledger.queue[pool]?.wait ?? { on: 'Turn', detail: 'it is in the queue' }, askAgainIn };
    ledger.turns[pool] = { ...turn, unclaimed: false, expiresAt: now + LEASE };
    const held = ledger.held[pool];
    if (held) held.readAt = Math.max(held.readAt ?? 0, ask.readAt, now);
    return { go: turn.offering };
  });
}

/** Retries and late messages repeat an old read, and a create may have gone out since. They free nothing. */
const provesAbsence = (ledger: Ledger, { pool, readAt }: Pick<Ask, 'pool' | 'readAt'>): boolean =>
  readAt > ((ledger.held[pool] ?? ledger.queue[pool])?.readAt ?? ledger.startedAt);

/** Whether the ask now has a turn or a place. */
function enqueue(ledger: Ledger, ask: Ask, now: number): boolean {
  const turn = ledger.turns[ask.pool];
  // The workload may have been replaced by a larger one since the turn was charged.
  const held = ledger.held[ask.pool];
  const isCharged = ({ chips, accelerator }: Option): boolean =>
    !held || (held.owner === ask.owner && held.accelerator === accelerator && held.chips === chips);
  const stillWanted =
    turn && ask.options.some((option) => covers(turn.offering, option.offering) && isCharged(option));
  if (stillWanted && !turn.spent && ledger.pausedAt === undefined) return true;
  if (!provesAbsence(ledger, ask)) return false;
  forget(ledger, ask.pool);
  ledger.queue[ask.pool] = { ...ask, expiresAt: now + LEASE };
  return true;
}

function forget(ledger: Ledger, pool: string): void {
  for (const record of [ledger.turns, ledger.queue, ledger.held]) remove(record, pool);
}

function applyNews(ledger: Ledger, policy: Policy, news: News, now: number): void {
  switch (news.kind) {
    case 'creating':
    case 'ready':
    case 'exists': {
      const { pool, holding } = news;
      const probe = ledger.turns[pool]?.probe;
      // Its chips are as good as free while it is being deleted, so no other pool need give way.
      const warm =
        news.kind === 'exists' && ledger.held[pool]?.warm === 'yielding' ? 'yielding' : holding.warm;
      const readAt = (ledger.held[pool] ?? ledger.queue[pool])?.readAt;
      forget(ledger, pool);
      if (warm !== undefined || policy.limits.length > 0) ledger.held[pool] = { ...holding, warm, readAt };
      if (news.kind === 'creating')
        ledger.turns[pool] = { offering: holding.offering, probe, spent: true, expiresAt: now + LEASE };
      if (news.kind === 'ready' && probe) probeSucceeded(ledger, holding.offering);
      return;
    }
    case 'failed': {
      const { pool, option, fault } = news;
      remove(ledger.turns, pool);
      if (!isScarcity(fault.kind)) return;
      ledger.coolDowns = withCoolDown(ledger.coolDowns, {
        scope: scopeOf(option.offering, fault),
        cause: fault.kind,
        reason: fault.message,
        until: now + policy.cooldown,
        probeAt: now + policy.retryInitial,
      });
      return;
    }
    case 'gone':
      if (provesAbsence(ledger, news)) forget(ledger, news.pool);
      if (news.freed) reopen(ledger, news.freed, now);
      return;
    case 'interrupted': {
      const mark = { scope: news.offering, reason: news.reason, until: now + policy.cooldown, probeAt: now };
      ledger.coolDowns = withCoolDown(ledger.coolDowns, { ...mark, cause: 'Interruption' });
      return;
    }
    case 'contending':
      ledger.contenders = [
        ...ledger.contenders.filter(({ owner }) => owner !== news.contender.owner),
        news.contender,
      ];
      return;
    case 'left':
      remove(ledger.admitted, news.owner);
      // Its pools may not have heard yet, and an ask of theirs would have it admitted again.
      for (const { pool, owner } of Object.values(ledger.queue))
        if (owner === news.owner) remove(ledger.queue, pool);
  }
}

const marksOn = ({ coolDowns }: Ledger, offering: Offering): CoolDown[] =>
  coolDowns.filter(({ scope }) => covers(scope, offering));

/** Machines that we gave back are the best sign of capacity there is, so those who wait try at once. */
function reopen(ledger: Ledger, freed: Offering, now: number): void {
  const marks = marksOn(ledger, freed);
  for (const mark of marks) Object.assign(mark, { probeAt: now, returned: (mark.returned ?? 0) + 1 });
  endBackoff(ledger, marks);
}

/** A probe that only took over what we gave back must not send everybody else after it. */
function probeSucceeded(ledger: Ledger, offering: Offering): void {
  for (const mark of marksOn(ledger, offering)) {
    if (mark.returned) mark.returned--;
    else lift(ledger, [mark]);
  }
}

/** Ends the cool-downs that bear on the given fields, or all of them. */
export function clearCoolDowns(ledger: Ledger, fields: Partial<Offering>): void {
  lift(
    ledger,
    ledger.coolDowns.filter(({ scope }) => overlaps(scope, fields)),
  );
}

function lift(ledger: Ledger, marks: CoolDown[]): void {
  ledger.coolDowns = ledger.coolDowns.filter((mark) => !marks.includes(mark));
  endBackoff(ledger, marks);
}

function endBackoff({ queue }: Ledger, marks: CoolDown[]): void {
  for (const option of Object.values(queue).flatMap(({ options }) => options)) {
    if (marks.some(({ scope }) => covers(scope, option.offering))) option.notBefore = undefined;
  }
}

/** Takes back the place or the unclaimed turn of a pool that does not answer. A claimed turn may be a pool by now. */
export function dropAbsentee(ledger: Ledger, pool: string): void {
  if (ledger.queue[pool] ?? ledger.turns[pool]?.unclaimed) forget(ledger, pool);
}

/** Lets time pass: drops what has expired and serves the queue. */
export function advance(ledger: Ledger, now: number): void {
  for (const [pool, { expiresAt }] of [...Object.entries(ledger.turns), ...Object.entries(ledger.queue)]) {
    if (expiresAt > now) continue;
    dropAbsentee(ledger, pool);
    remove(ledger.turns, pool);
  }
  const waiting = Object.values(ledger.queue);
  const active = new Set([...waiting, ...Object.values(ledger.held)].map(({ owner }) => owner));
  for (const [owner, admission] of Object.entries(ledger.admitted)) {
    admission.expiresAt = active.has(owner) ? undefined : (admission.expiresAt ?? now + IDLE_SHARE);
    if (admission.expiresAt !== undefined && admission.expiresAt <= now) remove(ledger.admitted, owner);
  }
  ledger.contenders = ledger.contenders.filter(({ until }) => until > now);

  // An expired mark stays while pools wait for it, so that one of them probes before all of them try.
  const starved = waiting.filter(({ wait }) => wait?.on === 'Capacity');
  ledger.coolDowns = ledger.coolDowns.filter(
    ({ scope, until }) =>
      until > now || starved.some(({ options }) => options.some((o) => covers(scope, o.offering))),
  );
  if (!ledger.policy) return;
  schedule(ledger, ledger.policy, now);
  freeQuota(ledger);
}

/** Only a quota on the whole region is shared between accelerators. */
function freeQuota(ledger: Ledger): void {
  const starved = Object.values(ledger.queue).filter(({ wait }) => wait?.on === 'Capacity');
  for (const { scope } of ledger.coolDowns.filter(({ cause }) => cause === 'Quota')) {
    const quotaOf = ({ accelerator }: Option): string => (scope.capacity ? (accelerator ?? '') : 'all');
    const wanted = starved.flatMap(({ options }) => options.find((o) => covers(scope, o.offering)) ?? []);
    for (const [quota, options] of groupBy(wanted, quotaOf)) {
      const chips = options.reduce((sum, option) => sum + option.chips, 0);
      askToYield(ledger, chips, (held) => covers(scope, held.offering) && quotaOf(held) === quota);
    }
  }
}

/** When time alone next changes something. */
export function nextChangeAt(ledger: Ledger, now: number): number | undefined {
  const waiting = Object.values(ledger.queue);
  const leases = [...Object.values(ledger.turns), ...Object.values(ledger.admitted), ...waiting].map(
    ({ expiresAt }) => expiresAt,
  );
  return earliest([
    countDueAt(ledger),
    ...ledger.coolDowns.map(({ until }) => until).filter((until) => until > now),
    ...waiting.map(({ wait }) => wait?.until),
    ...(waiting.length > 0 ? leases : []),
  ]);
}
