// The actors, the lossy network between them, the watches and the sweep.
import { assert, type Struct } from 'superstruct';
import type { PodStore } from '../../../activities/cluster/cache.ts';
import { waitingGroups } from '../../../activities/cluster/reader.ts';
import { readOccupants, workloadFacts, type Observer } from '../../../activities/pools/observe.ts';
import { pack, type PackedLedger } from '../../../domain/capacity/ledger.ts';
import {
  Admission,
  LEASE_VALID_FOR,
  NewsBatch,
  RequestBatch,
  type Answer,
  type News,
  type Policy,
  type Request,
} from '../../../domain/capacity/messages.ts';
import { summaryOf } from '../../../domain/capacity/status.ts';
import { judge, judgeSuspect } from '../../../domain/collector/judge.ts';
import { isWorkload, ownerKey, type Owner, type WorkloadOwner } from '../../../domain/owner.ts';
import { ownershipOf } from '../../../domain/ownership.ts';
import { userOn } from '../../../domain/pools/node-marks.ts';
import type { OwnerFacts } from '../../../domain/pools/observation.ts';
import { nextGeneration, PoolReport, Spec } from '../../../domain/protocol.ts';
import type { Settings } from '../../../domain/settings/settings.ts';
import { jobSetAdapter as adapter } from '../../../domain/workloads/job-set.ts';
import { podSource, workloadSource } from '../../../starters/sources/workloads.ts';
import { CapacityRun } from './capacity.ts';
import { Failure, MINUTE, SECOND, viaJson, type Clock } from './clock.ts';
import { Cloud } from './cloud.ts';
import { Cluster } from './cluster.ts';
import { OwnerRun } from './owner.ts';
import { PoolRun } from './pool.ts';
import { Runs, survive } from './runs.ts';

/** Each takes one of the protocol's defences away, from outside. */
export type Sabotage = 'no resending' | 'no fence' | 'restamped specs' | 'hidden pods';

const CALL_TIMEOUT = 15 * SECOND;

export class World {
  readonly cluster: Cluster;
  readonly cloud: Cloud;
  readonly context: Observer;
  readonly owners = new Runs<OwnerRun>();
  readonly pools = new Runs<PoolRun>();
  /** The value in the ConfigMap. */
  fence = 0;
  messages = 0;
  private capacityRun?: CapacityRun;
  private readonly backups: PackedLedger[] = [];
  private readonly policy: Policy;
  private readonly specsSent = new Set<string>();

  constructor(
    readonly clock: Clock,
    settings: Settings,
    readonly sabotage?: Sabotage,
  ) {
    const cluster = (this.cluster = new Cluster(clock));
    this.cloud = new Cloud(clock, cluster, settings);
    const { concurrency, cooldown, retryInitial, limits } = settings.capacity;
    this.policy = { concurrency, cooldown, retryInitial, limits, callTimeout: settings.cloudCallTimeout };
    const scarcity = () =>
      Promise.resolve(
        this.capacityRun
          ? summaryOf(this.capacityRun.ledger, clock.now)
          : { coolDowns: [], contenders: [], limits: [] },
      );
    const reader =
      sabotage === 'hidden pods' ? { ...cluster.reader, podsOn: () => Promise.resolve([]) } : cluster.reader;
    this.context = {
      settings,
      clusterUid: 'cluster-uid',
      cluster: reader,
      direct: reader,
      cache: { nodes: cluster.nodes, kinds: [{ adapter, objects: cluster.jobSets }] },
      capacity: { scarcity },
    } as unknown as Observer;

    for (const source of [
      podSource(this.context, cluster.pods as unknown as PodStore),
      workloadSource(this.context, this.context.cache.kinds[0]),
    ])
      source.subscribe(({ name, owner, type }) =>
        clock.after(clock.latency(), () =>
          type !== 'nodePool' && isWorkload(owner)
            ? this.owner(owner).wake()
            : this.pool(name).receive({ kind: 'changed' }),
        ),
      );
    clock.after(MINUTE, () => this.sweep().catch(survive));
  }

  sendSpec(pool: string, sent: Spec): void {
    const key = `${pool} ${sent.generation}`;
    if (this.sabotage === 'no resending' && this.specsSent.has(key)) return;
    this.specsSent.add(key);
    this.send(`spec ${pool}`, Spec, sent, (spec) => {
      if (this.sabotage === 'restamped specs') spec.generation = this.clock.now;
      this.pool(pool).receive({ kind: 'spec', spec });
    });
  }

  sendStatus(to: Owner, sent: PoolReport): void {
    if (isWorkload(to))
      this.send(`status ${to.name}`, PoolReport, sent, (report) => this.owner(to).receive({ report }));
  }

  sendNews(news: News[]): void {
    if (news.length === 0) return;
    this.send('news', NewsBatch, { policy: this.policy, news }, (batch) => this.capacity.news(batch));
  }

  /** False when the pool's workflow is not running. */
  sendAdmission(pool: string, sent: Admission): boolean {
    if (!this.pools.get(pool)) return false;
    this.send(`admission ${pool}`, Admission, sent, (kind) => this.pools.get(pool)?.receive({ kind }));
    return true;
  }

  /** As activities/capacity/client.ts: read the fence, ask, and move the fence before a lease is used. */
  async requestLease(request: Request): Promise<Answer & { validUntil: number }> {
    const { clock, policy } = this;
    for (;;) {
      const current = this.fence;
      await clock.sleep();
      const askedAt = clock.now;
      const isFenced = policy.limits.length > 0 && this.sabotage !== 'no fence';
      const fence = isFenced ? { current, next: nextGeneration(current, askedAt) } : undefined;
      const answer = await new Promise<Answer>((resolve, reject) => {
        clock.after(CALL_TIMEOUT, () => reject(new Failure('No answer from capacity')));
        this.send('request', RequestBatch, { policy, requests: [request], pauses: [], fence }, (batch) => {
          const given = viaJson(this.capacity.lease(batch));
          if (!clock.fault()) clock.after(clock.latency(), () => resolve(given));
        });
      });
      if (fence && 'lease' in answer) {
        await clock.sleep();
        if (this.fence !== current) continue;
        this.fence = fence.next;
      }
      return { ...answer, validUntil: askedAt + LEASE_VALID_FOR };
    }
  }

  backUpLedger(): void {
    if (this.capacityRun) this.backups.push(viaJson(pack(this.capacityRun.ledger)));
  }

  /** With `restore`, it goes on from one of its earlier states. */
  loseLedger(restore: boolean): void {
    const backup = restore && this.backups.length > 0 && this.clock.pick(this.backups.slice(-8));
    if (this.capacityRun) this.capacityRun.ended = true;
    this.capacityRun = backup ? new CapacityRun(this, viaJson(backup)) : undefined;
  }

  private get capacity(): CapacityRun {
    return (this.capacityRun ??= new CapacityRun(this));
  }

  private owner({ kind, namespace, name }: WorkloadOwner): OwnerRun {
    const owner = { kind, namespace, name };
    return this.owners.getOrStart(ownerKey(owner), () => new OwnerRun(this, owner));
  }

  private pool(name: string): PoolRun {
    return this.pools.getOrStart(name, () => new PoolRun(this, name));
  }

  /** A message arrives never, once or twice, and perhaps minutes late. */
  private send<T>(label: string, schema: Struct<T>, message: T, deliver: (message: T) => void): void {
    const { clock } = this;
    const sent = viaJson(message);
    assert(sent, schema);
    this.messages++;
    const copies = clock.fault() ? 0 : clock.fault() ? 2 : 1;
    const delays = Array.from({ length: copies }, () =>
      clock.fault() ? clock.between(1, 4 * MINUTE) : clock.latency(),
    );
    clock.log(label, 'arrives after', delays, sent);
    for (const delay of delays) clock.after(delay, () => deliver(viaJson(sent)));
  }

  /** As activities/collector: adopt the pools that have no workflow or no owner, and revive owners. */
  private async sweep(): Promise<void> {
    const { clock, cluster } = this;
    const { settings, clusterUid } = this.context;
    clock.after(MINUTE, () => this.sweep().catch(survive));
    const pools = await this.cloud.list();
    const factsOf = (owner: Owner): { value: OwnerFacts } => ({
      value: workloadFacts(owner as WorkloadOwner, cluster.jobSets.get(ownerKey(owner))),
    });
    const needed: Owner[] = (await waitingGroups(cluster.reader, settings)).map(({ owner }) => owner);

    for (const pool of pools) {
      const nodes = cluster.nodesOf(pool.name);
      const hasWorkflow = { value: this.pools.get(pool.name) !== undefined };
      const outcome = judge(
        { pool, nodes: { value: nodes }, factsOf, hasWorkflow },
        { settings, clusterUid, now: clock.now },
      );
      const { action } =
        'action' in outcome
          ? outcome
          : judgeSuspect(outcome, { value: await readOccupants(this.context, nodes) });
      if (action === 'Adopt' || action === 'Delete')
        this.prompt(() => this.pool(pool.name).receive({ kind: 'adopt', collected: action === 'Delete' }));
      const ownership = ownershipOf(pool, clusterUid);
      const user = ownership.ours && userOn(nodes, ownership);
      if (user && factsOf(user).value.state !== 'finished') needed.push(user);
    }
    for (const owner of needed)
      if (isWorkload(owner) && !this.owners.get(ownerKey(owner))) this.prompt(() => this.owner(owner).wake());
  }

  private prompt(deliver: () => void): void {
    this.messages++;
    this.clock.after(this.clock.latency(), deliver);
  }
}
