import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../activities/context.ts';
import { timeOfEvent } from '../activities/inheritance/past-run.ts';
import { inParallel } from '../activities/parallel.ts';
import {
  clusterRuns,
  firstEvent,
  latestRun,
  newestFirst,
  unlessNotFound,
  type Run,
  type RunId,
} from '../activities/runs.ts';
import { messageOf } from '../domain/errors.ts';
import { providerOf } from '../domain/providers/index.ts';
import { FORMAT } from '../workflows/format.ts';
import { capacityAt, workflowId } from '../workflows/ids.ts';
import { changed } from '../workflows/messages.ts';
import { adoptPools, ensureSchedule } from './schedule.ts';
import { ensureSearchAttributes } from './search-attributes.ts';

const CHECK_INTERVAL = 3000;

/** The newest event of `capacity` that this worker has seen. */
interface Checkpoint extends RunId {
  firstRunId?: string | null;
  transitions: number;
  eventId: number;
  at: number;
}

/** Why a worker stops polling. After a loss, the workflows that it has cached may be ahead of their histories. */
export type RoundEnd = 'stop' | 'format' | 'loss';

/**
 * Keeps in Temporal what a worker needs there. The history of `capacity` only ever grows. When it does not, Temporal
 * has lost or restored its database, or an operator has ended or reset the workflow, and messages may be lost.
 */
export class Recovery {
  /** Whether Temporal answered the latest check, with everything in place. */
  ready = false;
  private checkpoint?: Checkpoint;
  private todo?: 'setUp' | 'recover';

  constructor(
    private readonly context: Context,
    after?: RoundEnd,
  ) {
    this.todo = after === 'loss' ? 'recover' : 'setUp';
  }

  /** Comes before any other write of the worker's in Temporal, so that no loss can go unnoticed. */
  async prepare(): Promise<void> {
    const { messenger } = this.context;
    messenger.searchable = false;
    await messenger.signal(capacityAt, changed);
    const checkpoint = await messenger.withDeadline(async () => {
      const run = await this.capacity();
      return run && this.checkpointOf(run);
    });
    messenger.searchable = await ensureSearchAttributes(this.context);
    this.checkpoint = checkpoint;
  }

  /** Resolves on `stop`, on a loss, or when `capacity` turns out to belong to workers of another format. */
  async keep(stop: AbortSignal): Promise<RoundEnd> {
    const { messenger, log, meter } = this.context;
    for (let checks = 0; !stop.aborted; checks++) {
      try {
        const run = await messenger.withDeadline(() => this.capacity());
        const format = run?.format ?? FORMAT;
        if (format < FORMAT || (format > FORMAT && run?.open)) {
          log.warn({ format }, 'The capacity workflow has another format; this worker stops polling');
          return 'format';
        }
        if (!(await messenger.withDeadline(() => this.advanceTo(run)))) {
          log.warn(
            'The capacity workflow was ended, reset, lost or restored; rebuilding our workflows from the cluster and the cloud',
          );
          this.ready = false;
          meter.rebuilt();
          return 'loss';
        }
        if (this.todo) await this.setUp();
        if (this.todo === 'recover') await this.wakeAll();
        this.todo = undefined;
        this.ready = true;
      } catch (error) {
        if (this.ready || checks === 0)
          log.warn({ error: messageOf(error) }, 'Temporal is not ready; trying again');
        this.ready = false;
      }
      await sleep(this.ready ? CHECK_INTERVAL : 1000, undefined, { signal: stop }).catch(() => undefined);
    }
    return 'stop';
  }

  private async setUp(): Promise<void> {
    const { messenger, settings, capacity } = this.context;
    await capacity.tell();
    if (!providerOf(settings).hasCloud) return;
    await messenger.withDeadline(() =>
      Promise.all([ensureSchedule(messenger, settings), adoptPools(messenger, settings)]),
    );
  }

  private async wakeAll(): Promise<void> {
    const { messenger, settings } = this.context;
    const runs = await messenger.withDeadline(() => clusterRuns(messenger.client, settings));
    await inParallel(runs, ({ workflowId: id }) =>
      messenger.withDeadline(() => unlessNotFound(messenger.client.workflow.getHandle(id).signal(changed))),
    );
  }

  private capacity(): Promise<Run | undefined> {
    const { messenger, settings } = this.context;
    return latestRun(messenger.client, workflowId(settings.clusterId, capacityAt));
  }

  /** Moves the checkpoint on, unless the history no longer leads from it to this run. */
  private async advanceTo(run: Run | undefined): Promise<boolean> {
    const { checkpoint: last, context } = this;
    if (!last || !run?.open) return false;
    const sameRun = run.runId === last.runId;
    if (sameRun && transitionsOf(run) === last.transitions) return true;

    const next = await this.checkpointOf(run);
    if (next.firstRunId !== last.firstRunId) return false;
    if (sameRun && next.transitions < last.transitions) return false;
    // A count can catch up between two checks. An event that is gone cannot come back.
    if (!(await unlessNotFound(this.stillHas(last, sameRun)))) return false;
    if (!sameRun) {
      const started = (await firstEvent(context.messenger.client, run))
        .workflowExecutionStartedEventAttributes;
      // A reset copies this event from another run.
      if (started?.originalExecutionRunId !== run.runId) return false;
    }
    this.checkpoint = next;
    return true;
  }

  private async stillHas(checkpoint: Checkpoint, sameRun: boolean): Promise<boolean> {
    let leadsOn = sameRun;
    for await (const event of newestFirst(this.context.messenger.client, checkpoint)) {
      leadsOn ||= Boolean(event.workflowExecutionContinuedAsNewEventAttributes);
      if (Number(event.eventId) <= checkpoint.eventId)
        return (
          leadsOn && Number(event.eventId) === checkpoint.eventId && timeOfEvent(event) === checkpoint.at
        );
    }
    return false;
  }

  private async checkpointOf(run: Run): Promise<Checkpoint> {
    for await (const event of newestFirst(this.context.messenger.client, run)) {
      return {
        workflowId: run.workflowId,
        runId: run.runId,
        firstRunId: run.info.firstRunId,
        transitions: transitionsOf(run),
        eventId: Number(event.eventId),
        at: timeOfEvent(event),
      };
    }
    throw new Error('The capacity workflow has no history');
  }
}

const transitionsOf = ({ info }: Run): number => Number(info.stateTransitionCount);
