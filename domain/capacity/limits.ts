import type { ChipLimit } from '../settings/settings.ts';
import type { Ledger } from './ledger.ts';
import type { Holding, Option, Request } from './messages.ts';

/** One cap as it applies to one namespace, or to the cluster. */
export interface Cap {
  namespace?: string;
  accelerator: string;
  chips: number;
}

export const describeCap = ({ namespace, accelerator, chips }: Cap): string =>
  `${namespace ? `namespace ${namespace}'s` : "the cluster's"} limit of ${chips} ${accelerator} chips`;

export const isUnder = (
  cap: Cap,
  { accelerator, namespace }: Pick<Holding, 'accelerator' | 'namespace'>,
): boolean => accelerator === cap.accelerator && (cap.namespace === undefined || cap.namespace === namespace);

/** A namespace's own limit takes the place of the one for each namespace. */
export function capsOn(limits: ChipLimit[], accelerator: string, namespace: string | undefined): Cap[] {
  const limitFor = (scope: string | undefined): number | undefined =>
    limits.find((limit) => limit.accelerator === accelerator && limit.namespace === scope)?.chips;
  const cluster = limitFor(undefined);
  const own = namespace === undefined ? undefined : (limitFor(namespace) ?? limitFor('*'));
  return [
    ...(cluster === undefined ? [] : [{ accelerator, chips: cluster }]),
    ...(own === undefined ? [] : [{ namespace, accelerator, chips: own }]),
  ];
}

class Tally {
  private readonly totals = new Map<string, number>();

  get(scope: string | undefined, accelerator: string): number {
    return this.totals.get(`${scope ?? ''} ${accelerator}`) ?? 0;
  }

  add(scope: string | undefined, accelerator: string, chips: number): void {
    this.totals.set(`${scope ?? ''} ${accelerator}`, this.get(scope, accelerator) + chips);
  }

  addUnderCaps(namespace: string | undefined, accelerator: string, chips: number): void {
    this.add(undefined, accelerator, chips);
    if (namespace) this.add(namespace, accelerator, chips);
  }
}

/** Chips that are held, plus those set aside for admitted workloads and not yet held. */
export class Usage {
  private readonly charged = new Tally();
  private readonly held = new Tally();
  private readonly busy = new Tally();
  private readonly heldBy = new Tally();
  private readonly promisedTo = new Tally();

  constructor({ pools }: Ledger) {
    for (const { lease } of pools.values()) if (lease) this.hold(lease.holding);
    for (const { lease, place } of pools.values()) {
      if (lease?.share) this.promise(lease.holding.owner, lease.holding.namespace, lease.share);
      if (place?.admitted) this.promise(place.request.owner, place.request.namespace, place.request.whole);
    }
  }

  under(cap: Cap): number {
    return this.charged.get(cap.namespace, cap.accelerator);
  }

  heldUnder(cap: Cap): number {
    return this.held.get(cap.namespace, cap.accelerator);
  }

  /** What `under` is made of. Chips that are being made are idle. */
  partsUnder(cap: Cap): { inUse: number; idle: number; setAside: number } {
    const [inUse, held] = [this.busy.get(cap.namespace, cap.accelerator), this.heldUnder(cap)];
    return { inUse, idle: held - inUse, setAside: Math.max(0, this.under(cap) - held) };
  }

  /** An owner that has some of its chips goes first, or it could sit on them while another waits for them. */
  hasShare({ owner, whole }: Request): boolean {
    return Object.keys(whole).some((accelerator) => this.promisedTo.get(owner, accelerator) > 0);
  }

  /** What the owner will have in all once this option is granted. */
  needs({ owner, whole }: Request, { accelerator, chips }: Option): Record<string, number> {
    if (!accelerator) return {};
    const withThisPool = this.heldBy.get(owner, accelerator) + chips;
    return { ...whole, [accelerator]: Math.max(whole[accelerator] ?? 0, withThisPool) };
  }

  beyondShare(owner: string, accelerator: string, chips: number): number {
    return Math.max(0, chips - this.promisedTo.get(owner, accelerator));
  }

  promise(owner: string, namespace: string | undefined, needs: Record<string, number>): void {
    for (const [accelerator, chips] of Object.entries(needs)) {
      const extra = this.beyondShare(owner, accelerator, chips);
      this.promisedTo.add(owner, accelerator, extra);
      this.charged.addUnderCaps(namespace, accelerator, extra);
    }
  }

  hold({ owner, namespace, accelerator, chips, busy }: Holding): void {
    if (!accelerator) return;
    if (busy) this.busy.addUnderCaps(namespace, accelerator, chips);
    this.held.addUnderCaps(namespace, accelerator, chips);
    this.heldBy.add(owner, accelerator, chips);
    this.promise(owner, namespace, { [accelerator]: this.heldBy.get(owner, accelerator) });
  }
}

export interface Shortage {
  cap: Cap;
  /** Chips that the owner would have in all. */
  total: number;
  /** Chips that it cannot have yet. */
  needed: number;
  free: number;
}

/** The caps that stand between a request and one of its options: those too full, and those with a line. */
export function shortages(
  request: Request,
  option: Option,
  limits: ChipLimit[],
  usage: Usage,
  hasLine: (cap: Cap) => boolean,
): Shortage[] {
  return Object.entries(usage.needs(request, option)).flatMap(([accelerator, total]) =>
    capsOn(limits, accelerator, request.namespace).flatMap((cap) => {
      const shortOf = (needed: number, taken: number, waits = false): Shortage | undefined => {
        const free = Math.max(0, cap.chips - taken);
        return needed > 0 && (needed > free || waits) ? { cap, total, needed, free } : undefined;
      };
      // Shares can come to more than a cap, as when a pool passes to another workload. What is held must not.
      return (
        shortOf(usage.beyondShare(request.owner, accelerator, total), usage.under(cap), hasLine(cap)) ??
        shortOf(accelerator === option.accelerator ? option.chips : 0, usage.heldUnder(cap)) ??
        []
      );
    }),
  );
}
