import type { Faults, Lift, SimulatedPool, Trigger } from '../../sandbox/cloud/index.ts';
import type { ApiProxy } from '../../sandbox/control-plane/proxy.ts';
import { CLUSTER_ID, type Sandbox } from '../../sandbox/sandbox.ts';
import { eventually } from '../../sandbox/wait.ts';
import { JUNK, MESSAGE_NAMES, sendJunk } from './bad-inputs.ts';
import type { Bill } from './bill.ts';
import type { Crew } from './crew.ts';
import type { Dice } from './dice.ts';
import { GPU, NOTICE, TPU, UNLIMITED_TPU } from './setting.ts';
import { PATIENCE, type Stage } from './stage.ts';

const CAPACITY = `${CLUSTER_ID}/capacity/cluster`;

export interface Target {
  sandbox: Sandbox;
  proxy: ApiProxy;
  crew: Crew;
  bill: Bill;
  stage: Stage;
  dice: Dice;
}

/** Resolves when the fault is over. False means that it found nothing to strike. */
export type Fault = (target: Target) => Promise<unknown>;

/** These take a whole service away, one at a time. */
export const OUTAGES: Record<string, Fault> = {
  'Temporal restart': ({ sandbox }) => sandbox.restartTemporal(),
  // A pause outlasts both, and the `resume` that was to end it may not.
  async 'Temporal database lost'({ sandbox, bill }) {
    await bill.across(Date.now(), () => sandbox.restartTemporal({ loseDatabase: true }));
    await signalCapacity(sandbox, 'resume');
  },
  async 'Temporal database restored'({ sandbox, bill, dice }) {
    const [since, restore] = [Date.now(), await sandbox.backUpTemporal()];
    await dice.wait(3000, 12_000);
    await bill.across(since, () => sandbox.restartTemporal({ restore }));
    await signalCapacity(sandbox, 'resume');
  },
  'API server restart': ({ sandbox }) => sandbox.restartApiServer(),
};

/** These overlap with each other, with outages and with kills. */
export const MISHAPS: Record<string, Fault> = {
  'watches cut': atOnce(({ proxy }) => proxy.cutWatches()),
  'watches stalled': atOnce(({ proxy }) => proxy.stallWatches()),
  'watches expired': atOnce(({ proxy }) => proxy.expireWatches()),
  'API server errors': lasting(({ proxy, dice }) => proxy.fail({ match: () => dice.chance(0.2) })),

  'cloud 429': inCloud((faults, some) => faults.error({ ...some, status: 429, retryAfterSeconds: 1 })),
  'cloud 5xx': inCloud((faults, some, dice) => faults.error({ ...some, status: dice.pick([500, 502, 503]) })),
  'cloud hangs': inCloud((faults, some) => faults.hang(some)),
  'lost replies': inCloud((faults, some, dice) =>
    faults.loseReply({ ...some, verb: ['create', 'delete'], withhold: dice.chance(0.5) }),
  ),
  'stale lists': inCloud((faults) => faults.staleList()),
  'creates that fail late': inCloud((faults, some, dice) =>
    faults.failOperation({ ...some, kind: dice.pick(['internal', 'canceled', 'stockout']) }),
  ),
  'deletes that fail late': inCloud((faults, some) => faults.failOperation({ ...some, verb: 'delete' })),
  'slow operations': inCloud((faults, some, dice) =>
    faults.hold({ ...some, verb: dice.pick(['create', 'delete']) }),
  ),
  'late Nodes': inCloud((faults, some) => faults.delayNodes(some)),
  stockout: lasting(
    ({ sandbox: { cloud }, dice }) =>
      cloud.capacity.setStock({
        nodes: dice.between(0, 6),
        capacityType: dice.pick(['spot', 'flex-start', 'on-demand']),
      }),
    12_000,
  ),

  'pool deleted by hand': toSomePool(
    () => true,
    ({ sandbox }, { name }) => sandbox.cloud.deleteByHand(name),
    PATIENCE,
  ),
  'spot notice': toSomePool(
    ({ capacityType, state, nodes }) => capacityType === 'spot' && state === 'running' && nodes.length > 0,
    ({ sandbox, dice }, { name }) =>
      sandbox.cloud.preempt(name, {
        noticeMs: NOTICE,
        notice: dice.pick(['shutdown', 'taint']),
        recoverAfterMs: sandbox.provider === 'gke' ? dice.pick([500, 15_000]) : 'never',
      }),
  ),

  'broken host': toWorkloadPool(async ({ sandbox, dice }, { nodes }) => {
    const mend = await sandbox.cloud.breakHost(
      dice.pick(nodes) ?? '',
      dice.pick(['not-ready', 'missing', 'chips']),
    );
    // On either side of NODE_REPAIR_AFTER.
    await dice.wait(3000, 25_000);
    await mend();
  }),

  freeze: ({ sandbox, dice }) =>
    signalCapacity(sandbox, 'pause', {
      accelerator: dice.pick([TPU, UNLIMITED_TPU, GPU]),
      deletes: true,
      for: `${dice.between(6, 16)}s`,
    }),
  'zone closed': ({ sandbox, dice }) =>
    signalCapacity(sandbox, 'pause', {
      zone: dice.pick(sandbox.cloud.zones),
      for: `${dice.between(6, 16)}s`,
    }),

  async pause({ sandbox, dice }) {
    await signalCapacity(sandbox, 'pause');
    await dice.wait(500, 4000);
    await signalCapacity(sandbox, 'resume');
  },

  async 'worker frozen'({ crew, dice }) {
    const worker = dice.pick(crew.running);
    if (!worker) return false;
    worker.freeze();
    await dice.wait(2000, 30_000);
    worker.thaw();
    return true;
  },

  async 'junk signals'({ sandbox, dice }) {
    const running = await eventually(async () => {
      const ids: string[] = [];
      const all = sandbox.temporal.workflow.list({ query: 'ExecutionStatus = "Running"' });
      for await (const { workflowId } of all)
        if (workflowId.startsWith(`${CLUSTER_ID}/`)) ids.push(workflowId);
      return ids.length > 0 && ids;
    });
    await Promise.all(
      [CAPACITY, ...dice.deal(running, 3)].map(async (id, index) => {
        const own = dice.fork(index);
        for (const name of MESSAGE_NAMES) {
          // The run may have ended since the list, or Temporal may be down.
          await sendJunk(sandbox.temporal, id, name, own.pick(JUNK) ?? []).catch(() => undefined);
        }
      }),
    );
    await signalCapacity(sandbox, 'resume');
  },
};

const signalCapacity = ({ temporal }: Sandbox, name: string, ...input: object[]): Promise<void> =>
  eventually(() => temporal.workflow.getHandle(CAPACITY).signal(name, ...input), { timeout: 180_000 });

function lasting(begin: (target: Target) => Lift, atMost = 5000): Fault {
  return async (target) => {
    const lift = begin(target);
    await target.dice.wait(1000, atMost);
    lift();
  };
}

/** `some` makes a fault strike about half of the calls. */
function inCloud(begin: (faults: Faults, some: Trigger, dice: Dice) => { lift: Lift }): Fault {
  return lasting(
    ({ sandbox, dice }) =>
      begin(sandbox.cloud.faults, { probability: 0.5, random: dice.fork('calls').roll }, dice).lift,
  );
}

/** Waits for a pool of ours that suits, and strikes it. */
function toSomePool(
  suits: (pool: SimulatedPool) => boolean,
  strike: (target: Target, pool: SimulatedPool) => Promise<void>,
  patience = 10_000,
): Fault {
  return async (target) => {
    const { cloud } = target.sandbox;
    const isOurs = (name: string): boolean => cloud.ledger.lives(name)[0]?.createdBy === 'api';
    for (const deadline = Date.now() + patience; Date.now() < deadline;) {
      const pool = target.dice.pick(cloud.pools(isOurs).filter(suits));
      if (pool) return strike(target, pool);
      await target.dice.wait(200, 800);
    }
    return false;
  };
}

/** On AKS a run has only claims, whose own stories say how their machines may go. */
function toWorkloadPool(strike: (target: Target, pool: SimulatedPool) => Promise<void>): Fault {
  const isUp = ({ state, nodes, labels }: SimulatedPool): boolean =>
    state === 'running' && nodes.length > 0 && !('poolwright.dev/nodeclaim' in labels);
  return async (target) => target.sandbox.provider === 'gke' && toSomePool(isUp, strike, PATIENCE)(target);
}

/** A fault that is over as soon as it has struck. */
function atOnce(strike: (target: Target) => void): Fault {
  return (target) => {
    strike(target);
    return Promise.resolve();
  };
}
