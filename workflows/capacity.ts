import { ApplicationFailure, defineSignal, log, setHandler } from '@temporalio/workflow';
import { assert, unknown } from 'superstruct';
import type { CapacityActivities } from '../activities/capacity/index.ts';
import type { InheritanceActivities } from '../activities/inheritance/index.ts';
import { applyCount, countDueAt } from '../domain/capacity/count.ts';
import {
  advance,
  applyNews,
  dropUnreachable,
  nextChangeAt,
  requestLeases,
  setLiveLimits,
} from '../domain/capacity/leases.ts';
import { newLedger, pack, unpack, type PackedLedger } from '../domain/capacity/ledger.ts';
import { formatLimits } from '../domain/capacity/live-limits.ts';
import { CoolDownFilter, NewsBatch, RequestBatch } from '../domain/capacity/messages.ts';
import { clearCoolDowns, coolDown } from '../domain/capacity/scarcity.ts';
import { queueOf, summaryOf } from '../domain/capacity/status.ts';
import { EDIT_SIGNALS, editFor, type Edit } from '../domain/controls/edits.ts';
import type { Pause } from '../domain/controls/pause.ts';
import type { Carried } from './format.ts';
import { Loop, type Next } from './loop.ts';
import * as messages from './messages.ts';
import { activities } from './proxies.ts';
import { onSignal } from './signals.ts';
import { checkStart } from './start.ts';

const { readControls, saveEdit, listPoolWorkflows, notifyPools } =
  activities<CapacityActivities>().usuallyQuick({
    readControls: 'Read the pauses and the limits from their ConfigMap',
    saveEdit: ({ kind }) => `Save the change in the ConfigMap: ${kind}`,
    listPoolWorkflows: 'List the pools that have to report again',
    notifyPools: 'Tell pools that their turn has come or their wait has changed',
  });
const { countChips, inheritCapacity } = activities<CapacityActivities & InheritanceActivities>().durable({
  countChips: 'Count the chips that our pools hold',
  inheritCapacity: 'Read what the earlier run knew',
});

const SIGNALS_AT_ONCE = 100;

/**
 * In a burst, a signal usually overtakes the task that continues as new, and every create then waits for a
 * replay. A long one is overtaken again, since an update that arrives meanwhile lets signals back in.
 */
const LONGEST_HISTORY = 120;

interface State {
  ledger: PackedLedger;
  /** What signals have asked for, until it is saved. */
  edits: Edit[];
  /** Until it has been inherited from. */
  predecessor?: string;
}

/**
 * The one place where a cluster's pools take turns: it grants the leases that allow creates, within the cap on
 * creates, the cool-downs and the chip limits. Workers batch their requests, and each update answers its own.
 */
export async function capacity(input: unknown, carried?: Carried<State>): Promise<void> {
  checkStart(input, unknown(), carried);
  const ledger = carried?.state ? unpack(carried.state.ledger) : newLedger(Date.now());
  const edits = carried?.state?.edits ?? [];
  let predecessor = carried?.predecessor ?? carried?.state?.predecessor;
  let controlsAreRead = false;
  let sleepingUntil = Infinity;

  const loop = new Loop(
    () => summaryOf(ledger, Date.now()),
    ({ paused, pauses, kept, coolDowns, limits, stated, limitsProblem, contenders, error }) => ({
      status: { paused, pauses, kept, coolDowns, limits, stated, limitsProblem, contenders, error },
    }),
    LONGEST_HISTORY,
  );
  /** A pause holds from its signal, and an earlier run's from the start. */
  const unsaved = (): Pause[] => edits.flatMap((edit) => (edit.kind === 'pause' ? edit.pause : []));
  const pauses = (): Pause[] => [...ledger.pauses, ...unsaved(), ...(predecessor ? [{}] : [])];
  const operate = (change: () => unknown) => (): void => {
    change();
    loop.wake();
  };

  setHandler(messages.status, () => ({
    ...summaryOf({ ...ledger, pauses: [...ledger.pauses, ...unsaved()] }, Date.now()),
    queue: queueOf(ledger),
    error: loop.error,
  }));
  onSignal(
    messages.changed,
    unknown(),
    operate(() => (controlsAreRead = false)),
  );
  for (const name of EDIT_SIGNALS) {
    setHandler(defineSignal<[unknown]>(name), (input) => {
      const edit = editFor(name, input, Date.now());
      if (edit) operate(() => edits.push(edit))();
      else log.warn(`Ignored a malformed ${name} signal`);
    });
  }
  onSignal(messages.clearCoolDowns, CoolDownFilter, (filter = {}) =>
    operate(() => clearCoolDowns(ledger, filter))(),
  );
  onSignal(messages.news, NewsBatch, (batch) => {
    applyNews(ledger, batch, Date.now(), pauses());
    afterMessage();
  });
  setHandler(
    messages.lease,
    (batch) => {
      const limitsDiffer = formatLimits(batch.liveLimits ?? []) !== formatLimits(ledger.stated?.live ?? []);
      const pausesDiffer = JSON.stringify(batch.pauses) !== JSON.stringify(ledger.pauses);
      if (pausesDiffer || limitsDiffer) operate(() => (controlsAreRead = false))();
      const answers = requestLeases(ledger, { ...batch, pauses: [...batch.pauses, ...pauses()] }, Date.now());
      afterMessage();
      return answers;
    },
    { validator: (batch) => assert(batch, RequestBatch) },
  );
  setHandler(messages.ping, () => undefined, {
    validator() {
      throw ApplicationFailure.nonRetryable('A worker is running');
    },
  });

  await loop.run(pass);
  await loop.continueAsNew(input, { ledger: pack(ledger), edits, predecessor } satisfies State);

  function afterMessage(): void {
    loop.publish();
    const dueSooner = (nextChangeAt(ledger, Date.now()) ?? Infinity) < sleepingUntil;
    if (ledger.outbox.size > 0 || ledger.resync || dueSooner) loop.wake();
  }

  async function pass(): Promise<Next> {
    if (predecessor) await inherit(predecessor);
    await syncControls();
    if (ledger.resync) {
      for (const pool of await listPoolWorkflows()) ledger.outbox.set(pool, 'report');
      ledger.resync = false;
    }

    advance(ledger, Date.now(), pauses());
    if (ledger.outbox.size > 0) return notify();
    if ((countDueAt(ledger) ?? Infinity) <= Date.now()) {
      loop.publish();
      const leased = [...ledger.pools].flatMap(([pool, { lease }]) => (lease ? pool : []));
      applyCount(ledger, await countChips(leased), Date.now());
      return 'again';
    }
    const until = nextChangeAt(ledger, Date.now());
    sleepingUntil = until ?? Infinity;
    return { until, why: 'Until a cool-down, a backoff, a lease or a pause ends' };
  }

  async function inherit(runId: string): Promise<void> {
    const inherited = await inheritCapacity(runId);
    for (const each of inherited.coolDowns) coolDown(ledger, each);
    edits.unshift(...inherited.edits);
    predecessor = undefined;
  }

  /** Saves what signals have asked for, and reads what anybody has written. */
  async function syncControls(): Promise<void> {
    for (; edits[0]; edits.shift()) {
      await saveEdit(edits[0]);
      if (edits[0].kind === 'pause') ledger.pauses.push(edits[0].pause);
      controlsAreRead = false;
    }
    if (controlsAreRead) return;
    controlsAreRead = true;
    const { limits, problem, ...set } = await readControls().catch((error: unknown) => {
      controlsAreRead = false;
      throw error;
    });
    Object.assign(ledger, set);
    setLiveLimits(ledger, limits, problem, Date.now());
  }

  async function notify(): Promise<Next> {
    const due = [...ledger.outbox].slice(0, SIGNALS_AT_ONCE);
    for (const [pool] of due) ledger.outbox.delete(pool);
    const unreachable = await notifyPools(due).catch((error: unknown) => {
      for (const [pool, signal] of due) if (!ledger.outbox.has(pool)) ledger.outbox.set(pool, signal);
      throw error;
    });
    for (const pool of unreachable) dropUnreachable(ledger, pool);
    return 'again';
  }
}
