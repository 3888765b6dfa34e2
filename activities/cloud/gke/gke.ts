import { messageOf } from '../../../domain/errors.ts';
import type { Check } from '../../../domain/insight/check.ts';
import type { AcceleratorType } from '../../../domain/insight/provisioners.ts';
import type { CloudPool, Fault, PoolSpec } from '../../../domain/pool.ts';
import type { GkeSettings } from '../../../domain/settings/settings.ts';
import { timeOf } from '../../../domain/time.ts';
import { type Cloud, CloudError, type Finished, type Operation } from '../cloud.ts';
import { withDeadline } from '../deadline.ts';
import { FEW_OPERATIONS, FORGOTTEN, thoseFinished } from '../operations.ts';
import { StatusError, unless } from '../status-error.ts';
import type { GkeOperation } from './api.ts';
import { createClient } from './client.ts';
import { checkCompute } from './compute-checks.ts';
import { Compute } from './compute.ts';
import { callError, MISSING_POLICY, operationFault, poolFault } from './faults.ts';
import { fromNodePool } from './from-node-pool.ts';
import { InstanceGroups } from './instance-groups.ts';
import { toNodePool } from './to-node-pool.ts';
import { WorkloadPolicies } from './workload-policies.ts';

/** How long the first creates wait to hear of the release channel before they try without it. */
const CHANNEL_PATIENCE_MS = 2000;

export class Gke implements Cloud {
  private readonly client;
  private readonly location;
  private readonly cluster;
  private readonly project;
  private readonly groups;
  private readonly policies;
  private mustAutoUpgrade?: Promise<boolean>;

  constructor(settings: GkeSettings, timeout: number) {
    this.client = createClient(settings.endpoint, timeout);
    const compute = new Compute(settings, timeout);
    this.groups = new InstanceGroups(compute);
    this.policies = new WorkloadPolicies(compute, settings);
    this.project = settings.projectId;
    this.location = `projects/${settings.projectId}/locations/${settings.location}`;
    this.cluster = `${this.location}/clusters/${settings.cluster}`;
  }

  async getPool(name: string): Promise<CloudPool | undefined> {
    const request = { name: `${this.cluster}/nodePools/${name}` };
    const pool = await answer(this.client.getNodePool(request, once())).catch(unless('NOT_FOUND'));
    return pool && fromNodePool(pool);
  }

  async listPools(): Promise<CloudPool[]> {
    const { nodePools } = await answer(this.client.listNodePools({ parent: this.cluster }, once()));
    return (nodePools ?? []).map(fromNodePool);
  }

  async checkCluster(): Promise<void> {
    await answer(this.client.listNodePools({ parent: this.cluster }, once('nodePools.name')));
  }

  async createPool(name: string, spec: PoolSpec): Promise<Operation | undefined> {
    const autoUpgrade = await (this.mustAutoUpgrade ??= this.isOnReleaseChannel());
    const whyNoPolicy = await this.policies.ensureFor(spec);
    const request = { parent: this.cluster, nodePool: toNodePool(name, spec, autoUpgrade) };
    try {
      const started = await answer(this.client.createNodePool(request, once())).catch(
        unless('ALREADY_EXISTS'),
      );
      return started && { pool: name, id: started.name ?? '' };
    } catch (error) {
      const message = messageOf(error);
      if (!autoUpgrade && /release[_ ]channel/i.test(message)) {
        this.mustAutoUpgrade = Promise.resolve(true);
        return this.createPool(name, spec);
      }
      if (spec.placement?.type === 'policy' && MISSING_POLICY.test(message)) {
        throw this.policies.missing(spec.placement.name, spec, whyNoPolicy);
      }
      throw error;
    }
  }

  async deletePool(name: string): Promise<Operation | undefined> {
    const request = { name: `${this.cluster}/nodePools/${name}` };
    const started = await answer(this.client.deleteNodePool(request, once()))
      .catch(unless('NOT_FOUND'))
      .catch(asBusy);
    return started && { pool: name, id: started.name ?? '' };
  }

  async machineFault(name: string): Promise<Fault | undefined> {
    if (this.groups.areDenied) return undefined;
    const request = { name: `${this.cluster}/nodePools/${name}` };
    const pool = await answer(this.client.getNodePool(request, once())).catch(unless('NOT_FOUND'));
    if (pool?.status !== 'PROVISIONING') return undefined;
    // A queued request says so on the pool, and may have no instance to show it.
    const faults = [poolFault(pool), ...(await this.groups.faults(pool.instanceGroupUrls ?? []))];
    return faults.find((fault) => fault && fault.kind !== 'Transient');
  }

  async finished(operations: Operation[]): Promise<Finished[]> {
    const listed = operations.length > FEW_OPERATIONS ? await this.listOperations() : undefined;
    return thoseFinished(operations, async (operation) => {
      // A list can lag or be partial, so only a direct read shows that an operation is forgotten.
      const current = listed?.get(operation.id) ?? (await this.getOperation(operation.id));
      if (current && current.status !== 'DONE') return undefined;
      const fault = current ? operationFault(current) : FORGOTTEN;
      return { operation, ...(fault && { fault }), endedAt: timeOf(current?.endTime ?? undefined) };
    });
  }

  async isRepairing(name: string): Promise<boolean> {
    return (await this.operationsOn(name)).some(
      ({ operationType, status }) =>
        (operationType === 'AUTO_REPAIR_NODES' || operationType === 'UPGRADE_NODES') && status !== 'DONE',
    );
  }

  async deletedAt(name: string): Promise<number | undefined> {
    const ends = (await this.operationsOn(name))
      .filter((operation) => operation.operationType === 'DELETE_NODE_POOL' && !operationFault(operation))
      .flatMap(({ endTime }) => timeOf(endTime ?? undefined) ?? []);
    return ends.length > 0 ? Math.max(...ends) : undefined;
  }

  async checks(): Promise<Check[]> {
    const request = { name: this.cluster };
    const zone = answer(this.client.getCluster(request, once('locations'))).then(
      ({ locations }) => locations?.[0] ?? '',
    );
    return checkCompute(this.groups, this.policies, this.project, zone);
  }

  /** Node auto-provisioning uses only the accelerators that it has a limit for. */
  async autoProvisioned(): Promise<AcceleratorType[]> {
    const { autoscaling } = await answer(this.client.getCluster({ name: this.cluster }, once('autoscaling')));
    const limits = autoscaling?.enableNodeAutoprovisioning ? (autoscaling.resourceLimits ?? []) : [];
    return limits.flatMap(({ resourceType: type, maximum }) =>
      type && /^(tpu|nvidia)/.test(type) && Number(maximum) > 0
        ? { kind: type.startsWith('tpu') ? 'tpu' : 'gpu', type }
        : [],
    );
  }

  private getOperation(id: string): Promise<GkeOperation | undefined> {
    const request = { name: `${this.location}/operations/${id}` };
    return answer(this.client.getOperation(request, once())).catch(unless('NOT_FOUND'));
  }

  private async listOperations(): Promise<Map<string, GkeOperation>> {
    const { operations } = await answer(this.client.listOperations({ parent: this.location }, once()));
    return new Map(operations?.map((operation) => [operation.name ?? '', operation]));
  }

  /** A link may name the project by its number, and may go on to the Node. */
  private async operationsOn(pool: string): Promise<GkeOperation[]> {
    const target = `${this.cluster.slice(this.location.length)}/nodePools/${pool}/`;
    const all = [...(await this.listOperations()).values()];
    return all.filter(({ targetLink }) => `${targetLink ?? ''}/`.includes(target));
  }

  /** Best effort: when this is wrong, the refusal of the next create puts it right. */
  private async isOnReleaseChannel(): Promise<boolean> {
    const cluster = await withDeadline(CHANNEL_PATIENCE_MS, () =>
      answer(this.client.getCluster({ name: this.cluster }, once('releaseChannel'))),
    ).catch(() => undefined);
    return (cluster?.releaseChannel?.channel ?? 'UNSPECIFIED') !== 'UNSPECIFIED';
  }
}

/** Options for one attempt, since retries are Temporal's job. `fields` trims the answer. */
const once = (fields?: string): { retry: null; otherArgs: object } => ({
  retry: null,
  otherArgs: { headers: fields ? { 'x-goog-fieldmask': fields } : {} },
});

/** In whatever words it comes, a delete that fails its precondition is one to try later. */
function asBusy(error: unknown): never {
  const isEarly = error instanceof StatusError && error.status === 'FAILED_PRECONDITION';
  throw isEarly && error.fault.kind === 'Transient' ? new CloudError({ ...error.fault, busy: true }) : error;
}

async function answer<T>(call: Promise<[T, ...unknown[]]>): Promise<T> {
  try {
    return (await call)[0];
  } catch (error) {
    throw callError(error);
  }
}
