import {
  ScheduleNotFoundError,
  WorkflowNotFoundError,
  WorkflowUpdateFailedError,
  type Client,
  type WorkflowExecutionDescription,
  type WorkflowHandle,
} from '@temporalio/client';
import { listRunning, runningNames } from '../activities/running.ts';
import { latestRun } from '../activities/runs.ts';
import type { FailingRuns } from '../domain/insight/failing.ts';
import { capacityIn, drainStatusIn, poolListingIn, type CapacityMemo } from '../domain/insight/memos.ts';
import type { CollectorState, DrainListing } from '../domain/insight/overview.ts';
import type { PoolListing } from '../domain/insight/pools.ts';
import type { Settings } from '../domain/settings/settings.ts';
import {
  capacityAt,
  collectorScheduleId,
  workflowId,
  type Address,
  type WorkflowType,
} from '../workflows/ids.ts';
import { ping } from '../workflows/messages.ts';
import { failingRuns, taskFailure } from './failing-runs.ts';

/** A worker renews its poll every minute, and Temporal remembers a dead one for five. */
const POLL_RENEWED_WITHIN = 75_000;

export interface WorkflowLocation {
  workflowId: string;
  /** Its page in the Web UI, when `TEMPORAL_UI_URL` is set. */
  url?: string;
}

/** A read-only view of one cluster's workflows, from their memos. Lists may lag by a moment. */
export class Inventory {
  constructor(
    private readonly client: Client,
    private readonly settings: Pick<Settings, 'clusterId' | 'taskQueue' | 'temporalUiUrl'>,
    private readonly timeout = 10_000,
  ) {}

  /** One call for each thousand pools. */
  async pools(): Promise<PoolListing[]> {
    return [...(await this.list('nodePool'))].map(([name, { memo }]) => poolListingIn(name, memo));
  }

  async drains(): Promise<DrainListing[]> {
    return [...(await this.list('drain'))].map(([node, { memo }]) => ({ node, ...drainStatusIn(memo) }));
  }

  /** Undefined until `capacity` runs and has published its status. */
  async capacity(): Promise<CapacityMemo | undefined> {
    return capacityIn((await this.describe(capacityAt))?.memo, Date.now());
  }

  async collector(): Promise<CollectorState> {
    const handle = this.client.schedule.getHandle(collectorScheduleId(this.settings.clusterId));
    try {
      const { state, action } = await this.withDeadline(() => handle.describe());
      const [options] = (action.args ?? []) as ({ dryRun?: unknown } | null | undefined)[];
      const note = state.paused ? state.note : undefined;
      return { scheduled: true, paused: state.paused, dryRun: options?.dryRun === true, note };
    } catch (error) {
      if (error instanceof ScheduleNotFoundError) return { scheduled: false, paused: false, dryRun: false };
      throw error;
    }
  }

  /** Undefined unless it is running. */
  async describe(address: Address): Promise<WorkflowExecutionDescription | undefined> {
    try {
      const run = await this.withDeadline(() => this.handleOf(address).describe());
      return run.status.name === 'RUNNING' ? run : undefined;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      throw error;
    }
  }

  /** Whether a worker runs this cluster's workflows now. Only a worker can reject an update. */
  async workerAnswers(): Promise<boolean> {
    try {
      // Under one ID, unanswered pings do not pile up against the server's limit on updates in flight.
      await this.withDeadline(() => this.handleOf(capacityAt).executeUpdate(ping, { updateId: ping.name }));
      return true;
    } catch (error) {
      if (error instanceof WorkflowUpdateFailedError) return true;
    }
    // No update gets through to a run that keeps failing its task, so the list of pollers has to do.
    const run = await this.withDeadline(() => latestRun(this.client, this.locate(capacityAt).workflowId));
    const failure = run && (await this.withDeadline(() => taskFailure(this.client, run)));
    return failure?.error !== undefined && (await this.workers()).length > 0;
  }

  /** One call for each running workflow. */
  failing(): Promise<FailingRuns> {
    return failingRuns(this.client, this.settings);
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

  private list(type: WorkflowType): ReturnType<typeof listRunning> {
    return this.withDeadline(() => listRunning(this.client, this.settings.clusterId, type));
  }

  private withDeadline<T>(call: () => Promise<T>): Promise<T> {
    return this.client.withDeadline(Date.now() + this.timeout, call);
  }
}
