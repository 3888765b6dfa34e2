import type { Fault, Offering } from '../pool.ts';
import type { Settings } from '../settings/settings.ts';
import type { Contender } from './contention.ts';
import type { CoolDown } from './cool-downs.ts';

/** Workers send their settings with each exchange, so that a change needs no restart of the workflow. */
export type Policy = Settings['capacity'] & {
  /** How long a create call that was already sent may still take effect. */
  callTimeout: number;
};

export interface Option {
  offering: Offering;
  accelerator?: string;
  chips: number;
  /** The asking pool's own backoff for this offering. */
  notBefore?: number;
}

/** A pool that does not exist asks for its turn to be created. */
export interface Ask {
  pool: string;
  owner: string;
  namespace?: string;
  /** Best first. */
  options: Option[];
  /** Chips by accelerator type that the owner needs in all. */
  whole: Record<string, number>;
  priority: number;
  createdAt: number;
  /** When the read began that found the pool absent. A retry repeats it. */
  readAt: number;
}

export interface Wait {
  on: 'Pause' | 'Limit' | 'Turn' | 'Capacity';
  detail: string;
  until?: number;
  /** From 1, in the longest line that it stands in. */
  place?: number;
}

/** A pool is woken when its turn comes. Asking again renews its place, and outlives a lost signal. */
export interface NotYet {
  wait: Wait;
  askAgainIn: number;
}

/** The pool may have been made since the ask's read, by an attempt whose reply was lost. */
export interface ReadAgain {
  readAgain: true;
}

export type Answer = { go: Offering } | NotYet | ReadAgain;

export interface Holding extends Omit<Option, 'notBefore'> {
  /** Who uses the pool now. */
  owner: string;
  /** The namespace that it was made for, which stays charged with it. */
  namespace?: string;
  /** `yielding` once it has been asked to give way. */
  warm?: 'idle' | 'yielding';
  /** When it was last granted or counted. Only a later read can show that the pool is gone. */
  readAt?: number;
}

export type News =
  | { kind: 'creating' | 'ready' | 'exists'; pool: string; holding: Holding }
  | { kind: 'failed'; pool: string; option: Option; fault: Fault }
  /** `freed` is set when working machines went back to the cloud. */
  | { kind: 'gone'; pool: string; readAt: number; freed?: Offering }
  | { kind: 'interrupted'; offering: Offering; reason: string }
  | { kind: 'contending'; contender: Contender }
  | { kind: 'left'; owner: string };

export interface Exchange {
  policy: Policy;
  news: News[];
  asks: Ask[];
}

export interface Turn {
  offering: Offering;
  expiresAt: number;
  /** Granted from the queue, and not yet picked up by its pool. */
  unclaimed?: boolean;
  /** Its create is under way, so it allows no other. */
  spent?: boolean;
  /** A create that tests whether a scarce offering is back. */
  probe?: boolean;
}

export interface Admission {
  namespace?: string;
  chips: Record<string, number>;
  /** Set while its owner neither has a pool nor asks for one, as between two attempts. */
  expiresAt?: number;
}

/** What one cluster's pools have to agree on. Keys are pool names, save in `admitted`. */
export interface Ledger {
  policy?: Policy;
  startedAt: number;
  pausedAt?: number;
  turns: Record<string, Turn>;
  queue: Record<string, Ask & { expiresAt: number; wait?: Wait }>;
  coolDowns: CoolDown[];
  contenders: Contender[];
  /** Every pool while there are limits, and otherwise the warm ones and those being made. */
  held: Record<string, Holding>;
  /** By owner: chips set aside for a JobSet that was admitted whole. */
  admitted: Record<string, Admission>;
  /** When `held` was last checked against the cloud. No limit can be trusted before that. */
  countedAt?: number;
  toWake: string[];
  toYield: string[];
}

export const emptyLedger = (now: number): Ledger => ({
  startedAt: now,
  turns: {},
  queue: {},
  coolDowns: [],
  contenders: [],
  held: {},
  admitted: {},
  toWake: [],
  toYield: [],
});

export function remove(record: Record<string, unknown>, key: string): void {
  Reflect.deleteProperty(record, key);
}
