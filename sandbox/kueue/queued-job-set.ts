// Kueue's part in one JobSet's life, a step at a time. Whoever calls the steps stands for its scheduler.
import type { Condition, JobSet, Labels } from '../../domain/kubernetes.ts';
import type { KueueWorkload } from '../../domain/workloads/kueue.ts';
import type { ProvisioningRequest } from '../../domain/workloads/request-object.ts';
import type { Kube } from '../../kubernetes/client.ts';
import { jobSets, kueueWorkloads, provisioningRequests } from '../../kubernetes/resources.ts';
import { controlledBy, withConditions } from '../controller.ts';
import { consuming, ensure, submitRequest, type PodSet, type RequestOptions } from './requests.ts';

const CHECK = 'capacity';

const condition = (type: string, holds: boolean, reason = type): Condition => ({
  type,
  status: holds ? 'True' : 'False',
  reason,
  message: '',
});

const podSetsOf = ({ spec }: JobSet): PodSet[] =>
  (spec.replicatedJobs ?? []).map(({ name, replicas = 1, template: { spec: job } }) => ({
    name,
    count: replicas * (job.parallelism ?? 1),
    template: job.template,
  }));

export class QueuedJobSet {
  private attempts = 0;
  private latest?: ProvisioningRequest;

  private constructor(
    private readonly kube: Kube,
    readonly jobSet: JobSet,
    readonly workload: KueueWorkload,
  ) {}

  /** Makes the Workload of a JobSet that was submitted suspended. */
  static async of(kube: Kube, jobSet: JobSet): Promise<QueuedJobSet> {
    const { namespace, name, uid } = jobSet.metadata;
    const metadata = {
      namespace,
      name: `jobset-${name}-${uid.slice(0, 5)}`,
      labels: { 'kueue.x-k8s.io/job-uid': uid },
      ownerReferences: controlledBy(jobSets, jobSet),
    };
    const spec = { queueName: 'queue', active: true, podSets: podSetsOf(jobSet) };
    return new QueuedJobSet(kube, jobSet, await ensure(kube, kueueWorkloads, { metadata, spec }));
  }

  /** Reserves quota, and asks for capacity as the admission check does. */
  async ask(options: Pick<RequestOptions, 'className' | 'parameters'> = {}): Promise<ProvisioningRequest> {
    const { namespace, name } = this.workload.metadata;
    const check = {
      name: CHECK,
      state: 'Pending',
      message: '',
      lastTransitionTime: new Date().toISOString(),
    };
    await this.reserve({ admissionChecks: [check] });
    this.latest = await submitRequest(this.kube, {
      ...options,
      namespace,
      name: `${name}-${CHECK}-${this.attempts + 1}`,
      podSets: podSetsOf(this.jobSet),
      ownerReferences: controlledBy(kueueWorkloads, this.workload),
    });
    this.attempts++;
    return this.latest;
  }

  /** Admits it and resumes it, with what a check and a topology add to its pods. */
  async admit({
    nodeSelector,
    annotations,
  }: Partial<Record<'nodeSelector' | 'annotations', Labels>> = {}): Promise<void> {
    await this.reserve();
    await this.update([condition('Admitted', true)]);
    const added = { ...(this.latest && consuming(this.latest)), ...annotations };
    await this.setJobSet(false, (template) => ({
      metadata: { ...template.metadata, annotations: { ...template.metadata?.annotations, ...added } },
      spec: { ...template.spec, nodeSelector: { ...template.spec.nodeSelector, ...nodeSelector } },
    }));
  }

  /** Takes its quota and its request away, and suspends it. `backoff` is until it may be admitted again. */
  async evict(reason: string, backoff?: number): Promise<void> {
    const requeueState = backoff && { count: 1, requeueAt: new Date(Date.now() + backoff).toISOString() };
    await this.update([condition('Evicted', true, reason)], { requeueState });
    await Promise.all([this.withdraw(), this.setJobSet(true, (template) => template)]);
    const lost = ['QuotaReserved', 'Admitted'].map((type) => condition(type, false, 'Pending'));
    await this.update([...lost, condition('Requeued', reason === 'Preempted', reason)]);
  }

  async deactivate(): Promise<void> {
    await this.kube.patch(kueueWorkloads, this.workload.metadata, { spec: { active: false } });
  }

  /** What follows the end of its JobSet. */
  async finish(): Promise<void> {
    await this.update([condition('Finished', true, 'Succeeded')]);
    await this.withdraw();
  }

  private async withdraw(): Promise<void> {
    if (this.latest) await this.kube.delete(provisioningRequests, this.latest.metadata);
    this.latest = undefined;
  }

  private reserve(fields?: object): Promise<void> {
    const conditions = [condition('QuotaReserved', true), condition('Evicted', false, 'QuotaReserved')];
    return this.update(conditions, { ...fields, requeueState: null });
  }

  private async update(changes: Condition[], fields?: object): Promise<void> {
    await this.kube.edit(
      kueueWorkloads,
      this.workload,
      ({ status }) => ({ status: { ...fields, conditions: withConditions(status?.conditions, ...changes) } }),
      'status',
    );
  }

  /** From the templates as they were submitted, so that a suspension undoes what an admission added. */
  private async setJobSet(suspend: boolean, change: (template: PodSet['template']) => object): Promise<void> {
    const replicatedJobs = this.jobSet.spec.replicatedJobs?.map((job) => ({
      ...job,
      template: {
        ...job.template,
        spec: { ...job.template.spec, template: change(job.template.spec.template) },
      },
    }));
    await this.kube.patch(jobSets, this.jobSet.metadata, { spec: { suspend, replicatedJobs } });
  }
}
