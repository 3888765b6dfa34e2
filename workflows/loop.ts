import {
  ActivityFailure,
  allHandlersFinished,
  ApplicationFailure,
  condition,
  isCancellation,
  log,
  makeContinueAsNewFunc,
  rootCause,
  setCurrentDetails,
  setHandler,
  TimeoutFailure,
  upsertMemo,
  workflowInfo,
} from '@temporalio/workflow';
import { optional } from 'superstruct';
import { backoff } from '../domain/backoff.ts';
import { headline } from '../domain/headline.ts';
import { escapeMarkdown } from '../domain/text.ts';
import { mergeVersions, Versions } from '../domain/versions.ts';
import { FORMAT, type Carried } from './format.ts';
import * as messages from './messages.ts';
import { onSignal } from './signals.ts';

const RETRY = { initial: 1000, max: 30_000 };

/**
 * A worker that takes a workflow over has one task timeout to replay it, and starts again if it is late.
 * A busy one cannot get through the 4,096 events that the server allows before it suggests a new run.
 */
const LONGEST_HISTORY = 500;

/** What follows a pass. With no `until`, only a signal brings the next one, and history stands still. */
export type Next = 'again' | 'done' | { until?: number; why?: string };

/**
 * The shape of every long-lived workflow: read the world, act, wait. Handlers only note what they were told
 * and call `wake`. A pass whose activity fails is tried again from its start, so no step acts on an old read.
 */
export class Loop<Status extends { detail: string }> {
  /** Why the latest pass failed, until one succeeds. */
  error?: string;
  /** Whether a signal has come that no pass has seen. */
  woken = false;
  /** How far the cache has to be, for a read to show what woke this workflow. */
  seen: Versions = {};
  private failures = 0;
  private published?: string;

  /** `status` answers the query, which is for people. `memo` is what programs read, with no worker. */
  constructor(
    private readonly status: () => Status,
    private readonly memo: (status: Status & { error?: string }) => object = (all) => ({ status: all }),
    private readonly longestHistory = LONGEST_HISTORY,
  ) {
    setHandler(messages.status, () => ({ ...status(), error: this.error }));
    onSignal(messages.changed, optional(Versions), (versions) => {
      this.seen = mergeVersions(this.seen, versions);
      this.wake();
    });
  }

  readonly wake = (): void => {
    this.woken = true;
  };

  /** `full` asks the caller to continue as new, with no `await` before it that a signal could slip into. */
  async run(pass: () => Promise<Next>): Promise<'done' | 'full'> {
    do {
      const next = await this.attempt(pass);
      this.publish();
      if (this.woken || next === 'again') continue;
      if (next === 'done') return 'done';
      if (!this.isHistoryFull()) await this.wait(next.until, next.why);
    } while (!this.isHistoryFull());
    return 'full';
  }

  /** Follows every pass. Call it as well before a step that may take long. */
  publish(): void {
    const status = { ...this.status(), error: this.error };
    setCurrentDetails(escapeMarkdown(status.detail));
    const memo = { format: FORMAT, ...this.memo(status) };
    const text = JSON.stringify(memo);
    if (text !== this.published) upsertMemo(memo);
    this.published = text;
  }

  /** With the present memo, where by default only the one that this run began with is carried over. */
  continueAsNew(input: unknown, state?: unknown): Promise<never> {
    const carried: Carried<unknown> = { format: FORMAT, state };
    return makeContinueAsNewFunc({ memo: workflowInfo().memo })(input, carried);
  }

  /** An update cannot be carried into the next run, so this one goes on until it is answered, if the server allows. */
  private isHistoryFull(): boolean {
    const { continueAsNewSuggested, historyLength } = workflowInfo();
    return continueAsNewSuggested || (historyLength > this.longestHistory && allHandlersFinished());
  }

  private async attempt(pass: () => Promise<Next>): Promise<Next> {
    this.woken = false; // Cleared first, so that a signal during the pass causes another.
    try {
      const next = await pass();
      this.failures = 0;
      this.error = undefined;
      return next;
    } catch (error) {
      if (!isActivityTrouble(error)) throw error;
      this.error = rootCause(error) ?? error.message;
      log.warn('A step failed and will be tried again', { error: this.error });
      const until = Date.now() + backoff(RETRY, ++this.failures, Math.random());
      return { until, why: `Try again after: ${this.error}` };
    }
  }

  private async wait(until: number | undefined, why = 'Look again'): Promise<void> {
    const isOver = (): boolean => this.woken || this.isHistoryFull();
    if (until === undefined) await condition(isOver);
    else
      await condition(isOver, Math.max(1, until - Date.now()), {
        summary: escapeMarkdown(headline(why)),
      });
  }
}

/** A local activity's failure arrives bare, where a remote one's is wrapped. */
const isActivityTrouble = (error: unknown): error is Error =>
  !isCancellation(error) &&
  (error instanceof ActivityFailure ||
    error instanceof ApplicationFailure ||
    error instanceof TimeoutFailure);
