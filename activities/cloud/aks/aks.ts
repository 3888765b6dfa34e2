import * as agentPools from '@azure/arm-containerservice/api/agentPools';
import { get as getManagedCluster } from '@azure/arm-containerservice/api/managedClusters';
import type { AgentPool, ManagedCluster } from '@azure/arm-containerservice/models';
import type { CloudPool, PoolSpec } from '../../../domain/pool.ts';
import { azureRegion } from '../../../domain/settings/locations.ts';
import type { AksSettings } from '../../../domain/settings/settings.ts';
import { type Cloud, CloudError, type Finished, type Operation } from '../cloud.ts';
import { unless } from '../status-error.ts';
import { fromAgentPool, stateOf, toAgentPool } from './agent-pool.ts';
import { createClient } from './client.ts';
import { answer, callError } from './faults.ts';
import { type Change, OperationTracker } from './operation-tracker.ts';

/** A pool write in one of these states can leave the whole cluster Failed. */
const UNSETTLED = ['Creating', 'Starting', 'Stopping', 'Stopped', 'Deleting'];

const NOT_FOUND = 404;
const PRECONDITION_FAILED = 412;

interface Accepted {
  rawHeaders?: Partial<Record<string, string>>;
}

export class Aks implements Cloud {
  private readonly cluster;
  private readonly tracker;
  private location;
  private checkBeforeWrites?: Promise<void>;

  constructor(settings: AksSettings, timeout: number) {
    const client = createClient(settings, timeout);
    this.cluster = [client, settings.resourceGroup, settings.cluster] as const;
    this.location = settings.location;
    this.tracker = new OperationTracker(client, {
      get: (name) => this.getAgentPool(name),
      list: () => this.listAgentPools(),
    });
  }

  async getPool(name: string): Promise<CloudPool | undefined> {
    const pool = await this.getAgentPool(name);
    return pool && fromAgentPool(pool, await this.region());
  }

  async listPools(): Promise<CloudPool[]> {
    const pools = await this.listAgentPools();
    const region = await this.region();
    return pools.map((pool) => fromAgentPool(pool, region));
  }

  async checkCluster(): Promise<void> {
    const { provisioningState, powerState } = await this.getCluster();
    const state = [provisioningState, powerState?.code].find((name = '') => UNSETTLED.includes(name));
    if (state) throw new CloudError({ kind: 'Transient', message: `The AKS cluster is ${state}.` });
  }

  async createPool(name: string, spec: PoolSpec): Promise<Operation | undefined> {
    // A PUT would update an existing pool. The read guards against that, and the precondition closes the race.
    if (await this.getAgentPool(name)) return undefined;
    return this.write(name, 'create', (onResponse) =>
      agentPools.createOrUpdate(...this.cluster, name, toAgentPool(spec), { ifNoneMatch: '*', onResponse }),
    ).catch(unless(PRECONDITION_FAILED));
  }

  async deletePool(name: string): Promise<Operation | undefined> {
    const pool = await this.getAgentPool(name);
    if (!pool) return undefined;
    // A second DELETE would cancel the first.
    if (stateOf(pool) === 'stopping') return this.tracker.started(name, 'delete');
    return this.write(name, 'delete', (onResponse) =>
      agentPools.$delete(...this.cluster, name, { onResponse }),
    ).catch(unless(NOT_FOUND));
  }

  finished(operations: Operation[]): Promise<Finished[]> {
    return this.tracker.finished(operations);
  }

  /** Sends a write to a settled cluster. The client's poller is dropped: it cannot share reads or be handed over. */
  private async write(
    name: string,
    change: Change,
    send: (onResponse: (response: Accepted) => void) => { submitted(): Promise<void> },
  ): Promise<Operation> {
    await (this.checkBeforeWrites ??= this.checkCluster().finally(
      () => (this.checkBeforeWrites = undefined),
    ));
    let accepted: Accepted | undefined;
    await answer(send((response) => (accepted = response)).submitted());
    return this.tracker.started(name, change, accepted?.rawHeaders);
  }

  private getAgentPool(name: string): Promise<AgentPool | undefined> {
    return answer(agentPools.get(...this.cluster, name)).catch(unless(NOT_FOUND));
  }

  private async listAgentPools(): Promise<AgentPool[]> {
    const pools: AgentPool[] = [];
    try {
      for await (const pool of agentPools.list(...this.cluster)) pools.push(pool);
    } catch (error) {
      throw callError(error);
    }
    return pools;
  }

  private async getCluster(): Promise<ManagedCluster> {
    const cluster = await answer(getManagedCluster(...this.cluster));
    this.location = cluster.location;
    return cluster;
  }

  private async region(): Promise<string> {
    return azureRegion(this.location ?? (await this.getCluster()).location);
  }
}
