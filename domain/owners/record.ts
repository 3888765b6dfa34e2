import type { WorkloadInheritance } from '../inheritance.ts';
import type { WorkloadOwner } from '../owner.ts';
import type { PoolReport } from '../protocol.ts';
import { withStatus, type Link } from './link.ts';

const NAMES_KEPT = 500;
/** Past this many pools, only the start of each one's sentence is kept, so that the record fits one payload. */
const WORDY_POOLS = 100;
const BRIEF_DETAIL = 80;

export interface TrackedPool extends Link {
  name: string;
  /** The name and the key of the pod group that it is for. */
  group?: string;
  groupKey?: string;
  /** Of the groups that can run on it. */
  signature?: string;
  /** When it entered its present phase. */
  since: number;
  /** Somebody else's, though a group of ours landed on it. It gets no spec. */
  borrowed?: boolean;
  /** Its owner has decided to give it up, and stands by that until it has gone. */
  retiring?: 'Interrupted' | 'PartialCapacity';
  interruptedAt?: number;
  /** Since when we have seen it Ready and empty, with a group waiting for it. */
  emptySince?: number;
}

/** A flex-start pool that has no Nodes, which is no fault and costs nothing. */
export const isUnfilled = ({ name, status }: TrackedPool, views: ReadonlyMap<string, unknown>): boolean =>
  status?.offering?.capacity === 'flex-start' && !views.has(name);

/** How a multislice workload stands in its one zone. */
export interface Placement {
  zone?: string;
  /** Every group that asked for a pool has been bound. */
  started?: boolean;
  /** Since when it has been short of capacity without having started. */
  shortSince?: number;
  /** It gave its slices back, and asks for none before this. */
  notBefore?: number;
  /** When the cloud last turned each offering down for a reason other than scarcity. */
  turnedDown?: { offering: string; at: number }[];
}

export interface Verdict {
  signature: string;
  pool: string;
  verdict: string;
  /** It stands only as long as the obstacle that explained it. */
  explained?: boolean;
  /** Otherwise another pool is tried at this time. */
  retryAt?: number;
}

/** What a workload's workflow knows that the world cannot tell it. Losing it costs time, never safety. */
export interface WorkloadRecord {
  owner: WorkloadOwner;
  pools: TrackedPool[];
  /** Pools that said that they are somebody else's, or gone, whatever Nodes of theirs are still in sight. */
  takenNames: string[];
  goneNames: string[];
  /** Whether the cloud has been asked for pools that an earlier run made. */
  recalled?: boolean;
  placement: Placement;
  /** The scheduler's verdict on a pool that we made and it would not use. */
  unusable: Verdict[];
  /** How often a verdict has run out. Each time doubles the wait. */
  retries?: number;
  /** Groups whose own pool another workload took, and since when each has had a `spare` coming, or had none. */
  displaced: { group: string; since: number; spare?: boolean }[];
  /** Since when the unplaced pods of each group have had no room to hope for. */
  unplaced: { group: string; since: number }[];
  /** When each refusal was last an Event. */
  refusals: { key: string; at: number }[];
  /** The same for what else holds now. */
  told?: { message: string; at: number }[];
  /** What we last wrote in its status annotation. */
  shown?: string;
}

export type OwnerMessage = { report: PoolReport } | { interrupted: string; at: number };

export const newWorkloadRecord = (owner: WorkloadOwner): WorkloadRecord => ({
  owner,
  pools: [],
  takenNames: [],
  goneNames: [],
  placement: {},
  unusable: [],
  displaced: [],
  unplaced: [],
  refusals: [],
});

export const inheritedRecord = (
  owner: WorkloadOwner,
  { uid, pools, unusable, ...placement }: WorkloadInheritance,
  now: number,
): WorkloadRecord => ({
  ...newWorkloadRecord({ ...owner, uid }),
  pools: pools.map((pool) => ({ ...pool, since: now })),
  placement,
  unusable,
});

export function withMessages(record: WorkloadRecord, messages: OwnerMessage[], now: number): WorkloadRecord {
  const pools = new Map(record.pools.map((pool) => [pool.name, pool]));
  const names = { NameTaken: new Set(record.takenNames), Gone: new Set(record.goneNames) };
  let speaker = record.pools.find(({ status }) => status?.waiting)?.name;

  for (const message of messages) {
    const name = 'report' in message ? message.report.name : message.interrupted;
    const known = pools.get(name) ?? { name, since: now };
    if (!('report' in message)) {
      pools.set(name, { ...known, interruptedAt: message.at });
      continue;
    }

    speaker ??= message.report.waiting && name;
    const report = pools.size > WORDY_POOLS && name !== speaker ? abridged(message.report) : message.report;
    const { phase, observedGeneration, group, blocked } = report;
    const pool = withStatus(known, report);
    if (pool === known) continue;
    const answers = observedGeneration >= (known.spec?.generation ?? 0);
    if (phase === 'Gone' || phase === 'NameTaken') {
      // An answer to an earlier spec says nothing of what the present one will do.
      if (!answers || known.borrowed) continue;
      pools.delete(name);
      names[phase].add(name);
      continue;
    }
    names.NameTaken.delete(name);
    names.Gone.delete(name);
    pools.set(name, {
      ...pool,
      group: known.group ?? group,
      since: known.status?.phase === phase ? known.since : now,
      borrowed: undefined,
      retiring: answers && blocked ? undefined : known.retiring,
    });
  }
  const latest = (some: Set<string>): string[] => [...some].slice(-NAMES_KEPT);
  return {
    ...record,
    pools: [...pools.values()],
    takenNames: latest(names.NameTaken),
    goneNames: latest(names.Gone),
  };
}

/** The first pool that waits speaks for the rest, and keeps its whole sentence. */
const abridged = ({ detail, failure, degraded, ...rest }: PoolReport): PoolReport => ({
  ...rest,
  detail: detail.slice(0, BRIEF_DETAIL),
  degraded: degraded?.slice(0, BRIEF_DETAIL),
  failure: failure && { ...failure, message: undefined },
});
