import type { CapacityType } from '../pool.ts';

export const USE_STATES = ['busy', 'starting', 'idle', 'warm'] as const;
export type UseState = (typeof USE_STATES)[number];

/** What a pool's chips are doing, and for whom. */
export interface Use {
  /** As `ownerKey` writes it. */
  user: string;
  accelerator: string;
  capacity: CapacityType;
  chips: number;
  state: UseState;
  /** A create or a delete, whose length is known only afterwards. */
  provisional?: boolean;
}

/** A time in which that did not change. The memo of a pool's workflow holds those of its run. */
export interface Span extends Use {
  from: number;
  to?: number;
  /** When `to` was learnt, which can be well after it. */
  closedAt?: number;
}

/** Claims and pools started by hand are in none. */
export const namespaceIn = (user: string): string => (user.split('/').length > 2 && user.split('/')[1]) || '';

export type ChipHours = Record<UseState, number>;

export const NO_HOURS: ChipHours = { busy: 0, starting: 0, idle: 0, warm: 0 };

export const totalOf = (hours: ChipHours): number => USE_STATES.reduce((sum, state) => sum + hours[state], 0);

/** Of the part of it that lies in that period. One that is open lasts to the period's end. */
export const chipHoursIn = ({ chips, from, to = Infinity }: Span, since: number, until: number): number =>
  (chips * Math.max(0, Math.min(to, until) - Math.max(from, since))) / 3_600_000;

/** What a pool's workflow keeps for the bill. */
export interface UsageRecord {
  /** When it began to keep it. */
  since: number;
  spans: Span[];
  /** The present pool of this name, from its create call on. */
  life?: { from: number; chipHours: ChipHours; endedAt?: number };
}

/** The closed spans stay in the memo of the run that is ending. */
export const forNextRun = (usage: UsageRecord): UsageRecord => ({
  ...usage,
  spans: usage.spans.filter(({ to }) => to === undefined),
});
