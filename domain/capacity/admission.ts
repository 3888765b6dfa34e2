// Who in the queue gets a lease, and what the rest wait for.
import { pauseOn, type Pause } from '../controls/pause.ts';
import { groupBy } from '../list.ts';
import { covers } from './cool-downs.ts';
import { leasesOf, placesOf, type Ledger, type Place } from './ledger.ts';
import { capsOn, describeCap, isUnder, shortages, Usage, type Cap, type Shortage } from './limits.ts';
import type { Holding, Option, Policy, Request } from './messages.ts';
import { choose } from './scarcity.ts';
import type { Line, Wait } from './wait.ts';

/** A pool that does not take up its lease in this time has gone away. */
const OFFER_STANDS = 30_000;
/** A warm pool that has not begun to give way in this time is asked again. */
export const YIELD_WITHIN = 30_000;
/** Further back, a pool learns its new place when it renews it, or each lease would wake the whole line. */
const PLACES_TOLD = 10;
const OWNERS_NAMED = 3;

/** The order of service: those who have part of their share, then priority, then age. */
export const inOrder = (ledger: Ledger, usage = new Usage(ledger)): Place[] =>
  placesOf(ledger).sort(
    ({ request: a }, { request: b }) =>
      Number(usage.hasShare(b)) - Number(usage.hasShare(a)) ||
      b.priority - a.priority ||
      a.createdAt - b.createdAt ||
      (a.owner < b.owner ? -1 : Number(a.owner > b.owner)),
  );

/** What a pool is woken to tell its user when it changes. Waits for a turn or a probe change too often. */
function gistOf(wait: Wait): string {
  if (wait.kind === 'Line') {
    const place = Math.max(...wait.lines.map((line) => line.place));
    const named = wait.lines.map(({ cap, ahead, holders }) => [cap.chips, ahead, holders?.[0]?.[0]]);
    return place > PLACES_TOLD ? 'far back' : JSON.stringify([place, named]);
  }
  if (wait.kind === 'Pause') return JSON.stringify(wait);
  return wait.kind === 'Turn' || wait.kind === 'Capacity' ? '' : wait.kind;
}

/** The options that no pause covers, or else the wait for one of those pauses. */
export function unpaused({ options, namespace }: Request, pauses: Pause[], now: number): Option[] | Wait {
  if (pauses.length === 0) return options;
  const covering = options.map((option) => pauseOn(pauses, { ...option, namespace }, now));
  const open = options.filter((_, index) => !covering[index]);
  return open.length === 0 && covering[0] ? { kind: 'Pause', pause: covering[0] } : open;
}

/** Serves the queue. Each place ends with a lease on offer, or with what it waits for. */
export function admit(
  ledger: Ledger,
  { limits, concurrency, cooldown }: Policy,
  pauses: Pause[],
  now: number,
): void {
  if (placesOf(ledger).length === 0) return;
  /** By cap, the place of each owner. */
  const lines = new Map<string, Map<string, number>>();
  const holders = new Map<string, Line['holders']>();
  const creates = leasesOf(ledger).filter((lease) => lease.state !== 'held');
  const probes = creates.flatMap(({ probe, holding }) => (probe ? holding.offering : []));
  let creating = creates.length;

  // Chips are of no use to an owner that holds none and cannot get machines, so it stands aside until its next try.
  const holding = new Set(leasesOf(ledger).map((lease) => lease.holding.owner));
  const standingAside = new Map<Place, Wait>();
  for (const place of placesOf(ledger)) {
    const { owner, createdAt } = place.request;
    const options = unpaused(place.request, pauses, now);
    if (holding.has(owner) || now < createdAt + cooldown || 'kind' in options) continue;
    const option = choose(options, ledger.coolDowns, probes, now);
    if (!('kind' in option)) continue;
    standingAside.set(place, option);
    place.admitted = false;
  }
  const usage = new Usage(ledger);

  for (const place of inOrder(ledger, usage)) {
    const wait = serve(place);
    if (!wait || (place.wait && gistOf(place.wait) !== gistOf(wait)))
      ledger.outbox.set(place.request.pool, 'report');
    place.wait = wait;
  }
  freeQuota(ledger, now);

  function serve(place: Place): Wait | undefined {
    const open = unpaused(place.request, pauses, now);
    if ('kind' in open) return open;
    const options = standingAside.get(place) ?? withinLimits(place, open);
    if ('kind' in options) return options;
    const option = choose(options, ledger.coolDowns, probes, now);
    if ('kind' in option) return option;
    if (creating >= concurrency) return { kind: 'Turn', concurrency };
    offer(place, option);
    return undefined;
  }

  /** A workload's whole share is set aside as soon as one of its options is within the limits. */
  function withinLimits(place: Place, options: Option[]): Option[] | Wait {
    const { request } = place;
    const { owner, namespace, whole } = request;
    const types = new Set([
      ...Object.keys(whole),
      ...options.flatMap(({ accelerator }) => accelerator ?? []),
    ]);
    if (![...types].some((type) => capsOn(limits, type, namespace).length > 0)) return options;
    if (ledger.countedAt === undefined) return { kind: 'Count' };

    const short = options.map((option) =>
      shortages(request, option, limits, usage, (cap) => lines.has(describeCap(cap))),
    );
    const within = options.filter((_, index) => short[index]?.length === 0);
    if (within.length === 0) return joinLines(place, short[0] ?? []);
    usage.promise(owner, namespace, whole);
    place.admitted = true;
    return within;
  }

  function joinLines({ request: { owner, whole, options } }: Place, short: Shortage[]): Wait {
    // Whoever could not go even with the cap to itself stands in no line, where it would block the rest.
    const over = short.find(({ cap, total }) => total > cap.chips);
    if (over) {
      const needs = whole[over.cap.accelerator] ?? options[0]?.chips ?? 0;
      const alone = needs > over.cap.chips;
      return { kind: 'TooLarge', cap: over.cap, chips: alone ? needs : over.total, alone };
    }
    const joined = short.map(({ cap, needed, free }) => {
      const line = lines.get(describeCap(cap)) ?? new Map<string, number>();
      if (line.size === 0) {
        askToYield(ledger, needed - free, (held) => isUnder(cap, held), now);
        holders.set(describeCap(cap), largestHolders(ledger, cap));
      }
      const place = line.get(owner) ?? line.size + 1;
      lines.set(describeCap(cap), line.set(owner, place));
      const ahead = firstOf(line.keys(), Math.min(OWNERS_NAMED, place - 1));
      return { cap, place, needed, free, ahead, holders: holders.get(describeCap(cap)) };
    });
    return { kind: 'Line', lines: joined };
  }

  function offer({ request, admitted }: Place, { offering, accelerator, chips }: Option): void {
    const { pool, generation, owner, namespace, whole } = request;
    const probe = ledger.coolDowns.some(({ scope }) => covers(scope, offering));
    const held = { owner, namespace, offering, accelerator, chips };
    const share = admitted ? whole : undefined;
    ledger.pools.set(pool, {
      generation,
      lease: { state: 'offered', holding: held, share, probe, expiresAt: now + OFFER_STANDS },
    });
    creating++;
    if (probe) probes.push(offering);
    usage.hold(held);
  }
}

const firstOf = <T>(items: Iterator<T, undefined>, count: number): T[] =>
  Array.from({ length: count }, () => items.next().value as T);

function largestHolders(ledger: Ledger, cap: Cap): Line['holders'] {
  const held = leasesOf(ledger).flatMap(({ holding }) => (isUnder(cap, holding) ? holding : []));
  return [...groupBy(held, ({ owner }) => owner)]
    .map(([owner, some]): [string, number] => [owner, some.reduce((sum, { chips }) => sum + chips, 0)])
    .sort(([a, mine], [b, theirs]) => theirs - mine || (a < b ? -1 : 1))
    .slice(0, OWNERS_NAMED);
}

/** Only a quota on the whole region is shared between accelerators. */
function freeQuota(ledger: Ledger, now: number): void {
  for (const { scope } of ledger.coolDowns.filter(({ cause }) => cause === 'Quota')) {
    const quotaOf = ({ accelerator }: Option): string => (scope.capacity ? (accelerator ?? '') : 'all');
    const wanted = placesOf(ledger).flatMap(({ request, wait }) =>
      wait?.kind === 'Capacity'
        ? (request.options.find(({ offering }) => covers(scope, offering)) ?? [])
        : [],
    );
    for (const [quota, options] of groupBy(wanted, quotaOf)) {
      const chips = options.reduce((sum, option) => sum + option.chips, 0);
      askToYield(ledger, chips, (held) => covers(scope, held.offering) && quotaOf(held) === quota, now);
    }
  }
}

/** Asks as few warm pools to give way as free that many chips, counting those already asked. */
function askToYield(ledger: Ledger, chips: number, helps: (holding: Holding) => boolean, now: number): void {
  const warm = [...ledger.pools].flatMap(([pool, { lease }]) => {
    if (lease?.state !== 'held' || !lease.holding.warm || !helps(lease.holding)) return [];
    const going =
      lease.holding.warm === 'yielding' || now < (lease.askedToYieldAt ?? -Infinity) + YIELD_WITHIN;
    return { pool, lease, going };
  });
  let missing = warm.reduce((sum, { lease, going }) => (going ? sum - lease.holding.chips : sum), chips);
  for (const { pool, lease, going } of warm) {
    if (missing <= 0 || going) continue;
    lease.askedToYieldAt = now;
    ledger.outbox.set(pool, 'giveWay');
    missing -= lease.holding.chips;
  }
}
