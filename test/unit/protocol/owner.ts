// workflows/workload.ts and activities/owners/index.ts, around the product's own decisions.
import { waitingGroups } from '../../../activities/cluster/reader.ts';
import { observeWorkload } from '../../../activities/owners/observe.ts';
import type { WorkloadOwner } from '../../../domain/owner.ts';
import { cloudViews } from '../../../domain/owners/cloud-view.ts';
import type { CloudView } from '../../../domain/owners/observation.ts';
import { reconcile } from '../../../domain/owners/reconcile.ts';
import {
  newWorkloadRecord,
  withMessages,
  type OwnerMessage,
  type WorkloadRecord,
} from '../../../domain/owners/record.ts';
import type { Next } from '../../../workflows/loop.ts';
import { Run, survive } from './runs.ts';
import type { World } from './world.ts';

export class OwnerRun extends Run {
  record: WorkloadRecord;
  private readonly inbox: OwnerMessage[] = [];

  constructor(
    private readonly world: World,
    owner: WorkloadOwner,
  ) {
    super(world.clock);
    this.record = newWorkloadRecord(owner);
  }

  receive(message: OwnerMessage): void {
    this.inbox.push(message);
    this.wake();
  }

  protected async pass(): Promise<Next> {
    const { world, clock } = this;
    const received = [...this.inbox];
    const decide = (cloud?: CloudView) =>
      this.activity(async () => {
        const record = withMessages(this.record, received, clock.now);
        return reconcile(record, { ...(await observeWorkload(world.context, record)), cloud });
      });
    let step = await decide();
    while ('displaced' in step) {
      const { displaced } = step;
      step = await decide(await this.durable(() => this.viewCloud(displaced)));
    }

    const { record, send, news, events, done, until } = step;
    for (const { reason, message } of events) clock.log('event', record.owner.name, reason, message);
    if (send.length + news.length > 0)
      await this.activity(() => {
        for (const { name, spec } of record.pools)
          if (spec && send.includes(name)) world.sendSpec(name, spec);
        world.sendNews(news);
      });
    this.record = record;
    this.inbox.splice(0, received.length);
    return done ? 'done' : { until };
  }

  private async viewCloud(displaced: string[]): Promise<CloudView> {
    const { cluster, settings, clusterUid } = this.world.context;
    const listed = await this.world.cloud.list().catch(survive);
    const waiting = await waitingGroups(cluster, settings);
    return cloudViews(listed, waiting, { settings, clusterUid })(this.record.owner, displaced);
  }
}
