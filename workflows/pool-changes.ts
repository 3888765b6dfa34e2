import type { PoolActivities } from '../activities/pools/index.ts';
import { optionOf } from '../domain/capacity/holding.ts';
import type { News } from '../domain/capacity/ledger.ts';
import {
  noteFailure,
  noteSuccess,
  type Change,
  type Creation,
  type Deletion,
  type PoolMemory,
} from '../domain/pool-life/memory.ts';
import type { Assessment } from '../domain/pool-life/assessment.ts';
import { servingDetail, type Await, type Create } from '../domain/pool-life/step.ts';
import { describeOffering, describeShape, type Fault, type PoolShape } from '../domain/pool.ts';
import { clockTime } from '../domain/time.ts';
import type { Next } from './loop.ts';
import type { PoolHerald } from './pool-herald.ts';
import { activities } from './proxies.ts';

const { concludeDelete } = activities<PoolActivities>().quick({ concludeDelete: 'Remove leftover Nodes' });
const { createPool, deletePool } = activities<PoolActivities>().durable({
  createPool: (_pool, _ask, [first, ...others]) =>
    first && others.length === 0
      ? `Ask for ${describeOffering(first.offering)}`
      : `Ask for the best of ${others.length + 1} offerings`,
  deletePool: ({ deletion, attempts }) => {
    const outcome = deletion?.reason === 'Errored' ? attempts.at(-1)?.outcome : undefined;
    return `Because ${deletion?.detail ?? 'it is unwanted'}${outcome ? ` (${outcome})` : ''}`;
  },
});
const { awaitChange } = activities<PoolActivities>().durable(
  {
    awaitChange: (_pool, _change, creating) =>
      creating ? `Wait for ${describeOffering(creating)}` : 'Wait for the cloud',
  },
  { startToCloseTimeout: '10 minutes', retry: { initialInterval: 500, backoffCoefficient: 1 } },
);

/** When a write meets something other than the read before it showed, the two may go on disagreeing. */
const pause = (why: string): Next => ({ until: Date.now() + 500, why });

const WAITS = {
  Pause: { what: 'an operator', event: 'ProvisioningPaused' },
  Limit: { what: 'chips', event: 'WaitingForChipLimit' },
  Turn: { what: 'its turn', event: 'WaitingForTurn' },
  Capacity: { what: 'capacity', event: 'WaitingForCapacity' },
} as const;

const FAULTS: Record<Fault['kind'], string> = {
  Stockout: 'a stockout',
  Quota: 'a lack of quota',
  Invalid: 'a refusal',
  Blocked: 'an error that needs an operator',
  Transient: 'a passing error',
};

/** The two things that a pool's workflow does to the cloud, and the wait for each. */
export class PoolChanges {
  constructor(
    private readonly memory: PoolMemory,
    private readonly herald: PoolHerald,
  ) {}

  async create({ ask, keeper, choices, signature, wantedSince }: Create): Promise<Next> {
    const { memory, herald } = this;
    const attempt = `attempt ${Object.values(memory.setbacks).reduce((sum, { count }) => sum + count, 1)}`;
    const answer = await createPool({ name: memory.name, audience: memory.audience }, ask, choices);
    if ('readAgain' in answer) return pause('An earlier attempt may have made the pool');
    if ('wait' in answer) {
      const { on, detail, until } = answer.wait;
      memory.shape = choices[0];
      memory.waitingOn = { scarce: on === 'Capacity' || on === 'Limit', until };
      const waiting = `Waiting for ${WAITS[on].what}, ${attempt}`;
      await herald.say('Waiting', `${waiting}: ${detail}.`, { event: WAITS[on].event });
      return {
        until: Date.now() + answer.askAgainIn,
        why: until ? `${waiting}, next try ${clockTime(until)}` : waiting,
      };
    }

    const { spec, operationId, fault } = answer;
    const creation = { spec, keeper, signature, wantedSince };
    memory.shape = spec;
    if (fault) return this.failed(spec, signature, fault);
    if (!operationId) return pause('A pool of that name exists already');

    Object.assign(memory, { inCharge: true, madeFor: keeper, createdAt: Date.now() });
    memory.change = { startedAt: Date.now(), operationId, creation };
    const detail = `Creating ${describeShape(spec)} as ${describeOffering(spec.offering)}, ${attempt}.`;
    await herald.say('Creating', detail, { event: 'NodePoolCreationStarted' });
    return 'again';
  }

  /** Records a failed create. The next pass deletes what it left, and picks what to try next. */
  private async failed(shape: PoolShape, signature: string, fault: Fault): Promise<Next> {
    const { memory } = this;
    noteFailure(memory, shape.offering, signature, fault, Date.now());
    const detail = `Creating ${describeOffering(shape.offering)} ended in ${FAULTS[fault.kind]}: ${fault.message}`;
    this.herald.repeat();
    await this.herald.say('Waiting', detail, {
      // An impossible request is reported once, when no offering is left.
      event: fault.kind === 'Invalid' ? undefined : 'NodePoolCreationFailed',
      news: { kind: 'failed', pool: memory.name, option: optionOf(shape), fault },
    });
    return 'again';
  }

  async delete({ reason, detail, unwantedSince }: Deletion, { found, standing }: Assessment): Promise<Next> {
    const { memory, herald } = this;
    // A failure that we did not see happen still has to be reported and to cool its offering down.
    if (reason === 'Errored' && found && !memory.createFailed) {
      memory.createFailed = true;
      const fault = found.pool.fault ?? {
        kind: 'Transient',
        message: `the cloud reports it as ${found.pool.state}`,
      };
      await this.failed(found.pool, standing?.signature ?? '', fault);
    }
    memory.known = undefined;
    const collected = memory.review?.collector;
    memory.deletion = { reason, detail, unwantedSince, collected };
    const { deletion, operationId } = await deletePool(memory);
    if (!deletion) return pause('The last look before deleting showed something new');

    memory.deletion = { ...deletion, collected };
    memory.change = operationId ? { startedAt: Date.now(), operationId } : undefined;
    await herald.say('Deleting', `Deleting, because ${deletion.detail}.`, {
      event: 'NodePoolDeletionStarted',
      news: herald.holding('exists'),
    });
    return 'again';
  }

  /** Closes the books on a pool that a read of its own has just found absent. */
  async confirmAbsent({ keeper, standing }: Assessment): Promise<void> {
    const { memory, herald } = this;
    const { name, deletion } = memory;
    if (deletion) {
      const claimExists = keeper?.kind === 'NodeClaim' && standing?.object !== undefined;
      await concludeDelete({ pool: name, deletion, removeNodes: !claimExists });
      await herald.say('Deleting', `Deleted, because ${deletion.detail}.`, {
        event: 'NodePoolDeletionSucceeded',
        news: this.newsOf(deletion),
      });
    } else if (['Ready', 'Warm', 'Held'].includes(memory.phase)) {
      await herald.say('Pending', 'The pool no longer exists, and we did not delete it.', {
        event: 'NodePoolNotFound',
      });
    }
    Object.assign(memory, {
      deletion: undefined,
      createFailed: undefined,
      madeToOrder: undefined,
      follows: undefined,
      createdAt: undefined,
    });
  }

  private newsOf({ reason, detail }: Deletion): News {
    const { shape, createFailed = false } = this.memory;
    // The notice's own mark may have run out by now, and the replacement must not be the same again.
    if (shape && reason === 'Interrupted')
      return { kind: 'interrupted', offering: shape.offering, reason: detail };
    return this.herald.gone(createFailed || reason === 'Errored' ? undefined : shape?.offering);
  }

  /** Takes up a change that we found under way, after a lost reply or a lost workflow. */
  async join({ phase, detail }: Await): Promise<Next> {
    this.memory.change = { startedAt: Date.now() };
    await this.herald.say(phase, detail, {
      news: this.herald.holding(phase === 'Creating' ? 'creating' : 'exists'),
    });
    return 'again';
  }

  /** Nothing else is decided until the cloud is done: it would refuse a second operation anyway. */
  async settle(change: Change): Promise<Next> {
    const { memory, herald } = this;
    const { creation, ...waiting } = change;
    const { settled, overdue } = await awaitChange(memory.name, waiting, creation?.spec.offering);
    if (!settled) {
      const event = overdue && !change.overdue ? 'NodePoolOperationSlow' : undefined;
      const detail = event
        ? `${memory.detail} This has taken longer than PROVISIONING_TIMEOUT; still waiting.`
        : memory.detail;
      change.overdue = overdue;
      herald.repeat();
      await herald.say(memory.phase, detail, {
        event,
        news: herald.holding(memory.phase === 'Creating' ? 'creating' : 'exists'),
      });
      return 'again';
    }

    memory.change = undefined;
    memory.known = undefined;
    if (creation) return this.created(creation, settled.fault);
    if (!settled.fault) return 'again';
    memory.deletion = undefined;
    await herald.say('Deleting', `The delete failed and will be tried again: ${settled.fault.message}`, {
      event: 'NodePoolDeletionFailed',
    });
    return { until: Date.now() + 5000, why: 'Before deleting again' };
  }

  private async created(creation: Creation, fault: Fault | undefined): Promise<Next> {
    const { spec, keeper, signature, wantedSince } = creation;
    const { memory, herald } = this;
    memory.createFailed = fault !== undefined;
    if (fault) return this.failed(spec, signature, fault);

    noteSuccess(memory, creation, Date.now());
    const pool = { ...spec, name: memory.name, state: 'running' as const };
    memory.known = pool;
    await herald.say('Ready', servingDetail({ pool, keeper }), {
      event: 'NodePoolCreationSucceeded',
      message: `Created ${describeShape(spec)} as ${describeOffering(spec.offering)}.`,
      news: herald.holding('ready'),
      created: { accelerator: spec.accelerator?.type, wantedSince },
    });
    return 'again';
  }
}
