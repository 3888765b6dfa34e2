// Every signal is safe to repeat, and is checked against its schema where it arrives.
import { defineQuery, defineSignal, defineUpdate } from '@temporalio/workflow';
import type { Admission, Answer, NewsBatch, RequestBatch } from '../domain/capacity/messages.ts';
import type { KeepInput, LimitsEdit } from '../domain/controls/edits.ts';
import type { PauseInput } from '../domain/controls/pause.ts';
import type { WorkloadOwner } from '../domain/owner.ts';
import type { Offering } from '../domain/pool.ts';
import type { PoolReport, Spec } from '../domain/protocol.ts';
import type { Versions } from '../domain/versions.ts';

// These are public.

/** Every workflow answers this. `detail` is its state in a sentence; the rest depends on its type. */
export const status = defineQuery<{ detail: string }>('status');

/** To any long-lived workflow: read the world again, at these versions or later. */
export const changed = defineSignal<[Versions?]>('changed');

/** To `nodePool`: a pool started by hand is no longer wanted. */
export const release = defineSignal<[unknown?]>('release');

/** To `drain`: finish by this RFC 3339 time, unless an earlier one is already set. */
export const deadline = defineSignal<[string]>('deadline');

/** To `capacity`: stop and restart new creates, in the whole cluster or in a scope. */
export const pause = defineSignal<[PauseInput?]>('pause');
export const resume = defineSignal<[PauseInput?]>('resume');

/** To `capacity`: protect a pool from every delete, or undo that. */
export const keep = defineSignal<[KeepInput]>('keep');

/** To `nodePool`. Each answers with what happens next, or fails with the reason why not. */
export const requests = {
  replace: defineUpdate<string>('replace'),
  delete: defineUpdate<string>('delete'),
  release: defineUpdate<string>('release'),
};

/** To `capacity`: end the cool-downs that match the given fields, or all of them. */
export const clearCoolDowns = defineSignal<[Partial<Offering>?]>('clearCoolDowns');

/** To `capacity`: change the limits in the ConfigMap. */
export const setLimits = defineSignal<[LimitsEdit]>('setLimits');

// These are internal.

/** To `nodePool`, from its owner. */
export const spec = defineSignal<[Spec]>('spec');

/** To `nodePool`, from a workload whose annotation names it. */
export const replaceFor = defineSignal<[WorkloadOwner]>('replaceFor');

/** To an owner, from its pools. */
export const poolStatus = defineSignal<[PoolReport[]]>('poolStatus');

/** To `nodePool`: take charge of the pool, whoever of ours owns it, and delete it if there is proof. */
export const adopt = defineSignal<[{ collected?: boolean; seen?: Versions }?]>('adopt');

/** To a workload: a slice has lost a host to a spot notice given at that time. */
export const sliceInterrupted = defineSignal<[{ pool: string; at: number }]>('sliceInterrupted');

/** To `capacity`, from workers. Requests are answered in their order. */
export const news = defineSignal<[NewsBatch]>('news');
export const lease = defineUpdate<Answer[], [RequestBatch]>('lease');

/** To `nodePool`, from `capacity`. */
export const admission = defineSignal<[Admission]>('admission');

/** To `capacity`. Every worker rejects it, which shows that one is running and adds nothing to the history. */
export const ping = defineUpdate('ping');
