import { setTimeout as sleep } from 'node:timers/promises';
import { backoff } from '../../domain/backoff.ts';
import { isChanging } from '../../domain/pool.ts';
import { CloudError, type Cloud, type Finished, type Operation } from './cloud.ts';
import { FORGOTTEN } from './operations.ts';

/** A pool that is changing: by an operation that we started, or by one that we only see the state of. */
export interface Pending {
  pool: string;
  operationId?: string;
}

export type Settled = Omit<Finished, 'operation'>;

/** Reads come no closer than this, however many Nodes change. */
const HASTENED = 2000;

/** One polling loop for all the changes that a worker waits on, so that reads do not multiply with pools. */
export class ChangePoller {
  private readonly waiters = new Map<Pending, (settled: Settled) => void>();
  private polling = false;
  private hastened = new AbortController();

  constructor(
    private readonly cloud: Cloud,
    private readonly interval: number,
    private readonly onError: (error: unknown) => void,
  ) {}

  /** Undefined when the signal aborts first. */
  async settled(pending: Pending, signal: AbortSignal): Promise<Settled | undefined> {
    const waiter = { ...pending };
    const outcome = new Promise<Settled | undefined>((resolve) => {
      this.waiters.set(waiter, resolve);
      if (signal.aborted) resolve(undefined);
      signal.addEventListener('abort', () => resolve(undefined), { once: true });
    });
    if (!this.polling) void this.poll();
    try {
      return await outcome;
    } finally {
      this.waiters.delete(waiter);
    }
  }

  /** Brings the next read forward, on a sign that this pool's change is ending. */
  hasten(pool: string): void {
    if ([...this.waiters.keys()].some((waiter) => waiter.pool === pool)) this.hastened.abort();
  }

  /** One look at an overdue change. When its operation cannot be read, the pool's state has to tell. */
  async settledByNow({ pool, operationId: id }: Pending, creating: boolean): Promise<Settled | undefined> {
    if (!id) return undefined;
    try {
      const [finished] = await this.cloud.finished([{ pool, id }]);
      return finished && { fault: finished.fault };
    } catch (error) {
      this.onError(error);
      return this.settledByState(pool, creating).catch(() => undefined);
    }
  }

  private async settledByState(name: string, creating: boolean): Promise<Settled | undefined> {
    const pool = await this.cloud.getPool(name);
    if (isChanging(pool?.state)) return undefined;
    return creating && pool?.state !== 'running' ? { fault: pool?.fault ?? FORGOTTEN } : {};
  }

  private async poll(): Promise<void> {
    this.polling = true;
    for (let failures = 0, delay = this.interval; this.waiters.size > 0;) {
      const least = failures > 0 ? delay : Math.min(delay, HASTENED);
      await sleep(least, undefined, { ref: false });
      await sleep(delay - least, undefined, { ref: false, signal: this.hastened.signal }).catch(
        () => undefined,
      );
      this.hastened = new AbortController();
      const errors = (await Promise.allSettled([this.readOperations(), this.readStates()])).flatMap(
        (result) => (result.status === 'rejected' ? [result.reason as unknown] : []),
      );
      errors.forEach(this.onError);
      failures = errors.length > 0 ? failures + 1 : 0;
      const asked = errors.map((error) =>
        error instanceof CloudError ? (error.fault.retryAfterMs ?? 0) : 0,
      );
      delay = Math.max(
        this.interval,
        backoff({ initial: this.interval, max: 15_000 }, failures + 1, Math.random()),
        ...asked,
      );
    }
    this.polling = false;
  }

  private async readOperations(): Promise<void> {
    const operations = [...this.waiters.keys()].flatMap(({ pool, operationId: id }): Operation[] =>
      id ? [{ pool, id }] : [],
    );
    if (operations.length === 0) return;
    const finished = new Map(
      (await this.cloud.finished(operations)).map(({ operation, ...settled }) => [operation.id, settled]),
    );
    for (const [{ operationId = '' }, resolve] of this.waiters) {
      const settled = finished.get(operationId);
      if (settled) resolve(settled);
    }
  }

  private async readStates(): Promise<void> {
    const waiters = [...this.waiters].filter(([{ operationId }]) => !operationId);
    if (waiters.length === 0) return;
    const states = new Map((await this.cloud.listPools()).map(({ name, state }) => [name, state]));
    for (const [{ pool }, resolve] of waiters) if (!isChanging(states.get(pool))) resolve({});
  }
}
