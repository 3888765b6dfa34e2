import { WithStartWorkflowOperation, WorkflowNotFoundError } from '@temporalio/client';
import { assert } from 'superstruct';
import {
  LEASE_VALID_FOR,
  MAX_BATCH,
  News,
  Request,
  type Answer,
  type Policy,
} from '../../domain/capacity/messages.ts';
import type { CapacitySummary } from '../../domain/capacity/status.ts';
import { controlsIn } from '../../domain/controls/stored.ts';
import { poolListingIn } from '../../domain/insight/memos.ts';
import type { PoolListing } from '../../domain/insight/pools.ts';
import { nextGeneration } from '../../domain/protocol.ts';
import { capacityAt } from '../../workflows/ids.ts';
import * as messages from '../../workflows/messages.ts';
import { batched, shared } from '../batch.ts';
import type { Context } from '../context.ts';
import { listRunning } from '../running.ts';
import { CONTROLS, read, readFence } from './config-maps.ts';
import { limitsIn } from './limits.ts';

type Scarcity = Pick<CapacitySummary, 'coolDowns' | 'contenders' | 'limits'>;

/** When many pools fail at once, each asks about all the others. */
const POOLS_MAX_AGE = 2000;

/** A worker's line to `capacity`. However many pools speak at once, one call of each kind is in flight. */
export class CapacityClient {
  private readonly sendRequests = batched((requests: Request[]) => this.update(requests), MAX_BATCH);
  private readonly sendNews = batched(
    (news: News[][]) =>
      this.context.messenger.signal(capacityAt, messages.news, { policy: this.policy, news: news.flat() }),
    MAX_BATCH,
  );
  readonly scarcity = shared(() => this.readMemo());
  readonly pools = shared(() => this.listPools(), POOLS_MAX_AGE);

  constructor(private readonly context: Pick<Context, 'messenger' | 'kube' | 'settings' | 'log'>) {}

  /** A lease is good until `validUntil`. */
  async request(request: Request): Promise<Answer & { validUntil: number }> {
    // Here, so that one pool's bad request fails no other's.
    assert(request, Request);
    const [{ answers, validUntil }, index] = await this.sendRequests(request);
    return { ...(answers[index] ?? { stale: true }), validUntil };
  }

  /**
   * A signal, which waits for the server and not for the workflow: its callers hold the workflow task slots
   * that `capacity` needs to run. With no news, this still starts it and hands it this worker's settings.
   */
  async tell(...news: News[]): Promise<void> {
    for (const item of news) assert(item, News);
    await this.sendNews(news);
  }

  private get policy(): Policy {
    const { capacity, cloudCallTimeout: callTimeout } = this.context.settings;
    const { concurrency, cooldown, retryInitial, limits } = capacity;
    return { concurrency, cooldown, retryInitial, limits, callTimeout };
  }

  private async update(requests: Request[]): Promise<{ answers: Answer[]; validUntil: number }> {
    const { policy, context } = this;
    const { messenger } = context;
    for (;;) {
      const controls = await read(context, CONTROLS);
      const { pauses } = controlsIn(controls?.data);
      const { limits: liveLimits } = await limitsIn(context, controls);
      const stored = policy.limits.length + liveLimits.length > 0 ? await readFence(context) : undefined;
      const askedAt = Date.now();
      const fence = stored && { current: stored.current, next: nextGeneration(stored.current, askedAt) };
      const startWorkflowOperation = new WithStartWorkflowOperation(capacityAt.type, {
        ...messenger.startOptions(capacityAt),
        workflowIdConflictPolicy: 'USE_EXISTING',
      });
      const answers = await messenger.withDeadline(() =>
        messenger.client.workflow.executeUpdateWithStart(messages.lease, {
          args: [{ policy, requests, pauses, liveLimits, fence }],
          startWorkflowOperation,
        }),
      );
      // When another worker has moved the fence, asking again gives the same leases, if they still stand.
      if (!fence || !answers.some((answer) => 'lease' in answer) || (await stored.replace(fence.next)))
        return { answers, validUntil: askedAt + LEASE_VALID_FOR };
    }
  }

  private async readMemo(): Promise<Scarcity> {
    const { messenger } = this.context;
    const handle = messenger.client.workflow.getHandle(messenger.startOptions(capacityAt).workflowId);
    const run = await messenger
      .withDeadline(() => handle.describe())
      .catch((error: unknown) => {
        if (!(error instanceof WorkflowNotFoundError)) throw error;
      });
    const { coolDowns = [], contenders = [], limits = [] } = (run?.memo?.status ?? {}) as Partial<Scarcity>;
    return { coolDowns, contenders, limits };
  }

  private async listPools(): Promise<PoolListing[]> {
    const { messenger, settings } = this.context;
    const runs = await messenger.withDeadline(() =>
      listRunning(messenger.client, settings.clusterId, 'nodePool'),
    );
    return [...runs].map(([name, { memo }]) => poolListingIn(name, memo));
  }
}
