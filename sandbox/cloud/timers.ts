/** Timers that all end with the cloud, so that none keeps the process alive. */
export class Timers {
  private readonly pending = new Set<NodeJS.Timeout>();
  private readonly stopping = new AbortController();
  readonly signal = this.stopping.signal;

  get stopped(): boolean {
    return this.signal.aborted;
  }

  /** Never resolves once the timers are stopped. */
  sleep(ms: number): Promise<void> {
    return new Promise((resolve) => {
      if (this.stopped) return;
      const timer = setTimeout(() => {
        this.pending.delete(timer);
        resolve();
      }, ms);
      this.pending.add(timer);
    });
  }

  stop(): void {
    this.stopping.abort();
    for (const timer of this.pending) clearTimeout(timer);
  }
}

/** For work that no caller waits for: its failure is shown, and the cloud carries on. */
export function inBackground(work: Promise<unknown>): void {
  work.catch((error: unknown) => process.emitWarning(`The simulated cloud failed: ${String(error)}`));
}
