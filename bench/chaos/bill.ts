// What `poolwright usage` would report, set against the cloud's own ledger.
import { listPoolRuns } from '../../activities/usage.ts';
import { groupBy } from '../../domain/list.ts';
import { spansOf, type PoolRun } from '../../domain/usage/history.ts';
import type { Life } from '../../sandbox/cloud/index.ts';
import { CLUSTER_ID, type Sandbox } from '../../sandbox/sandbox.ts';
import { eventually } from '../../sandbox/wait.ts';
import type { Evidence } from './evidence.ts';

/** A frozen or killed worker records a pool's end this late. */
const RECORDED_WITHIN = 45_000;

const chipSeconds = (periods: { chips: number; from: number; to?: number }[]): number =>
  periods.reduce((sum, { chips, from, to = Date.now() }) => sum + (chips * (to - from)) / 1000, 0);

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

  /** For the names that no loss touched. The ledger does not say when a flex-start pool had its Nodes. */
  async compare(): Promise<Evidence['bill']> {
    await this.read();
    const spans = groupBy(spansOf(this.runs), ({ pool }) => pool);
    const isComparable = ({ createdBy, capacityType, acceptedAt, goneAt }: Life): boolean =>
      createdBy === 'api' &&
      capacityType !== 'flex-start' &&
      goneAt !== undefined &&
      !this.losses.some(({ from, to }) => acceptedAt < to && goneAt > from);
    return [...groupBy(this.sandbox.cloud.ledger.lives(), ({ name }) => name)]
      .filter(([, lives]) => lives.every(isComparable))
      .map(([pool, lives]) => ({
        pool,
        billed: chipSeconds(
          lives.flatMap(({ chips, acceptedAt, readyAt, goneAt }) =>
            readyAt ? { chips, from: acceptedAt, to: goneAt } : [],
          ),
        ),
        reported: chipSeconds(spans.get(pool) ?? []),
      }));
  }

  private async read(): Promise<void> {
    const runs = await eventually(() => listPoolRuns(this.sandbox.temporal, CLUSTER_ID, 0));
    this.runs.push(...runs.map((run) => ({ ...run, closedAt: run.closedAt ?? Date.now() })));
  }
}
