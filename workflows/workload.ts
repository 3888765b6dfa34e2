import { array, define, number, object, type } from 'superstruct';
import type { InheritanceActivities } from '../activities/inheritance/index.ts';
import type { Outbox, OwnerActivities } from '../activities/owners/index.ts';
import { isOwner, isWorkload, type WorkloadOwner } from '../domain/owner.ts';
import {
  inheritedRecord,
  newWorkloadRecord,
  withMessages,
  type OwnerMessage,
  type WorkloadRecord,
} from '../domain/owners/record.ts';
import { workloadStatus, type WorkloadSummary } from '../domain/owners/status.ts';
import { Name, PoolReport } from '../domain/protocol.ts';
import { earliest } from '../domain/time.ts';
import { mergeVersions, type Versions } from '../domain/versions.ts';
import type { Carried } from './format.ts';
import { workloadAt } from './ids.ts';
import { Loop, type Next } from './loop.ts';
import * as messages from './messages.ts';
import { activities } from './proxies.ts';
import { onSignal } from './signals.ts';
import { checkStart } from './start.ts';

const { reconcileWorkload, showStatus } = activities<OwnerActivities>().usuallyQuick({
  reconcileWorkload: 'Match its pod groups with pools',
  showStatus: 'Write its state in its annotation',
});
const { sendSpecs, answerRequest, askForReplacements } = activities<OwnerActivities>().quick({
  sendSpecs: 'Send its pools their specs',
  askForReplacements: 'Ask for the replacements that its annotation names',
  answerRequest: ({ conditions }) =>
    `Write ${conditions.map(({ type, status }) => `${type}=${status}`).join(', ')}`,
});
const { listComingPools, inheritWorkload } = activities<OwnerActivities & InheritanceActivities>().durable({
  listComingPools: 'Look in the cloud for pools that have no Nodes yet',
  inheritWorkload: 'Read what the earlier run knew',
});

const SHOW_AGAIN_AFTER = 20_000;

interface State {
  record: WorkloadRecord;
  summary: WorkloadSummary;
  seen: Versions;
}

export async function jobSet(
  input: { namespace: string; name: string },
  carried?: Carried<State>,
): Promise<string> {
  checkStart(input, type({ namespace: Name, name: Name }), carried);
  const { namespace, name } = input;
  return own({ kind: 'JobSet', namespace, name }, carried);
}

/** No workload has two workflows, so a JobSet is not one of its kinds. */
const OtherWorkload = define<WorkloadOwner>(
  'workload',
  (value) => isOwner(value) && isWorkload(value) && workloadAt(value).type === 'workload',
);

export async function workload(input: WorkloadOwner, carried?: Carried<State>): Promise<string> {
  checkStart(input, OtherWorkload, carried);
  const { kind, namespace, name } = input;
  return own({ kind, namespace, name }, carried);
}

/** Sees to it that each pod group of a workload has a pool, and tells the pools when it no longer needs them. */
async function own(owner: WorkloadOwner, carried?: Carried<State>): Promise<string> {
  const inbox: OwnerMessage[] = [];
  let record = carried?.state?.record ?? newWorkloadRecord(owner);
  let summary = carried?.state?.summary ?? {
    detail: `Reading the ${owner.kind} and its pods.`,
    jobs: { waiting: 0, bound: 0 },
  };
  let predecessor = carried?.predecessor;

  const loop = new Loop(
    () => workloadStatus(record, summary),
    ({ detail, error }) => ({ status: { detail, error } }),
  );
  loop.seen = mergeVersions(loop.seen, carried?.state?.seen);
  const receive = (...received: OwnerMessage[]): void => {
    inbox.push(...received);
    loop.wake();
  };
  onSignal(messages.poolStatus, array(PoolReport), (reports) =>
    receive(...reports.map((report) => ({ report }))),
  );
  onSignal(messages.sliceInterrupted, object({ pool: Name, at: number() }), ({ pool, at }) =>
    receive({ interrupted: pool, at }),
  );

  if ((await loop.run(pass)) === 'full') {
    takeInbox();
    await loop.continueAsNew(workloadAt(owner).input, { record, summary, seen: loop.seen } satisfies State);
  }
  return summary.detail;

  function takeInbox(): void {
    record = withMessages(record, inbox.splice(0), Date.now());
  }

  async function pass(): Promise<Next> {
    if (predecessor) record = inheritedRecord(owner, await inheritWorkload(predecessor), Date.now());
    predecessor = undefined;

    takeInbox();
    let step = await reconcileWorkload(record, loop.seen);
    while ('displaced' in step)
      step = await reconcileWorkload(record, loop.seen, await listComingPools(owner, step.displaced));

    const { events, news, send, seen } = step;
    const due = new Set(send);
    const specs = step.record.pools.flatMap(({ name, spec }): Outbox['specs'] =>
      spec && due.has(name) ? [[name, { ...spec, seen }]] : [],
    );
    if (specs.length + events.length + news.length > 0) await sendSpecs({ specs, events, news });
    if (step.reply?.answer) await answerRequest(step.reply.answer);
    if (step.replace) await askForReplacements(step.replace);
    ({ record, summary } = step);
    loop.seen = mergeVersions(loop.seen, seen);
    const isShown = !step.show || (await showStatus(step.show));
    // After a failure nobody knows what it says, and no sentence is empty.
    if (step.show) record = { ...record, shown: isShown ? (step.show.sentence ?? undefined) : '' };
    const until = earliest([step.until, isShown ? undefined : Date.now() + SHOW_AGAIN_AFTER]);
    return step.done && isShown ? 'done' : { until, why: summary.detail };
  }
}
