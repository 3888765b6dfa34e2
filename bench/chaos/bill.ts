// What `poolwright usage` would report, set against the cloud's own ledger.
import { listPoolRuns } from '../../activities/usage.ts';
import { groupBy } from '../../domain/list.ts';
import { spansOf, type PoolRun } from '../../domain/usage/history.ts';
import { CLUSTER_ID, type Sandbox } from '../../sandbox/sandbox.ts';
import { eventually } from '../../sandbox/wait.ts';
import type { Evidence } from './evidence.ts';

/** A frozen or killed worker records a pool's end this late. */
const RECORDED_WITHIN = 45_000;

/** Reads the record of usage before each loss of Temporal's database, and at the end. */
export class Bill {
  private readonly runs: PoolRun[] = [];
  private readonly losses: { from: number; to: number }[] = [];

  constructor(private readonly sandbox: Sandbox) {}

  /** `lose` takes the database back to how it was at `since`, or to nothing. */
  async across(since: number, lose: () => Promise<void>): Promise<void> {
    await this.read();
    await lose();
    this.losses.push({ from: since - RECORDED_WITHIN, to: Date.now() });
  }

  /** For the pools that no loss touched. The ledger does not say when a flex-start pool had its Nodes. */
  async compare(): Promise<Evidence['bill']> {
    await this.read();
    const byPool = groupBy(spansOf(this.runs), ({ pool }) => pool);
    return this.sandbox.cloud.ledger
      .lives()
      .flatMap(({ name, chips, acceptedAt, readyAt, goneAt, ...life }) => {
        if (life.createdBy !== 'api' || life.capacityType === 'flex-start' || goneAt === undefined) return [];
        if (this.losses.some(({ from, to }) => acceptedAt < to && goneAt > from)) return [];
        const [before] = this.sandbox.cloud.ledger
          .lives(name)
          .filter((other) => other.acceptedAt < acceptedAt)
          .slice(-1);
        const [after] = this.sandbox.cloud.ledger
          .lives(name)
          .filter((other) => other.acceptedAt > acceptedAt);
        // A span starts as its create call is sent, which is just before the cloud accepts it.
        const [from, to] = [before ? acceptedAt - 1000 : 0, (after?.acceptedAt ?? Infinity) - 1000];
        const own = (byPool.get(name) ?? []).filter((span) => span.from >= from && span.from < to);
        return {
          pool: name,
          billed: readyAt ? (chips * (goneAt - acceptedAt)) / 1000 : 0,
          reported: own.reduce(
            (sum, span) => sum + (span.chips * ((span.to ?? Date.now()) - span.from)) / 1000,
            0,
          ),
        };
      });
  }

  private async read(): Promise<void> {
    const runs = await eventually(() => listPoolRuns(this.sandbox.temporal, CLUSTER_ID, 0));
    this.runs.push(...runs.map((run) => ({ ...run, closedAt: run.closedAt ?? Date.now() })));
  }
}
