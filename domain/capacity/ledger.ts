import type { Pause } from '../controls/pause.ts';
import type { CoolDown } from './cool-downs.ts';
import {
  LEASE_VALID_FOR,
  type Admission,
  type Contender,
  type Holding,
  type Policy,
  type Request,
} from './messages.ts';
import type { Wait } from './wait.ts';

/** Temporal refuses a payload of 2 MB. */
const CARRY_AT_MOST = 1_500_000;

/** A pool's chips, and until it is `held`, one of the `CONCURRENCY` creates. */
export type Lease = {
  holding: Holding;
  /** Chips by accelerator type that are set aside for its owner, which was admitted whole. */
  share?: Request['whole'];
} & (
  | { state: 'offered' | 'creating'; expiresAt: number; probe?: boolean }
  /** Until `settlesAt` its create call may be on its way, so no read can show that it made nothing. */
  | { state: 'granted'; expiresAt: number; probe?: boolean; id: number; settlesAt: number; failed?: boolean }
  | { state: 'held'; askedToYieldAt?: number }
);

export interface Place {
  request: Request;
  expiresAt: number;
  /** Its owner's chips are set aside. */
  admitted?: boolean;
  wait?: Wait;
}

/** A pool has a place or a lease. With neither, the entry only turns late messages away. */
export interface Entry {
  generation: number;
  place?: Place;
  lease?: Lease;
}

/** What one cluster's pools have to agree on. Its functions update the ledger that they are given. */
export interface Ledger {
  /** With the limits in force. */
  policy?: Policy;
  /** What those are made of: CHIP_LIMITS, and the ConfigMap's over them. */
  stated?: { settings: Policy['limits']; live: Policy['limits']; problem?: string };
  /** As it last read them in the ConfigMap. */
  pauses: Pause[];
  kept: string[];
  pools: Map<string, Entry>;
  coolDowns: CoolDown[];
  contenders: Contender[];
  /** Creates that it knows nothing of may have been allowed up to this time. */
  blindUntil: number;
  /** When the latest count of the cloud began. No limit can be trusted without one. */
  countedAt?: number;
  /** The latest values of the fence that it knows. */
  fences: number[];
  /** Signals that are due to pools. */
  outbox: Map<string, Admission>;
  /** Every pool has to report again. */
  resync: boolean;
}

export const newLedger = (now: number): Ledger => ({
  pauses: [],
  kept: [],
  pools: new Map(),
  coolDowns: [],
  contenders: [],
  blindUntil: now,
  fences: [],
  outbox: new Map(),
  resync: true,
});

export const isLimited = ({ policy }: Ledger): boolean => (policy?.limits.length ?? 0) > 0;
export const settlingTime = ({ callTimeout }: Policy): number => LEASE_VALID_FOR + callTimeout;

export const placesOf = ({ pools }: Ledger): Place[] =>
  [...pools.values()].flatMap(({ place }) => place ?? []);
export const leasesOf = ({ pools }: Ledger): Lease[] =>
  [...pools.values()].flatMap(({ lease }) => lease ?? []);

export type PackedLedger = Omit<Ledger, 'pools' | 'outbox'> & {
  pools: [string, Entry][];
  outbox: [string, Admission][];
};

/** As JSON that fits one payload. The largest requests that do not fit lose their places, and renew them. */
export function pack(ledger: Ledger): PackedLedger {
  const packed = { ...ledger, pools: [...ledger.pools], outbox: [...ledger.outbox] };
  let excess = JSON.stringify(packed).length - CARRY_AT_MOST;
  if (excess <= 0) return packed;
  const dropped = new Set<string>();
  const queued = packed.pools.flatMap((each) =>
    each[1].lease ? [] : { pool: each[0], size: JSON.stringify(each).length },
  );
  for (const { pool, size } of queued.sort((a, b) => b.size - a.size)) {
    if (excess <= 0) break;
    dropped.add(pool);
    excess -= size;
  }
  return { ...packed, pools: packed.pools.filter(([pool]) => !dropped.has(pool)) };
}

export const unpack = (packed: PackedLedger): Ledger => ({
  ...packed,
  pools: new Map(packed.pools),
  outbox: new Map(packed.outbox),
});
