import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '../../domain/kubernetes.ts';
import type { Sandbox } from '../../sandbox/sandbox.ts';
import { eventually } from '../../sandbox/wait.ts';
import type { Demand, Evidence, Protection } from './evidence.ts';
import type { Witness } from './witness.ts';

/** How long the product gets, once the faults have stopped, to run a workload or to clean up. */
export const PATIENCE = 150_000;

/** What workloads and faults act on, and the record of what they asked for. */
export class Stage {
  readonly demands: Demand[] = [];
  readonly protections: Protection[] = [];
  readonly requests: Evidence['requests'] = [];
  readonly allowances: Evidence['allowances'] = {};
  /** The JobSets that were submitted past a limit. */
  readonly oversized: string[] = [];
  /** What was waited for in vain, besides a demand. */
  readonly stalls: string[] = [];
  /** When the last fault ended. */
  calmSince = Infinity;
  /** Some wait has outlasted its patience, so the run has failed and starts nothing new. */
  stuck = false;

  constructor(
    readonly sandbox: Sandbox,
    readonly witness: Witness,
    readonly say: (line: string) => void,
  ) {}

  /** Creates an object, through any outage. */
  create<T extends KubeObject>(manifest: object): Promise<T> {
    return eventually(async () => (await this.sandbox.apply<T>(manifest))[0] ?? false);
  }

  /** Waits for a step in a workload's story, and puts it on record if that never comes. */
  async until(step: string, isTrue: () => boolean | Promise<boolean>): Promise<void> {
    if (!(await this.comesTrue(isTrue))) this.stalls.push(step);
  }

  /** Waits for a workload to run, and puts the outcome on record. */
  async demand(workload: string, runs: () => boolean): Promise<boolean> {
    const demand: Demand = { workload, at: Date.now() };
    this.demands.push(demand);
    if (await this.comesTrue(runs)) demand.metAt = Date.now();
    this.say(`${workload} ${demand.metAt ? `runs after ${demand.metAt - demand.at} ms` : 'never ran'}`);
    return demand.metAt !== undefined;
  }

  /** Waits for as long as faults last and older demands are being met, since it may be in line behind them, and then for `PATIENCE`. */
  private async comesTrue(isTrue: () => boolean | Promise<boolean>): Promise<boolean> {
    const since = Date.now();
    const ahead = this.demands.filter(({ at, metAt }) => at < since && metAt === undefined);
    while (!(await isTrue())) {
      if (Date.now() > Math.max(since, this.calmSince, ...ahead.map(({ metAt = 0 }) => metAt)) + PATIENCE) {
        this.stuck = true;
        return false;
      }
      await sleep(200);
    }
    return true;
  }
}
