import { applyCount, type Count } from '../../../domain/capacity/count.ts';
import { advance, applyNews, requestLeases } from '../../../domain/capacity/leases.ts';
import { newLedger, settlingTime, type Entry } from '../../../domain/capacity/ledger.ts';
import type {
  Admission,
  Answer,
  Holding,
  News,
  Policy,
  Request,
  RequestBatch,
} from '../../../domain/capacity/messages.ts';
import { queueOf, summaryOf } from '../../../domain/capacity/status.ts';
import type { Fault, Offering } from '../../../domain/pool.ts';

export const TPU = 'tpu-v6e-slice';
export const POLICY: Policy = {
  concurrency: 90,
  cooldown: 180_000,
  retryInitial: 30_000,
  limits: [],
  callTimeout: 20_000,
};
/** After this, a read shows whether a lease was used. */
export const SETTLED = settlingTime(POLICY) + 1;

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
  generation?: number;
}

/** With no generation, it follows a new read. */
export type Unsent = Omit<Request, 'generation'> & { generation?: number };

/** Pool `a-1` belongs to JobSet `a`. */
export function requestOf(pool: string, want: Want = {}): Unsent {
  const { offerings = [offering('a')], chips = 4, slices = 1, namespace = 'team', notBefore } = want;
  return {
    pool,
    owner: `jobset/${pool.split('-')[0]}`,
    namespace,
    options: offerings.map((each) => ({ offering: each, accelerator: TPU, chips, notBefore })),
    whole: { [TPU]: chips * slices },
    priority: want.priority ?? 0,
    createdAt: want.createdAt ?? 0,
    generation: want.generation,
  };
}

export const holdingFor = ({ owner, namespace, options }: Unsent): Holding => ({
  ...options[0],
  owner,
  namespace,
});

export const found = (pool: string, want?: Want): [string, Holding] => [
  pool,
  holdingFor(requestOf(pool, want)),
];

/** A ledger with a clock, spoken to as pools speak to it. The cloud has been counted, and was empty. */
export class Capacity {
  ledger = newLedger(0);
  readonly policy: Policy;
  now = 1_000_000;
  /** As stored in Kubernetes. */
  fence = 0;
  private latest = 0;

  constructor(policy: Partial<Policy> = {}) {
    this.policy = { ...POLICY, ...policy };
    this.tell();
    this.count();
  }

  /** The generation of a read that begins now: later than all before it, with the clock standing still. */
  read() {
    return (this.latest = Math.max(this.latest + 0.001, this.now));
  }

  tell(...news: News[]) {
    applyNews(this.ledger, { policy: this.policy, news }, this.now);
  }

  /** Like a worker, it moves the fence when it gets a lease under limits. */
  request(unsent: Unsent[], batch?: Partial<RequestBatch>) {
    const { policy } = this;
    const requests = unsent.map((each) => ({ ...each, generation: each.generation ?? this.read() }));
    const fence = policy.limits.length > 0 ? { current: this.fence, next: this.read() } : undefined;
    const answers = requestLeases(this.ledger, { policy, requests, pauses: [], fence, ...batch }, this.now);
    if (fence && answers.some((answer) => 'lease' in answer)) this.fence = fence.next;
    return answers;
  }

  /** The zone's letter when the answer is a lease, and otherwise what the pool waits on. */
  ask(pool: string, want?: Want) {
    return gist(this.request([requestOf(pool, want)])[0]);
  }

  holds(
    pool: string,
    holding: Holding,
    state: 'creating' | 'running' | 'other' = 'running',
    keepsShare = true,
  ) {
    this.tell({ kind: 'report', pool, generation: this.read(), holding, state, keepsShare });
  }

  ready(pool: string, want?: Want, warm?: 'idle') {
    this.holds(pool, { ...holdingFor(requestOf(pool, want)), warm }, 'running', !warm);
  }

  /** The cloud refuses the pool's call. */
  refusal(pool: string, kind: Fault['kind']): News {
    const { lease } = this.ledger.pools.get(pool) ?? {};
    const id = lease?.state === 'granted' ? lease.id : undefined;
    return {
      kind: 'failed',
      pool,
      offering: offering('a'),
      fault: { kind, message: 'none left' },
      lease: id,
    };
  }

  /** After the refusal, the pool gives up. */
  fail(pool: string, kind: Fault['kind'] = 'Stockout') {
    this.tell(this.refusal(pool, kind), { kind: 'report', pool, generation: this.read() });
  }

  gone(pool: string, returned?: Offering) {
    const report: News = { kind: 'report', pool, generation: this.read() };
    this.tell(...(returned ? [{ kind: 'returned', offering: returned } as const, report] : [report]));
  }

  count(count?: Partial<Count>) {
    applyCount(
      this.ledger,
      { startedAt: this.read(), fence: this.fence, present: [], absent: [], ...count },
      this.now,
    );
    this.pass(0);
  }

  pass(milliseconds: number) {
    advance(this.ledger, (this.now += milliseconds));
  }

  private poolsWith(test: (entry: Entry) => unknown) {
    return [...this.ledger.pools].flatMap(([pool, entry]) => (test(entry) ? pool : []));
  }

  /** The pools that may create, or are creating. */
  get leased() {
    return this.poolsWith(({ lease }) => lease && lease.state !== 'held');
  }

  /** The pools whose chips count. */
  get charged() {
    return this.poolsWith(({ lease }) => lease);
  }

  get summary() {
    return summaryOf(this.ledger, this.now);
  }

  signalled(signal: Admission) {
    return [...this.ledger.outbox].flatMap(([pool, due]) => (due === signal ? pool : []));
  }

  detailOf(name: string) {
    return queueOf(this.ledger).find(({ pool }) => pool === name)?.wait?.detail ?? '';
  }
}

export const capped = (chips: number, namespace?: string) =>
  new Capacity({ limits: [{ accelerator: TPU, chips, namespace }] });

function gist(answer: Answer) {
  if ('stale' in answer) return 'Stale';
  return 'lease' in answer ? answer.lease.zone?.at(-1) : answer.wait.kind;
}
