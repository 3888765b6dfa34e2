import { setTimeout as sleep } from 'node:timers/promises';
import pLimit from 'p-limit';
import { backoff } from '../domain/backoff.ts';
import type { Address } from '../workflows/ids.ts';

const AT_ONCE = 16;
/** Changes that follow a signal this closely share the next one. */
const QUIET = 200;
const RETRY = { initial: 250, max: 3000 };

/**
 * Delivers "look again" to workflows: the first at once, those that follow it coalesced, and each one
 * through any outage. What is lost with the process is found again by the next one's first list.
 */
export class Dispatcher {
  private readonly limit = pLimit(AT_ONCE);
  /** By workflow: whether a change has come that no signal has started out for. */
  private readonly unsent = new Map<string, boolean>();

  constructor(
    private readonly send: (to: Address) => Promise<unknown>,
    private readonly onError: (error: unknown) => void,
    private readonly stop: AbortSignal,
  ) {}

  wake(to: Address): void {
    const key = `${to.type}/${to.name}`;
    const delivering = this.unsent.has(key);
    this.unsent.set(key, true);
    if (!delivering) void this.deliver(key, to);
  }

  private async deliver(key: string, to: Address): Promise<void> {
    for (let failures = 0; this.unsent.get(key) && !this.stop.aborted;) {
      try {
        await this.limit(async () => {
          this.unsent.set(key, false);
          if (!this.stop.aborted) await this.send(to);
        });
        failures = 0;
      } catch (error) {
        this.unsent.set(key, true);
        if (failures++ === 0) this.onError(error);
      }
      await sleep(failures > 0 ? backoff(RETRY, failures, Math.random()) : QUIET, undefined, { ref: false });
    }
    this.unsent.delete(key);
  }
}
