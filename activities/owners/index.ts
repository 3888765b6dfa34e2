import { setTimeout as sleep } from 'node:timers/promises';
import type { News } from '../../domain/capacity/messages.ts';
import { messageOf } from '../../domain/errors.ts';
import type { KubeEvent } from '../../domain/event.ts';
import type { ObjectRef } from '../../domain/kubernetes.ts';
import { REPLACE, STATUS } from '../../domain/labels.ts';
import { nameSome } from '../../domain/list.ts';
import { ownerKey, type WorkloadOwner } from '../../domain/owner.ts';
import type { Answer } from '../../domain/owners/answer.ts';
import { cloudViews } from '../../domain/owners/cloud-view.ts';
import type { CloudView, WorkloadObservation } from '../../domain/owners/observation.ts';
import { reconcile, type NeedsCloud, type WorkloadStep } from '../../domain/owners/reconcile.ts';
import type { WorkloadRecord } from '../../domain/owners/record.ts';
import { statusToShow, summarise, type WorkloadSummary } from '../../domain/owners/status.ts';
import { quote } from '../../domain/planning/refusal.ts';
import type { Spec } from '../../domain/protocol.ts';
import { mergeVersions, type Versions } from '../../domain/versions.ts';
import { adapterFor } from '../../domain/workloads/index.ts';
import { isKubeError } from '../../kubernetes/transport.ts';
import { poolAt } from '../../workflows/ids.ts';
import * as messages from '../../workflows/messages.ts';
import { shared } from '../batch.ts';
import { waitingGroups } from '../cluster/reader.ts';
import type { Context } from '../context.ts';
import { heartbeating } from '../heartbeat.ts';
import { inParallel } from '../parallel.ts';
import { answerRequest } from './answer.ts';
import { observeWorkload } from './observe.ts';

/** The cloud's list only spares us pools here, and is never the ground for a delete. */
const LIST_MAX_AGE = 3000;
/** A patch waits for the workload's webhooks, which may be down. */
const SHOW_WITHIN = 2000;

export interface Outbox {
  specs: [pool: string, Spec][];
  events?: KubeEvent[];
  news?: News[];
}

interface Replacing {
  owner: WorkloadOwner;
  ref: ObjectRef;
  asked: NonNullable<WorkloadObservation['toReplace']>;
}

type Shown = NonNullable<ReturnType<typeof statusToShow>>;

export interface OwnerActivities {
  reconcileWorkload: (
    record: WorkloadRecord,
    seen: Versions,
    cloud?: CloudView,
  ) => Promise<
    | NeedsCloud
    | (WorkloadStep & { summary: WorkloadSummary; seen: Versions; show?: Shown; replace?: Replacing })
  >;
  listComingPools: (owner: WorkloadOwner, displaced: string[]) => Promise<CloudView>;
  sendSpecs: (outbox: Outbox) => Promise<void>;
  answerRequest: (answer: Answer) => Promise<void>;
  /** False when that has failed, which must not hold up the workload's pools. */
  showStatus: (shown: Shown) => Promise<boolean>;
  /** Passes on what its annotation asks for, and takes the annotation off. */
  askForReplacements: (replacing: Replacing) => Promise<void>;
}

export function ownerActivities(context: Context): OwnerActivities {
  const { cache, cloud, messenger, capacity, settings } = context;
  const surveyCloud = shared(async () => {
    // Waiting for a cloud that is down would tell the workload nothing. Its pools' workflows do.
    const listed = await cloud.listPools().catch(() => undefined);
    return cloudViews(listed, await waitingGroups(cache.reader({}), settings), context);
  }, LIST_MAX_AGE);

  async function annotate(on: WorkloadOwner, key: string, value: string | null): Promise<void> {
    const patch = { metadata: { uid: on.uid, annotations: { [key]: value } } };
    await heartbeating(context.kube.patch(adapterFor(on).resource, on, patch)).catch((error: unknown) => {
      // A namesake has taken its place, or a role or a webhook forbids the patch.
      if (![400, 403, 409, 422].some((code) => isKubeError(error, code))) throw error;
      context.log.warn({ owner: ownerKey(on), error: messageOf(error) }, `Could not write ${key}`);
    });
  }

  return {
    async reconcileWorkload(record, seen, cloud) {
      const observation = {
        ...(await heartbeating(observeWorkload({ ...context, cluster: cache.reader(seen) }, record))),
        cloud,
      };
      let step = reconcile(record, observation);
      // In a burst, another workload has just read the list.
      const view = surveyCloud.recent();
      if ('displaced' in step && view)
        step = reconcile(record, { ...observation, cloud: view(record.owner, step.displaced) });
      if ('displaced' in step) return step;
      const summary = summarise(step, observation);
      const { workload, toReplace: asked } = observation;
      return {
        ...step,
        summary,
        replace: workload && asked && { owner: workload.owner, ref: workload.ref, asked },
        show: statusToShow(step, observation, summary),
        seen: mergeVersions(seen, cache.versions()),
      };
    },

    listComingPools: async (owner, displaced) => (await heartbeating(surveyCloud()))(owner, displaced),

    answerRequest: (answer) => answerRequest(context.kube, answer),

    showStatus: ({ on, sentence }) =>
      Promise.race([
        annotate(on, STATUS, sentence).then(
          () => true,
          () => false,
        ),
        sleep(SHOW_WITHIN, false, { ref: false }),
      ]),

    async askForReplacements({ owner, ref, asked }) {
      const pools = new Set(asked.flatMap(({ pool }) => pool ?? []));
      await inParallel([...pools], (pool) => messenger.signal(poolAt(pool), messages.replaceFor, owner));
      const unknown = asked.flatMap(({ name, pool }) => (pool ? [] : quote(name)));
      const message = `${REPLACE} takes the names of its own pools or their Nodes, and not ${nameSome(unknown)}.`;
      if (unknown.length > 0)
        await context.tell(
          { on: [ref], type: 'Warning', reason: 'NodePoolRequestFailed', message },
          { recurring: true },
        );
      await annotate(owner, REPLACE, null);
    },

    async sendSpecs({ specs, events = [], news = [] }) {
      await Promise.all([
        inParallel(specs, ([pool, spec]) => messenger.signal(poolAt(pool), messages.spec, spec)),
        inParallel(events, (event) => context.tell(event, { recurring: true })),
        news.length > 0 && capacity.tell(...news),
      ]);
    },
  };
}
