import { inForce, isWholeCluster, type Pause } from '../controls/pause.ts';
import type { ChipLimit } from '../settings/settings.ts';
import { inOrder } from './admission.ts';
import { describeScope, type CoolDown } from './cool-downs.ts';
import { leasesOf, placesOf, type Ledger } from './ledger.ts';
import { capsOn, describeCap, Usage, type Cap } from './limits.ts';
import { overlay } from './live-limits.ts';
import type { Contender } from './messages.ts';
import { describeWait } from './wait.ts';

const LISTED = 200;

/** What `capacity` keeps in its memo. */
export interface CapacitySummary {
  /** Whether one of the pauses is on the whole cluster. */
  paused: boolean;
  pauses: Pause[];
  /** The names of the pools that are protected. */
  kept: string[];
  coolDowns: (CoolDown & { offering: string })[];
  limits: (Cap & { used: number } & ReturnType<Usage['partsUnder']>)[];
  /** The limits as the operator wrote them, and why an edit of the ConfigMap is ignored. */
  stated?: (ChipLimit & { source: 'CHIP_LIMITS' | 'ConfigMap' })[];
  limitsProblem?: string;
  contenders: Contender[];
}

/** The answer to its `status` query. */
export interface CapacityStatus extends CapacitySummary {
  detail: string;
  creating: number;
  waiting: number;
  /** The first of those who wait. */
  queue: {
    pool: string;
    owner: string;
    wait?: { on: string; detail: string; until?: number; place?: number };
  }[];
}

export function summaryOf(ledger: Ledger, now: number): Omit<CapacityStatus, 'queue'> {
  const { kept, contenders } = ledger;
  const pauses = inForce(ledger.pauses, now);
  const paused = pauses.some(isWholeCluster);
  const creating = leasesOf(ledger).filter(({ state }) => state !== 'held').length;
  const waiting = placesOf(ledger).length;
  const coolDowns = ledger.coolDowns.flatMap((each) =>
    each.until > now ? { offering: describeScope(each.scope), ...each } : [],
  );
  const { settings = [], live = [], problem } = ledger.stated ?? {};
  const stated = overlay(settings, live).map((limit) => ({
    ...limit,
    source: live.includes(limit) ? ('ConfigMap' as const) : ('CHIP_LIMITS' as const),
  }));
  const counts = `${creating} creating, ${waiting} waiting, ${coolDowns.length} cooling down.`;
  const detail = paused ? `Creates are paused. ${counts}` : counts;
  return {
    detail,
    paused,
    pauses,
    kept,
    creating,
    waiting,
    coolDowns,
    limits: limitsInUse(ledger),
    stated,
    limitsProblem: problem,
    contenders,
  };
}

export const queueOf = (ledger: Ledger): CapacityStatus['queue'] =>
  inOrder(ledger)
    .slice(0, LISTED)
    .map(({ request: { pool, owner }, wait }) => {
      if (!wait) return { pool, owner };
      const { on, detail } = describeWait(wait);
      const until = wait.kind === 'Capacity' ? wait.until : undefined;
      const place = wait.kind === 'Line' ? Math.max(...wait.lines.map((line) => line.place)) : undefined;
      return { pool, owner, wait: { on, detail, until, place } };
    });

function limitsInUse(ledger: Ledger): CapacityStatus['limits'] {
  const limits = ledger.policy?.limits ?? [];
  if (limits.length === 0) return [];
  const usage = new Usage(ledger);
  const caps = [
    ...limits.filter(({ namespace }) => namespace !== '*'),
    ...leasesOf(ledger).flatMap(({ holding }) =>
      capsOn(limits, holding.accelerator ?? '', holding.namespace),
    ),
    ...placesOf(ledger).flatMap(({ request }) =>
      capsOn(limits, request.options[0]?.accelerator ?? '', request.namespace),
    ),
  ];
  return [...new Map(caps.map((cap) => [describeCap(cap), cap])).values()].map((cap) => ({
    ...cap,
    used: usage.under(cap),
    ...usage.partsUnder(cap),
  }));
}
