import type { Labels } from '../../../domain/kubernetes.ts';
import type { Fleet } from '../fleet.ts';
import type { Machine, Pool } from '../model.ts';
import { inBackground } from '../timers.ts';
import type { CloudOptions } from '../types.ts';
import { gkeHardware } from './hardware.ts';
import { isSlice, requestOf } from './node-pool.ts';

const LONGEST_RUN_SECONDS = 7 * 24 * 3600;

/** The queue for flex-start machines, and the time for which they are lent. */
export class FlexQueue {
  private readonly askedAt = new WeakMap<Pool, number>();
  private readonly runs = new WeakMap<Machine, { endsAt: number; usedAt: number }>();
  private launched = 0;

  constructor(
    private readonly fleet: Fleet,
    private readonly options: Pick<CloudOptions, 'flexQueueMs' | 'scaleDownAfterMs'>,
  ) {}

  /** Whether that many machines have come, all together. Asking for none gives up the pool's place. */
  ask(pool: Pool, count: number, labels?: Labels): boolean {
    const now = Date.now();
    const since = this.askedAt.get(pool) ?? now;
    if (count > 0) this.askedAt.set(pool, since);
    else this.askedAt.delete(pool);
    const isShort = this.fleet.inventory.shortage({ ...pool.shape, nodeCount: pool.held + count });
    if (count === 0 || isShort || now < since + (this.options.flexQueueMs ?? 300)) return false;

    const endsAt =
      now + 1000 * parseFloat(requestOf(pool.shape).config?.maxRunDuration ?? `${LONGEST_RUN_SECONDS}s`);
    const annotations = { 'node.gke.io/machine-termination-datetime': new Date(endsAt).toISOString() };
    const machines = Array.from({ length: count }, () => gkeHardware.machine(pool, this.launched++)).map(
      (machine) => ({ ...machine, labels: { ...machine.labels, ...labels }, annotations }),
    );
    for (const machine of machines) this.runs.set(machine, { endsAt, usedAt: now });
    this.askedAt.delete(pool);
    inBackground(this.fleet.machines.add(pool, machines));
    return true;
  }

  /** Removes machines whose run is over, and those that have long been empty. A slice goes only whole. */
  takeBack(pool: Pool, isEmpty: (machine: Machine) => boolean): void {
    const now = Date.now();
    const due = pool.machines.filter((machine) => {
      const run = this.runs.get(machine);
      if (run && !isEmpty(machine)) run.usedAt = now;
      return run && now >= Math.min(run.endsAt, run.usedAt + (this.options.scaleDownAfterMs ?? 600_000));
    });
    if (due.length > 0 && (!isSlice(pool.shape) || due.length === pool.machines.length))
      inBackground(this.fleet.machines.remove(pool, due));
  }
}
