// A cloud whose calls take time, fail, land late or lose their reply.
import { isWorkload } from '../../../domain/owner.ts';
import { ownerIn } from '../../../domain/ownership.ts';
import { chipsOf, type CloudPool, type Fault, type PoolSpec } from '../../../domain/pool.ts';
import type { ChipLimit, Settings } from '../../../domain/settings/settings.ts';
import { Failure, MINUTE, SECOND, Violation, type Clock } from './clock.ts';
import type { Cluster } from './cluster.ts';

const STOCKOUT: Fault = { kind: 'Stockout', message: 'No machines.' };
const TRANSIENT: Fault = { kind: 'Transient', message: 'Internal error.' };

export class Cloud {
  readonly pools = new Map<string, CloudPool>();
  /** Each operation that has ended. */
  readonly ended = new Map<string, { fault?: Fault }>();
  operations = 0;

  constructor(
    private readonly clock: Clock,
    private readonly cluster: Cluster,
    private readonly settings: Settings,
  ) {}

  /**
   * A pool counts in whatever state it is. One that another namespace's pod has landed on may be charged to
   * either namespace, so it `surely` counts against neither.
   */
  chipsUnder({ namespace }: ChipLimit, { surely = false } = {}): number {
    return [...this.pools.values()].reduce((sum, pool) => {
      const owner = ownerIn(pool.name, pool.labels);
      const users = [isWorkload(owner) && owner.namespace, ...this.cluster.namespacesOn(pool.name)];
      const counts = surely ? users.every((each) => each === namespace) : users.includes(namespace ?? '');
      return !namespace || counts ? sum + chipsOf(pool) : sum;
    }, 0);
  }

  get = (name: string): Promise<CloudPool | undefined> => this.call(() => this.pools.get(name));
  list = (): Promise<CloudPool[]> => this.call(() => [...this.pools.values()]);

  /** Resolves to the operation, a refusal, or nothing when the name is in use. */
  create(name: string, spec: PoolSpec): Promise<string | Fault | undefined> {
    const { clock, pools } = this;
    return this.call(() => {
      if (pools.has(name)) return undefined;
      if (clock.fault(0.5)) return STOCKOUT;
      const pool: CloudPool = { ...spec, name, state: 'provisioning' };
      this.put(pool);
      const passed = this.settings.capacity.limits.find(
        (limit) => this.chipsUnder(limit, { surely: true }) > limit.chips,
      );
      if (passed)
        throw new Violation(
          'limit',
          `${name} makes ${this.chipsUnder(passed)} chips under ${JSON.stringify(passed)}`,
        );

      return this.operate(clock.fault(0.2) ? 12 * MINUTE : MINUTE, () => {
        const fault = clock.fault() ? clock.pick([STOCKOUT, TRANSIENT]) : undefined;
        this.put({ ...pool, state: fault ? 'errored' : 'running', fault });
        if (fault && clock.random() < 0.5) this.remove(name);
        if (!fault) this.cluster.addNode(pool);
        return fault;
      });
    });
  }

  delete(name: string): Promise<string | undefined> {
    return this.call(() => {
      const pool = this.pools.get(name);
      if (!pool) return undefined;
      if (pool.state === 'provisioning' || pool.state === 'stopping')
        throw new Failure('Another operation runs');
      this.put({ ...pool, state: 'stopping' });
      return this.operate(MINUTE, () => {
        if (!this.clock.fault()) return this.remove(name);
        this.put(pool);
        return TRANSIENT;
      });
    });
  }

  private put(pool: CloudPool): void {
    this.clock.log('cloud', pool.name, pool.state, chipsOf(pool));
    this.pools.set(pool.name, pool);
  }

  private remove(name: string): undefined {
    this.clock.log('cloud', name, 'gone');
    this.pools.delete(name);
    this.cluster.removeNodes(name);
  }

  private operate(longest: number, finish: () => Fault | undefined): string {
    const id = `operation-${++this.operations}`;
    this.clock.after(this.clock.between(SECOND, longest), () => this.ended.set(id, { fault: finish() }));
    return id;
  }

  /** A call takes effect within CLOUD_CALL_TIMEOUT or never, whatever its caller hears, and when. */
  private async call<T>(effect: () => T): Promise<T> {
    const { clock } = this;
    if (clock.fault(0.5)) {
      if (clock.random() < 0.7)
        clock.after(clock.between(1, this.settings.cloudCallTimeout), () => {
          try {
            effect();
          } catch (error) {
            if (!(error instanceof Failure)) throw error;
          }
        });
      await clock.sleep();
      throw new Failure('No reply from the cloud');
    }
    await clock.sleep(clock.between(1, 300));
    const result = effect();
    await clock.sleep();
    return result;
  }
}
