import type { FaultBoard } from './faults.ts';
import type { Recorder } from './ledger.ts';
import type { Hardware, Machine, Notice, Pool } from './model.ts';
import type { Registrar } from './registrar.ts';
import { inBackground, type Timers } from './timers.ts';
import type { HostFault, Preemption } from './types.ts';

const NOTICE_MS = 500;
const RECOVERY_MS = 500;

/** Starts, stops and preempts the machines of pools. */
export class Machines {
  /** Preempted machines whose Nodes stay. */
  private readonly stopped = new WeakSet<Machine>();

  constructor(
    private readonly hardware: Hardware,
    private readonly registrar: Registrar,
    private readonly faults: FaultBoard,
    private readonly ledger: Recorder,
    private readonly timers: Timers,
  ) {}

  running(pool: Pool): Machine[] {
    return pool.machines.filter((machine) => !this.stopped.has(machine));
  }

  /** Leaves the pool with this many machines, all running. */
  async scale(pool: Pool, count: number): Promise<void> {
    const before = pool.machines;
    const machines = Array.from({ length: count }, (_, index) => this.hardware.machine(pool, index));
    const names = new Set(machines.map(({ name }) => name));
    pool.machines = machines;
    await Promise.all([
      ...before.filter(({ name }) => !names.has(name)).map((machine) => this.registrar.deregister(machine)),
      count > 0 && this.join(pool, machines),
    ]);
  }

  async add(pool: Pool, machines: Machine[]): Promise<void> {
    pool.machines = [...pool.machines, ...machines];
    pool.held = pool.machines.length;
    await this.join(pool, machines);
  }

  async remove(pool: Pool, machines: Machine[]): Promise<void> {
    pool.machines = pool.machines.filter((machine) => !machines.includes(machine));
    pool.held = pool.machines.length;
    await Promise.all(machines.map((machine) => this.registrar.deregister(machine)));
  }

  /** On GKE, a spot machine that is being deleted shuts down just as a preempted one does. */
  async shutDown(pool: Pool): Promise<void> {
    if (!this.hardware.restartsMachines || pool.shape.capacityType !== 'spot') return;
    await this.warn(this.running(pool), this.hardware.notice('shutdown'));
  }

  async preempt(pool: Pool, targets: Machine[], options: Preemption): Promise<void> {
    const notice = this.hardware.notice(options.notice, Date.now() + (options.noticeMs ?? NOTICE_MS));
    const victims = this.hardware.isSlice(pool.shape) ? pool.machines : targets;
    this.ledger.mark('preempted', pool.life);
    await this.warn(targets, notice);
    inBackground(this.reclaim(pool, victims, notice, options));
  }

  async break(pool: Pool, name: string, how: HostFault): Promise<() => Promise<void>> {
    const hosts = pool.machines.filter((machine) => machine.name === name);
    this.ledger.mark('broken', pool.life);
    await forEach(pool, hosts, (machine) => {
      if (how === 'chips') return this.registrar.offer(machine, -1);
      return how === 'missing' ? this.registrar.deregister(machine) : this.registrar.disconnect(machine);
    });
    return () =>
      forEach(pool, hosts, async (machine) => {
        if (this.stopped.has(machine) || pool.life.deleteAcceptedAt !== undefined) return;
        await (how === 'chips' ? this.registrar.offer(machine, 0) : this.registrar.register(machine));
      });
  }

  async reimage(pool: Pool): Promise<void> {
    const surge =
      pool.shape.capacityType === 'spot' ? [] : [this.hardware.machine(pool, pool.machines.length)];
    Object.assign(pool, { state: 'reconciling', reimaging: true });
    for (const machine of surge) await this.registrar.register(machine);
    for (const machine of this.running(pool)) {
      await this.registrar.deregister(machine);
      await this.registrar.untilGone(machine);
      await forEach(pool, [machine], (each) => this.registrar.register(each));
    }
    for (const machine of surge) await this.registrar.deregister(machine);
    pool.reimaging = false;
    if (pool.state === 'reconciling') pool.state = 'running';
  }

  private async reclaim(pool: Pool, victims: Machine[], notice: Notice, options: Preemption): Promise<void> {
    const { restartsMachines } = this.hardware;
    const { noticeMs = NOTICE_MS, recoverAfterMs = restartsMachines ? RECOVERY_MS : 'never' } = options;

    await this.timers.sleep(noticeMs);
    await forEach(pool, victims, (machine) => {
      this.stopped.add(machine);
      return restartsMachines ? this.registrar.silence(machine) : this.registrar.deregister(machine);
    });
    if (recoverAfterMs === 'never') return;

    await this.timers.sleep(recoverAfterMs);
    if (pool.life.deleteAcceptedAt !== undefined) return;
    await forEach(pool, victims, (machine) => {
      this.stopped.delete(machine);
      return this.registrar.register(machine, notice);
    });
    this.ledger.mark('recovered', pool.life);
  }

  private async join(pool: Pool, machines: Machine[]): Promise<void> {
    const delay = this.faults.nodeDelays.strike({ pool: pool.shape.name });
    if (delay) {
      const { ms } = delay.spec;
      await (ms === undefined ? delay.lifted : Promise.race([delay.lifted, this.timers.sleep(ms)]));
    }
    await forEach(pool, machines, (machine) => this.registrar.register(machine));
  }

  private async warn(machines: Machine[], notice: Notice): Promise<void> {
    await Promise.all(machines.map((machine) => this.registrar.warn(machine, notice)));
  }
}

/** Passes over the machines that the pool has lost in the meantime. */
async function forEach(
  pool: Pool,
  machines: Machine[],
  act: (machine: Machine) => Promise<void>,
): Promise<void> {
  const current = new Set(pool.machines);
  await Promise.all(machines.filter((machine) => current.has(machine)).map(act));
}
