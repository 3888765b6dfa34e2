import { describeOffering } from '../pool.ts';
import { clockTime } from '../time.ts';
import { covers, describeScope, isCooling } from './cool-downs.ts';
import {
  remove,
  type Ask,
  type Holding,
  type Ledger,
  type Option,
  type Policy,
  type Wait,
} from './ledger.ts';
import { capsOn, describeCap, shortages, Usage, type Cap, type Shortage } from './limits.ts';

/** A pool that does not come for its turn in this time has gone away. */
const UNCLAIMED_TURN = 30_000;

/** Further back, a pool learns its new place when it next asks, or each admission would wake the whole line. */
const PLACES_TOLD = 10;

/** The order of service: those who have part of their share, then priority, then age. */
export const inOrder = (ledger: Ledger, usage = new Usage(ledger)): Ledger['queue'][string][] =>
  Object.values(ledger.queue).sort(
    (a, b) =>
      Number(usage.hasShare(b)) - Number(usage.hasShare(a)) ||
      b.priority - a.priority ||
      a.createdAt - b.createdAt ||
      (a.owner < b.owner ? -1 : Number(a.owner > b.owner)),
  );

/** What a pool is woken to tell its user when it changes. Waits for a turn or a probe change too often. */
const gistOf = ({ on, place, detail }: Wait): string | number => {
  if (place !== undefined) return Math.min(place, PLACES_TOLD + 1);
  return on === 'Pause' || on === 'Limit' ? detail : '';
};

/** Serves the queue. Each ask ends with a turn or with what it waits for. */
export function schedule(ledger: Ledger, policy: Policy, now: number): void {
  const usage = new Usage(ledger);
  /** By cap, the place of each owner. */
  const lines = new Map<string, Map<string, number>>();
  let creating = Object.keys(ledger.turns).length;

  for (const ask of inOrder(ledger, usage)) {
    const wait = serve(ask);
    const isNews = !wait || (ask.wait && gistOf(ask.wait) !== gistOf(wait));
    if (isNews && !ledger.toWake.includes(ask.pool)) ledger.toWake.push(ask.pool);
    ask.wait = wait;
  }

  function serve(ask: Ask): Wait | undefined {
    if (ledger.pausedAt !== undefined)
      return { on: 'Pause', detail: 'creates are paused until `poolwright resume`' };

    const admitted = admit(ask);
    if (!Array.isArray(admitted)) return admitted;

    const option = choose(admitted, ledger, now);
    if (!option) return scarcity(admitted, ledger, now);
    if (creating >= policy.concurrency) {
      return {
        on: 'Turn',
        detail: `${policy.concurrency} creates are under way, which is all that CONCURRENCY allows`,
      };
    }
    grant(ask, option);
    return undefined;
  }

  /** The options within the limits. A JobSet's whole share is set aside as soon as one is. */
  function admit(ask: Ask): Option[] | Wait {
    const limited = ask.options.some((option) =>
      Object.keys(usage.needs(ask, option)).some(
        (type) => capsOn(policy.limits, type, ask.namespace).length > 0,
      ),
    );
    if (!limited) return ask.options;
    if (ledger.countedAt === undefined)
      return { on: 'Limit', detail: 'the chips already held are being counted' };

    const hasLine = (cap: Cap): boolean => lines.has(describeCap(cap));
    const short = ask.options.map((option) => shortages(ask, option, policy.limits, usage, hasLine));
    const within = ask.options.filter((_, index) => short[index]?.length === 0);
    const [first] = within;
    if (!first) return joinLines(ask, short[0] ?? []);

    usage.promise(ask.owner, ask.namespace, ask.whole);
    if (ask.namespace) ledger.admitted[ask.owner] = { namespace: ask.namespace, chips: ask.whole };
    return within;
  }

  function joinLines(ask: Ask, short: Shortage[]): Wait {
    // Whoever could not go even with the cap to itself stands in no line, where it would block the rest.
    const tooSmall = short.find(({ cap, total }) => total > cap.chips);
    if (tooSmall) return { on: 'Limit', detail: describeMisfit(ask, tooSmall) };

    const places = short.map(({ cap, needed, free }) => {
      const line = lines.get(describeCap(cap)) ?? new Map<string, number>();
      if (line.size === 0) askToYield(ledger, needed - free, (holding) => isUnder(cap, holding));
      const place = line.get(ask.owner) ?? line.size + 1;
      lines.set(describeCap(cap), line.set(ask.owner, place));
      return {
        place,
        detail: `it is number ${place} in line for ${describeCap(cap)}, and needs ${needed} with ${free} free`,
      };
    });
    return {
      on: 'Limit',
      detail: places.map(({ detail }) => detail).join('; '),
      place: Math.max(...places.map(({ place }) => place)),
    };
  }

  function grant({ pool, owner, namespace, readAt }: Ask, { offering, accelerator, chips }: Option): void {
    const probe = ledger.coolDowns.some(({ scope }) => covers(scope, offering));
    ledger.turns[pool] = { offering, probe, unclaimed: true, expiresAt: now + UNCLAIMED_TURN };
    remove(ledger.queue, pool);
    creating++;
    if (!accelerator) return;
    ledger.held[pool] = { owner, namespace, offering, accelerator, chips, readAt };
    usage.hold(owner, namespace, accelerator, chips);
  }
}

function describeMisfit({ whole, options }: Ask, { cap, total }: Shortage): string {
  const alone = whole[cap.accelerator] ?? options[0]?.chips ?? 0;
  return alone > cap.chips
    ? `it needs ${alone} chips and can never fit ${describeCap(cap)} (CHIP_LIMITS)`
    : `with the pools already made for it, it would hold ${total} chips, which is over ${describeCap(cap)}`;
}

const isUnder = (cap: Cap, { accelerator, namespace }: Holding): boolean =>
  accelerator === cap.accelerator && (cap.namespace === undefined || cap.namespace === namespace);

/** Asks as few warm pools to give way as free that many chips, counting those already asked. */
export function askToYield(ledger: Ledger, chips: number, helps: (holding: Holding) => boolean): void {
  const warm = Object.entries(ledger.held).filter(([, holding]) => holding.warm && helps(holding));
  let missing = warm.reduce((sum, [, held]) => (held.warm === 'yielding' ? sum - held.chips : sum), chips);
  for (const [pool, holding] of warm) {
    if (missing <= 0 || holding.warm === 'yielding') continue;
    holding.warm = 'yielding';
    ledger.toYield.push(pool);
    missing -= holding.chips;
  }
}

/** When an option may next be tried, or Infinity while other pools are probing it. */
function readyAt({ offering, notBefore = 0 }: Option, { coolDowns, turns }: Ledger): number {
  const marks = coolDowns.filter(({ scope }) => covers(scope, offering));
  const probed = marks.some(({ scope, returned = 0 }) => {
    const probes = Object.values(turns).filter((turn) => turn.probe && covers(scope, turn.offering));
    return probes.length >= Math.max(1, returned);
  });
  return probed
    ? Infinity
    : Math.max(notBefore, ...marks.map(({ probeAt, until }) => Math.min(probeAt, until)));
}

/** Cool-downs order the choices and forbid none: a scarce offering is tried by one pool at a time. */
function choose(options: Option[], ledger: Ledger, now: number): Option | undefined {
  const ready = options.filter((option) => readyAt(option, ledger) <= now);
  return ready.find(({ offering }) => !isCooling(ledger.coolDowns, offering, now)) ?? ready[0];
}

function scarcity(options: Option[], ledger: Ledger, now: number): Wait {
  const until = Math.max(now, Math.min(...options.map((option) => readyAt(option, ledger))));
  const names = options.map(({ offering }) => {
    const quota = ledger.coolDowns.find(({ scope, cause }) => cause === 'Quota' && covers(scope, offering));
    return quota ? `quota for ${describeScope(quota.scope)}` : describeOffering(offering);
  });
  const wanted = `it needs ${[...new Set(names)].slice(0, 3).join(' or ')}`;
  return until === Infinity
    ? { on: 'Capacity', detail: `${wanted}, which another pool is trying for now` }
    : { on: 'Capacity', detail: `${wanted}; next try ${clockTime(until)}`, until };
}
