import { isTrue, type Condition, type PodSpec } from '../../../domain/kubernetes.ts';
import type { ProvisioningRequest } from '../../../domain/workloads/request-object.ts';
import { podTemplates, provisioningRequests } from '../../../kubernetes/resources.ts';
import { mirror, withConditions, type ControllerContext } from '../../controller.ts';
import type { Pool } from '../model.ts';
import type { FlexQueue } from './flex-queue.ts';
import { isSlice } from './node-pool.ts';
import { devicesAsked, fits, templateOf } from './node-template.ts';

const CLASS = 'queued-provisioning.gke.io';
const QUEUED = { key: 'cloud.google.com/gke-queued', operator: 'Exists' };

/**
 * GKE's answers to requests of its own class. It makes no pool, and fills a queued one that fits. Unlike on
 * GKE, requests neither fail nor expire.
 */
export class QueuedRequests {
  private readonly all: ReadonlyMap<string, ProvisioningRequest>;
  private readonly accepted = new Map<string, { pool: Pool; nodes: number; filled?: boolean }>();

  constructor(
    private readonly context: Pick<ControllerContext, 'kube' | 'signal'>,
    private readonly queue: FlexQueue,
  ) {
    this.all = mirror(context, provisioningRequests, {}, ({ metadata }, gone) => {
      const place = gone ? this.accepted.get(metadata.uid) : undefined;
      if (place) queue.ask(place.pool, 0);
      if (gone) this.accepted.delete(metadata.uid);
    });
  }

  async serve(pools: Pool[]): Promise<void> {
    for (const request of this.all.values()) {
      const { metadata, spec } = request;
      if (spec.provisioningClassName !== CLASS || isTrue(request, 'Provisioned')) continue;
      const place = this.accepted.get(metadata.uid) ?? (await this.placeFor(request, pools));
      if (!place) continue;
      this.accepted.set(metadata.uid, place);
      const labels = { 'autoscaling.gke.io/provisioning-request': metadata.uid };
      place.filled ||= pools.includes(place.pool) && this.queue.ask(place.pool, place.nodes, labels);
      if (place.filled || !isTrue(request, 'Accepted')) await this.answer(request, place.filled);
    }
  }

  private async placeFor(
    { metadata: { namespace }, spec: { podSets } }: ProvisioningRequest,
    pools: Pool[],
  ): Promise<{ pool: Pool; nodes: number; filled?: boolean } | undefined> {
    const [count, name] = [podSets[0]?.count ?? 0, podSets[0]?.podTemplateRef.name ?? ''];
    const { template } = (await this.context.kube.get(podTemplates, { namespace, name })) ?? {};
    if (!template || podSets.length > 1) return undefined;
    const spec: PodSpec = { ...template.spec, tolerations: [...(template.spec.tolerations ?? []), QUEUED] };
    return pools
      .map((pool) => ({ pool, nodes: Math.ceil((count * devicesAsked(spec)) / templateOf(pool).devices) }))
      .find(({ pool, nodes }) => {
        const room = pool.shape.nodeCount - pool.machines.length;
        return fits(spec, templateOf(pool).machine) && (isSlice(pool.shape) ? nodes === room : nodes <= room);
      });
  }

  private async answer(request: ProvisioningRequest, filled: boolean): Promise<void> {
    const changes: Condition[] = [
      { type: 'Accepted', status: 'True', reason: 'SuccessfullyQueued', message: '' },
      filled
        ? { type: 'Provisioned', status: 'True', reason: 'Provisioned', message: '' }
        : { type: 'Provisioned', status: 'False', reason: 'NotProvisioned', message: '' },
    ];
    await this.context.kube.edit(
      provisioningRequests,
      request,
      ({ status }) => ({ status: { conditions: withConditions(status?.conditions, ...changes) } }),
      'status',
    );
  }
}
