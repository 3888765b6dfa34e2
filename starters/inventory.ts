import { WorkflowNotFoundError, type Client, type WorkflowHandle } from '@temporalio/client';
import pLimit from 'p-limit';
import { queryStatus } from '../activities/query.ts';
import { listRunning, runningNames } from '../activities/running.ts';
import type { DrainListing } from '../domain/insight/overview.ts';
import type { DrainStatus } from '../domain/drain/progress.ts';
import type { PoolListing } from '../domain/insight/pools.ts';
import type { Settings } from '../domain/settings/settings.ts';
import { drainAt, workflowId, type Address, type WorkflowType } from '../workflows/ids.ts';

const QUERIES_AT_ONCE = 16;
/** A worker renews its poll every minute, and Temporal remembers a dead one for five. */
const POLL_RENEWED_WITHIN = 75_000;

export interface WorkflowLocation {
  workflowId: string;
  /** Its page in the Web UI, when `TEMPORAL_UI_URL` is set. */
  url?: string;
}

/** A read-only view of one cluster's workflows. Every worker and every command sees the same one. */
export class Inventory {
  constructor(
    private readonly client: Client,
    private readonly settings: Pick<Settings, 'clusterId' | 'taskQueue' | 'temporalUiUrl'>,
    private readonly timeout = 10_000,
  ) {}

  /** One call for each thousand pools, and none to a worker. */
  async pools(): Promise<PoolListing[]> {
    const runs = await this.withDeadline(() => listRunning(this.client, this.settings.clusterId, 'nodePool'));
    return [...runs].map(([name, { memo }]) => ({
      phase: 'Pending',
      ...(memo?.pool as Partial<PoolListing> | undefined),
      name,
    }));
  }

  async drains(): Promise<DrainListing[]> {
    const nodes = [...(await this.running('drain'))];
    const answers = await this.askAll<DrainStatus>(nodes.map(drainAt));
    return nodes.map((node, index) => ({ node, ...answers[index] }));
  }

  /** Needs no worker. */
  async isRunning(address: Address): Promise<boolean> {
    try {
      const run = await this.withDeadline(() => this.handleOf(address).describe());
      return run.status.name === 'RUNNING';
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    }
  }

  /** A workflow's `status`. Undefined when there is no such workflow, or no worker answers in time. */
  async ask<Status>(address: Address): Promise<Status | undefined> {
    return (await this.askAll<Status>([address]))[0];
  }

  /** They share one deadline, so that a thousand unanswered queries take no longer than one. */
  askAll<Status>(addresses: Address[]): Promise<(Status | undefined)[]> {
    return this.withDeadline(() =>
      pLimit(QUERIES_AT_ONCE).map(addresses, (address) =>
        queryStatus<Status>(this.handleOf(address)).catch(() => undefined),
      ),
    );
  }

  /** The identities of the workers that polled lately. One that has just died is still among them. */
  async workers(): Promise<string[]> {
    const request = {
      namespace: this.client.options.namespace,
      taskQueue: { name: this.settings.taskQueue },
    };
    const { pollers } = await this.withDeadline(() => this.client.workflowService.describeTaskQueue(request));
    return pollers
      .filter(
        ({ lastAccessTime }) => Date.now() - Number(lastAccessTime?.seconds) * 1000 < POLL_RENEWED_WITHIN,
      )
      .map(({ identity }) => identity ?? '');
  }

  locate(address: Address): WorkflowLocation {
    const { clusterId, temporalUiUrl: ui } = this.settings;
    const id = workflowId(clusterId, address);
    const path = ['namespaces', this.client.options.namespace, 'workflows', id].map(encodeURIComponent);
    return { workflowId: id, url: ui && [ui, ...path].join('/') };
  }

  private handleOf(address: Address): WorkflowHandle {
    return this.client.workflow.getHandle(workflowId(this.settings.clusterId, address));
  }

  running(type: WorkflowType): Promise<Set<string>> {
    return this.withDeadline(() => runningNames(this.client, this.settings.clusterId, type));
  }

  private withDeadline<T>(call: () => Promise<T>): Promise<T> {
    return this.client.withDeadline(Date.now() + this.timeout, call);
  }
}
