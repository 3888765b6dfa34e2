import type { ContainerServiceContext } from '@azure/arm-containerservice/api';
import type { AgentPool, ErrorDetail } from '@azure/arm-containerservice/models';
import type { Fault } from '../../../domain/pool.ts';
import { timeOf } from '../../../domain/time.ts';
import { CloudError, type Finished, type Operation } from '../cloud.ts';
import { FEW_OPERATIONS, FORGOTTEN, thoseFinished } from '../operations.ts';
import { StatusError } from '../status-error.ts';
import { failureOf, stateOf } from './agent-pool.ts';
import { faultOf, parseRetryAfter } from './faults.ts';
import { getJson, withoutHost } from './get-json.ts';

export type Change = 'create' | 'delete';

interface Pools {
  get(name: string): Promise<AgentPool | undefined>;
  list(): Promise<AgentPool[]>;
}

const CANCELLED: Fault = { kind: 'Transient', message: 'AKS cancelled the operation.' };
const NOT_DELETED: Fault = { kind: 'Transient', message: 'The delete ended, and the pool is still there.' };

const isChanging = (pool: AgentPool): boolean => ['provisioning', 'stopping'].includes(stateOf(pool));

/**
 * Follows ARM's long-running operations. An operation's ID is the name of the change and the path of its
 * status. Where ARM gave us no path, or we may not read it, the change is followed through the pool's own state.
 */
export class OperationTracker {
  /** What Retry-After has asked: of the reads of one operation, and of all polling. */
  private readonly nextRead = new Map<string, number>();
  private throttledUntil = 0;

  constructor(
    private readonly client: ContainerServiceContext,
    private readonly pools: Pools,
  ) {}

  /** The operation that a write began, from the headers of its answer. */
  started(pool: string, change: Change, headers: Partial<Record<string, string>> = {}): Operation {
    const address = headers['azure-asyncoperation'];
    if (!address) return { pool, id: `${change} ${pool}` };
    const operation = { pool, id: `${change} ${withoutHost(address)}` };
    this.postpone(operation, headers['retry-after']);
    return operation;
  }

  async finished(operations: Operation[]): Promise<Finished[]> {
    const now = Date.now();
    if (now < this.throttledUntil) return [];
    for (const [id, time] of this.nextRead) if (time <= now) this.nextRead.delete(id);

    let due = operations.filter(({ id }) => !this.nextRead.has(id));
    if (due.length > FEW_OPERATIONS) {
      const pools = await this.heedingThrottle(this.pools.list());
      const changing = new Set(pools.filter(isChanging).map(({ name }) => name));
      due = due.filter(({ pool }) => !changing.has(pool));
    }
    return thoseFinished(due, (operation) => this.heedingThrottle(this.read(operation)));
  }

  private async read(operation: Operation): Promise<Finished | undefined> {
    const [path] = /\/.*/.exec(operation.id) ?? [];
    if (!path) return this.readPool(operation);
    try {
      return await this.readStatus(operation, path);
    } catch (error) {
      const status = error instanceof StatusError ? error.status : undefined;
      // The status lies outside the cluster's scope, where the role may end.
      if (status === 403) return this.readPool(operation);
      if (status === 404) return { operation, fault: FORGOTTEN };
      throw error;
    }
  }

  private async readStatus(operation: Operation, path: string): Promise<Finished | undefined> {
    const { headers, body } = (await getJson(this.client, path)) as {
      headers: Partial<Record<string, string>>;
      body?: { status?: string; error?: ErrorDetail; endTime?: string };
    };
    switch (body?.status?.toLowerCase()) {
      case 'succeeded':
        return { operation, endedAt: timeOf(body.endTime) };
      case 'failed':
        return { operation, fault: faultOf(body.error ?? {}) };
      case 'canceled':
        return { operation, fault: CANCELLED };
      default:
        this.postpone(operation, headers['retry-after']);
        return undefined;
    }
  }

  private async readPool(operation: Operation): Promise<Finished | undefined> {
    const pool = await this.pools.get(operation.pool);
    if (pool && isChanging(pool)) return undefined;
    if (operation.id.startsWith('delete')) return pool ? { operation, fault: NOT_DELETED } : { operation };
    if (!pool) return { operation, fault: FORGOTTEN };
    return stateOf(pool) === 'errored' ? { operation, fault: failureOf(pool) } : { operation };
  }

  private postpone({ id }: Operation, retryAfter: string | undefined): void {
    const wait = parseRetryAfter(retryAfter);
    if (wait) this.nextRead.set(id, Date.now() + wait);
  }

  private async heedingThrottle<T>(read: Promise<T>): Promise<T> {
    try {
      return await read;
    } catch (error) {
      const wait = error instanceof CloudError ? error.fault.retryAfterMs : undefined;
      if (wait) this.throttledUntil = Math.max(this.throttledUntil, Date.now() + wait);
      throw error;
    }
  }
}
