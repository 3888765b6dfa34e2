import { applyCount } from '../../../domain/capacity/count.ts';
import { advance, applyExchange } from '../../../domain/capacity/exchange.ts';
import {
  emptyLedger,
  type Answer,
  type Ask,
  type Holding,
  type News,
  type Policy,
} from '../../../domain/capacity/ledger.ts';
import type { Fault, Offering } from '../../../domain/pool.ts';

export const TPU = 'tpu-v6e-slice';
export const POLICY: Policy = {
  concurrency: 90,
  cooldown: 180_000,
  retryInitial: 30_000,
  retryMax: 300_000,
  partialTimeout: 900_000,
  limits: [],
  callTimeout: 20_000,
};

export const offering = (zone: string, capacity: Offering['capacity'] = 'on-demand'): Offering => ({
  capacity,
  machineType: 'ct6e-standard-4t',
  zone: `us-east5-${zone}`,
});

export interface Want {
  offerings?: Offering[];
  chips?: number;
  slices?: number;
  namespace?: string;
  priority?: number;
  createdAt?: number;
  notBefore?: number;
  readAt?: number;
}

let reads = 1e12;
/** Later than every read before it, and than any desk's clock. */
export const newRead = () => ++reads;

/** Pool `a-1` belongs to JobSet `a`. */
export function askOf(pool: string, want: Want = {}): Ask {
  const { offerings = [offering('a')], chips = 4, slices = 1, namespace = 'team', notBefore } = want;
  return {
    pool,
    owner: `jobset/${pool.split('-')[0]}`,
    namespace,
    options: offerings.map((each) => ({ offering: each, accelerator: TPU, chips, notBefore })),
    whole: { [TPU]: chips * slices },
    priority: want.priority ?? 0,
    createdAt: want.createdAt ?? 0,
    readAt: want.readAt ?? newRead(),
  };
}

export const holdingFor = ({ owner, namespace, options }: Ask): Holding => ({
  ...options[0],
  owner,
  namespace,
});

/** A ledger with a clock, spoken to as pools speak to it. The cloud has been counted, and was empty. */
export class Desk {
  readonly ledger = emptyLedger(0);
  readonly policy: Policy;
  now = 1_000_000;

  constructor(policy: Partial<Policy> = {}) {
    this.policy = { ...POLICY, ...policy };
    applyCount(this.ledger, { present: {}, absent: [] }, new Set(), this.now);
  }

  exchange(news: News[], asks: Ask[] = []) {
    return applyExchange(this.ledger, { policy: this.policy, news, asks }, this.now);
  }

  /** The zone's letter when the answer is to go, and otherwise what the pool waits on. */
  ask(pool: string, want?: Want) {
    return gist(this.exchange([], [askOf(pool, want)])[0]);
  }

  ready(pool: string, want?: Want, warm?: 'idle') {
    this.exchange([{ kind: 'ready', pool, holding: { ...holdingFor(askOf(pool, want)), warm } }]);
  }

  fail(pool: string, kind: Fault['kind'] = 'Stockout', at = offering('a')) {
    const option = { offering: at, chips: 4 };
    this.exchange([
      { kind: 'failed', pool, option, fault: { kind, message: 'none left' } },
      { kind: 'gone', pool, readAt: newRead() },
    ]);
  }

  gone(pool: string, freed?: Offering) {
    this.exchange([{ kind: 'gone', pool, readAt: newRead(), freed }]);
  }

  pass(milliseconds: number) {
    advance(this.ledger, (this.now += milliseconds));
  }

  get turns() {
    return Object.keys(this.ledger.turns);
  }

  detailOf(pool: string) {
    return this.ledger.queue[pool].wait?.detail ?? '';
  }
}

function gist(answer: Answer) {
  if ('readAgain' in answer) return 'Read again';
  return 'go' in answer ? answer.go.zone?.at(-1) : answer.wait.on;
}
