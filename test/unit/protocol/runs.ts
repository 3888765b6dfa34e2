// What Temporal and workflows/loop.ts do for a workflow, and what they may do to it.
import { backoff } from '../../../domain/backoff.ts';
import type { Next } from '../../../workflows/loop.ts';
import { Failure, SECOND, viaJson, type Clock } from './clock.ts';

export abstract class Run {
  ended = false;
  passes = 0;
  private woken = false;
  private resume?: () => void;

  constructor(protected readonly clock: Clock) {
    clock.after(clock.latency(), () => this.loop());
  }

  protected abstract pass(): Promise<Next>;

  wake(): void {
    this.woken = true;
    this.resume?.();
  }

  /** An activity. It goes on when its workflow is lost, and its result goes through history. */
  protected async activity<T>(work: () => T | Promise<T>): Promise<T> {
    await this.clock.sleep();
    await this.whileRunning();
    try {
      const result = await work();
      if (this.clock.fault(0.1)) throw new Failure('The worker died');
      return viaJson({ result }).result;
    } finally {
      await this.whileRunning();
    }
  }

  /** An attempt that misses its heartbeats is taken for dead, and goes on beside the next. */
  protected async durable<T>(work: () => Promise<T>, attempts = 3): Promise<T> {
    try {
      return await this.activity(async () => {
        if (!this.clock.fault(0.3)) return work();
        this.clock.spawn(
          this.clock
            .sleep(this.clock.between(1, 30 * SECOND))
            .then(work)
            .catch(survive),
        );
        await this.clock.sleep(8 * SECOND);
        throw new Failure('No heartbeat');
      });
    } catch (error) {
      if (attempts === 1 || !(error instanceof Failure)) throw error;
      return this.durable(work, attempts - 1);
    }
  }

  private whileRunning(): Promise<void> | undefined {
    return this.ended ? new Promise(() => undefined) : undefined;
  }

  private async loop(): Promise<void> {
    const { clock } = this;
    let failures = 0;
    while (!this.ended) {
      this.woken = false;
      this.passes++;
      const next = await this.pass().catch(survive);
      failures = next ? 0 : failures + 1;
      if ((this.woken as boolean) || next === 'again') continue;
      if (next === 'done') break;
      const until = next ? next.until : clock.now + backoff({ initial: SECOND, max: 30 * SECOND }, failures);
      await new Promise<void>((resolve) => {
        this.resume = resolve;
        if (until !== undefined) clock.after(Math.max(1, until - clock.now), resolve);
      });
    }
    this.ended = true;
  }
}

export function survive(error: unknown): undefined {
  if (!(error instanceof Failure)) throw error;
}

/** The running workflows of one type, by name. */
export class Runs<T extends Run> {
  private readonly runs = new Map<string, T>();

  running = (): [string, T][] => [...this.runs].filter(([, run]) => !run.ended);

  get(name: string): T | undefined {
    const run = this.runs.get(name);
    return run?.ended ? undefined : run;
  }

  /** As signal-with-start does. */
  getOrStart(name: string, start: () => T): T {
    const run = this.get(name) ?? start();
    this.runs.set(name, run);
    return run;
  }
}
