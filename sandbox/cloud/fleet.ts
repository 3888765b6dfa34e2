import { randomInt, randomUUID } from 'node:crypto';
import { Supply } from './capacity.ts';
import { FaultBoard } from './faults.ts';
import { Recorder } from './ledger.ts';
import { Machines } from './machines.ts';
import type { Hardware, Operation, Pool } from './model.ts';
import { Registrar } from './registrar.ts';
import { inBackground, Timers } from './timers.ts';
import type { CloudOptions, FailureKind, Life, PoolShape, PoolState, Seed } from './types.ts';

const STATES_WITH_MACHINES: PoolState[] = ['running', 'degraded', 'reconciling'];

const startsWith = ({ capacityType, nodeCount }: PoolShape): number =>
  capacityType === 'flex-start' ? 0 : nodeCount;

/** The pools of one cluster and the operations on them. It refuses nothing: that is each API's part. */
export class Fleet {
  readonly pools = new Map<string, Pool>();
  readonly operations = new Map<string, Operation>();
  /** The hosts that the cloud's own auto-repair is working on. */
  readonly repairs = new Set<{ pool: string; node: string }>();
  readonly timers = new Timers();
  readonly ledger = new Recorder();
  readonly faults = new FaultBoard(this.pools);
  readonly inventory = new Supply(this.pools);
  readonly machines: Machines;
  readonly timings: { createMs: number; deleteMs: number };
  readonly maxOperations: number;
  private underWay = 0;

  constructor(
    private readonly hardware: Hardware,
    { kube, createMs = 200, deleteMs = 100, maxOperations = 100 }: CloudOptions,
  ) {
    const registrar = new Registrar(kube, this.timers);
    this.machines = new Machines(hardware, registrar, this.faults, this.ledger, this.timers);
    this.timings = { createMs, deleteMs };
    this.maxOperations = maxOperations;
  }

  get isAtOperationCap(): boolean {
    return this.underWay >= this.maxOperations;
  }

  /** `flaw` is a mistake in the request that the cloud notices only after accepting it. */
  create(shape: PoolShape, flaw?: FailureKind): Operation {
    return this.provision(this.add(shape, 'api'), 'create', flaw);
  }

  update(pool: Pool, shape: PoolShape): Operation {
    pool.shape = shape;
    pool.state = 'reconciling';
    this.ledger.mark('updated', pool.life);
    return this.provision(pool, 'update');
  }

  delete(pool: Pool): Operation {
    const fault = this.faults.failures.strike({ verb: 'delete', pool: pool.shape.name });
    this.end(pool, 'canceled');
    this.acceptDelete(pool, 'api');
    if (!fault) inBackground(this.machines.shutDown(pool));
    return this.operate(pool, 'delete', this.timings.deleteMs, () => {
      if (!fault) {
        inBackground(this.remove(pool));
        return undefined;
      }
      pool.state = 'error';
      pool.failure = fault.spec.kind ?? 'internal';
      return pool.failure;
    });
  }

  deleteByHand(pool: Pool): Promise<void> {
    if (pool.operation) this.end(pool, pool.operation.verb === 'delete' ? undefined : 'canceled');
    this.acceptDelete(pool, 'hand');
    return this.remove(pool);
  }

  async seed(seed: Seed): Promise<void> {
    if (this.pools.has(seed.name)) throw new Error(`The simulated cloud already has a pool ${seed.name}`);
    const { state = 'running', nodes = STATES_WITH_MACHINES.includes(state) } = seed;
    const pool = this.add(this.hardware.seedShape(seed), 'seed');
    pool.held = state === 'error' && !nodes ? 0 : pool.shape.nodeCount;
    this.setState(pool, state);
    if (nodes) await this.machines.scale(pool, pool.shape.nodeCount);
  }

  setState(pool: Pool, state: PoolState, failure: FailureKind = 'stockout'): void {
    const hasFailed = state === 'error' || state === 'canceled';
    pool.state = state;
    pool.failing = pool.queued = undefined;
    pool.failure = hasFailed || state === 'degraded' ? failure : undefined;
    if (hasFailed) {
      pool.life.failure = failure;
      this.ledger.mark('failed', pool.life);
    } else if (state === 'running') this.ledger.mark('ready', pool.life);
  }

  private add(shape: PoolShape, createdBy: Life['createdBy']): Pool {
    const life = { ...shape, createdBy, acceptedAt: Date.now(), updatedAt: [] };
    const id = String(randomInt(10_000_000, 100_000_000));
    const pool: Pool = { id, life, shape, state: 'provisioning', held: 0, machines: [] };
    this.pools.set(shape.name, pool);
    this.ledger.mark('accepted', life);
    return pool;
  }

  /** Capacity goes to whoever asks first, so the outcome is settled now and shown when the operation ends. */
  private provision(pool: Pool, verb: 'create' | 'update', flaw?: FailureKind): Operation {
    const { name } = pool.shape;
    const nodeCount = startsWith(pool.shape);
    const fault = this.faults.failures.strike({ verb, pool: name })?.spec;
    const failure = flaw ?? (fault ? (fault.kind ?? 'stockout') : this.shortage(pool.shape));
    pool.held = failure ? Math.min(fault?.nodes ?? pool.held, nodeCount) : nodeCount;
    pool.failing = failure;

    return this.operate(pool, verb, this.timings.createMs, () => {
      if (fault?.queued && pool.operation) pool.queued = pool.operation.queued = true;
      else if (failure) this.setState(pool, failure === 'canceled' ? 'canceled' : 'error', failure);
      else this.setState(pool, 'running');
      inBackground(this.machines.scale(pool, pool.held));
      if (fault?.succeedAfterMs !== undefined) inBackground(this.succeedLate(pool, fault.succeedAfterMs));
      return failure;
    });
  }

  private shortage(shape: PoolShape): FailureKind | undefined {
    return shape.capacityType === 'flex-start' ? undefined : this.inventory.shortage(shape);
  }

  private async succeedLate(pool: Pool, afterMs: number): Promise<void> {
    await this.timers.sleep(afterMs);
    if (pool.life.deleteAcceptedAt !== undefined) return;
    pool.held = startsWith(pool.shape);
    this.setState(pool, 'running');
    await this.machines.scale(pool, pool.held);
  }

  private operate(
    pool: Pool,
    verb: Operation['verb'],
    ms: number,
    finish: () => FailureKind | undefined,
  ): Operation {
    const operation = { id: randomUUID(), verb, shape: pool.shape, startedAt: Date.now() };
    this.operations.set(operation.id, operation);
    pool.operation = operation;
    this.underWay++;

    const hold = this.faults.holds.strike({ verb, pool: pool.shape.name });
    inBackground(
      Promise.all([this.timers.sleep(ms), hold?.lifted]).then(() => {
        if (pool.operation === operation) this.end(pool, finish());
      }),
    );
    return operation;
  }

  private end(pool: Pool, failure: FailureKind | undefined): void {
    if (!pool.operation) return;
    Object.assign(pool.operation, { endedAt: Date.now(), failure });
    pool.operation = undefined;
    this.underWay--;
  }

  private acceptDelete(pool: Pool, by: Life['deletedBy']): void {
    pool.state = 'stopping';
    pool.failing = pool.queued = undefined;
    pool.life.deletedBy ??= by;
    this.ledger.mark('deleteAccepted', pool.life);
  }

  private remove(pool: Pool): Promise<void> {
    this.pools.delete(pool.shape.name);
    this.ledger.mark('gone', pool.life);
    return this.machines.scale(pool, 0);
  }
}
