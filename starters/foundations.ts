import { setTimeout as sleep } from 'node:timers/promises';
import { WorkflowNotFoundError } from '@temporalio/client';
import type { Context } from '../activities/context.ts';
import { messageOf } from '../domain/errors.ts';
import { capacityAt, workflowId } from '../workflows/ids.ts';
import { changed } from '../workflows/messages.ts';
import { adoptPools, ensureSchedule } from './schedule.ts';
import { ensureSearchAttributes } from './search-attributes.ts';

const CHECK_INTERVAL = 3000;

/**
 * What a worker needs to exist in Temporal. The `capacity` workflow never ends, so a new first run of it
 * means that Temporal has lost its database, or an operator has ended it; either way all is laid again.
 */
export class Foundations {
  /** Whether Temporal answered the latest check, with everything in place. */
  ready = false;
  /** The first run of `capacity` in the database that we prepared. */
  private preparedOn?: string;
  private laid = false;

  constructor(private readonly context: Context) {}

  /** Comes before anything else that the worker does in Temporal, so that no loss can go unnoticed. */
  async prepare(): Promise<void> {
    const { messenger } = this.context;
    messenger.searchable = false;
    await messenger.signal(capacityAt, changed);
    const firstRun = await this.firstRun();
    messenger.searchable = await ensureSearchAttributes(this.context);
    this.preparedOn = firstRun ?? '';
  }

  async keep(onLoss: () => void, stop: AbortSignal): Promise<void> {
    const { log, meter } = this.context;
    for (let checks = 0; !stop.aborted; checks++) {
      try {
        if (this.preparedOn !== (await this.firstRun())) {
          log.warn(
            'The capacity workflow was ended or lost; rebuilding our workflows from the cluster and the cloud',
          );
          this.laid = false;
          await this.prepare();
          meter.rebuilt();
          onLoss();
        }
        if (!this.laid) await this.lay();
        this.ready = true;
      } catch (error) {
        if (this.ready || checks === 0)
          log.warn({ error: messageOf(error) }, 'Temporal is not ready; trying again');
        this.ready = false;
      }
      await sleep(this.ready ? CHECK_INTERVAL : 1000, undefined, { signal: stop }).catch(() => undefined);
    }
  }

  private async lay(): Promise<void> {
    const { messenger, settings, capacity } = this.context;
    await capacity.tell();
    if (settings.cloud.provider !== 'none') {
      await messenger.withDeadline(() =>
        Promise.all([ensureSchedule(messenger, settings), adoptPools(messenger, settings)]),
      );
    }
    this.laid = true;
  }

  private async firstRun(): Promise<string | undefined> {
    const { messenger, settings } = this.context;
    try {
      const { raw, status } = await messenger.withDeadline(() =>
        messenger.client.workflow.getHandle(workflowId(settings.clusterId, capacityAt)).describe(),
      );
      const open = status.name === 'RUNNING' || status.name === 'CONTINUED_AS_NEW';
      return open ? (raw.workflowExecutionInfo?.firstRunId ?? '') : undefined;
    } catch (error) {
      if (error instanceof WorkflowNotFoundError) return undefined;
      throw error;
    }
  }
}
