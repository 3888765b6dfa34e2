import { WorkflowNotFoundError, type Client, type WorkflowStartOptions } from '@temporalio/client';
import type { SignalDefinition } from '@temporalio/common';
import { ownerKey } from '../domain/owner.ts';
import type { PoolReport } from '../domain/protocol.ts';
import type { Settings } from '../domain/settings/settings.ts';
import { FORMAT } from '../workflows/format.ts';
import { escapeMarkdown } from '../domain/text.ts';
import { isCut, workflowId, type Address, type WorkflowType } from '../workflows/ids.ts';
import { poolStatus } from '../workflows/messages.ts';
import { OWNER } from '../workflows/search-attributes.ts';
import { batchedBy } from './batch.ts';

const CALL_TIMEOUT = 15_000;
const REPORTS_AT_ONCE = 100;
/** In a burst, what frees or makes machines goes ahead of what asks for more. A server may ignore this. */
const PRIORITIES: Partial<Record<WorkflowType, number>> = {
  capacity: 1,
  interruption: 1,
  drain: 1,
  nodePool: 2,
};

/** Reaches this cluster's workflows, starting them when they are not running. */
export class Messenger {
  /** Whether our search attributes are registered. Using one that is not fails the call. */
  searchable = false;
  private readonly sendReports = batchedBy<{ to: Address; report: PoolReport }, unknown>(
    (_, mail) =>
      this.signal(
        mail[0].to,
        poolStatus,
        mail.map(({ report }) => report),
      ),
    REPORTS_AT_ONCE,
  );

  constructor(
    readonly client: Client,
    private readonly settings: Pick<Settings, 'clusterId' | 'taskQueue'>,
  ) {}

  async signal<Args extends unknown[]>(
    to: Address,
    signal: SignalDefinition<Args>,
    ...args: Args
  ): Promise<void> {
    const options = { ...this.startOptions(to), signal: signal.name, signalArgs: args as unknown[] };
    await this.withDeadline(() => this.client.workflow.signalWithStart(to.type, options));
  }

  /** Resolves to whether it was. */
  async signalIfRunning<Args extends unknown[]>(
    to: Address,
    signal: SignalDefinition<Args>,
    ...args: Args
  ): Promise<boolean> {
    const handle = this.client.workflow.getHandle(workflowId(this.settings.clusterId, to));
    try {
      await this.withDeadline(() => handle.signal(signal, ...args));
      return true;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return false;
      throw error;
    }
  }

  /** Reports to one owner share a signal, since Temporal takes a workflow's signals one at a time. */
  async report(to: Address, report: PoolReport): Promise<void> {
    await this.sendReports(workflowId('', to), { to, report });
  }

  startOptions(to: Address): WorkflowStartOptions {
    const owner = this.searchable && to.owner ? [{ key: OWNER, value: ownerKey(to.owner) }] : [];
    const id = workflowId(this.settings.clusterId, to);
    return {
      workflowId: id,
      taskQueue: this.settings.taskQueue,
      args: [to.input],
      memo: { format: FORMAT, ...(isCut(id) && { name: to.name }) },
      staticSummary: escapeMarkdown(to.summary),
      // Every create waits on `capacity`, and a replay that overruns its task starts again from nothing.
      workflowTaskTimeout: to.type === 'capacity' ? '25 seconds' : undefined,
      typedSearchAttributes: owner,
      priority: { priorityKey: PRIORITIES[to.type] },
    };
  }

  withDeadline<T>(call: () => Promise<T>): Promise<T> {
    return this.client.withDeadline(Date.now() + CALL_TIMEOUT, call);
  }
}
