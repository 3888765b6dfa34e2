// workflows/capacity.ts and activities/capacity/index.ts, around the product's own ledger.
import { applyCount, countDueAt, type Count } from '../../../domain/capacity/count.ts';
import { holdingOf } from '../../../domain/capacity/holding.ts';
import {
  advance,
  applyNews,
  dropUnreachable,
  nextChangeAt,
  requestLeases,
} from '../../../domain/capacity/leases.ts';
import { newLedger, unpack, type Ledger, type PackedLedger } from '../../../domain/capacity/ledger.ts';
import type { Answer, NewsBatch, RequestBatch } from '../../../domain/capacity/messages.ts';
import { ownerIn } from '../../../domain/ownership.ts';
import type { Next } from '../../../workflows/loop.ts';
import { Run } from './runs.ts';
import type { World } from './world.ts';

export class CapacityRun extends Run {
  readonly ledger: Ledger;
  private sleepingUntil = Infinity;

  constructor(
    private readonly world: World,
    carried?: PackedLedger,
  ) {
    super(world.clock);
    this.ledger = carried ? unpack(carried) : newLedger(world.clock.now);
  }

  news(batch: NewsBatch): void {
    applyNews(this.ledger, batch, this.clock.now);
    this.afterMessage();
  }

  lease(batch: RequestBatch): Answer {
    const [answer] = requestLeases(this.ledger, batch, this.clock.now);
    this.clock.log('answer', batch.requests[0].pool, answer);
    this.afterMessage();
    return answer;
  }

  private afterMessage(): void {
    const { ledger } = this;
    const dueSooner = (nextChangeAt(ledger, this.clock.now) ?? Infinity) < this.sleepingUntil;
    if (ledger.outbox.size > 0 || ledger.resync || dueSooner) this.wake();
  }

  protected async pass(): Promise<Next> {
    const { ledger, world, clock } = this;
    if (ledger.resync) {
      const running = await this.activity(() => world.pools.running().map(([name]) => name));
      for (const pool of running) ledger.outbox.set(pool, 'report');
      ledger.resync = false;
    }
    advance(ledger, clock.now);
    if (ledger.outbox.size > 0) {
      const due = [...ledger.outbox];
      ledger.outbox.clear();
      const unreachable = await this.activity(() =>
        due.filter(([pool, kind]) => !world.sendAdmission(pool, kind)),
      );
      for (const [pool] of unreachable) dropUnreachable(ledger, pool);
      return 'again';
    }
    if ((countDueAt(ledger) ?? Infinity) <= clock.now) {
      const leased = [...ledger.pools].flatMap(([pool, { lease }]) => (lease ? pool : []));
      const count = await this.durable(() => this.count(leased));
      clock.log(
        'count',
        count.startedAt,
        count.fence,
        count.present.map(([name]) => name),
        count.absent,
      );
      applyCount(ledger, count, clock.now);
      return 'again';
    }
    const until = nextChangeAt(ledger, clock.now);
    this.sleepingUntil = until ?? Infinity;
    return { until };
  }

  private async count(expected: string[]): Promise<Count> {
    const { cloud } = this.world;
    const startedAt = this.clock.now;
    await this.clock.sleep();
    const { fence } = this.world;
    const listed = await cloud.list();
    const inDoubt = expected.filter((name) => !listed.some((pool) => pool.name === name));
    const read = await Promise.all(inDoubt.map(cloud.get));
    const present = [...listed, ...read].flatMap((pool): Count['present'] => {
      const owner = pool && ownerIn(pool.name, pool.labels);
      return owner ? [[pool.name, holdingOf(pool, owner)]] : [];
    });
    return { startedAt, fence, present, absent: inDoubt.filter((_, index) => !read[index]) };
  }
}
