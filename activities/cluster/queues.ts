// Reading ProvisioningRequests and Kueue's Workloads, and joining them to the owners that they bear on.
import { controllerOf, type KubeObject, type ObjectName, type PodTemplate } from '../../domain/kubernetes.ts';
import { isName, isRequest, sameOwner, type WorkloadOwner } from '../../domain/owner.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { isTemplate } from '../../domain/workloads/group.ts';
import { adapterFor, adaptersFor } from '../../domain/workloads/index.ts';
import { JOB_UID, type KueueWorkload, type Queued } from '../../domain/workloads/kueue.ts';
import {
  hasEnded,
  isServed,
  ownerOfRequest,
  type ProvisioningRequest,
} from '../../domain/workloads/request-object.ts';
import { attemptOf, latestOf, type Attempt, type RequestingJob } from '../../domain/workloads/request.ts';
import { trimPodTemplate } from '../../domain/workloads/trim.ts';
import type { Kube } from '../../kubernetes/client.ts';
import { kueueWorkloads, podTemplates, provisioningRequests } from '../../kubernetes/resources.ts';
import { isKindNotServed, isKubeError } from '../../kubernetes/transport.ts';
import { inParallel } from '../parallel.ts';
import type { ClusterReader, ObjectReader } from './reader.ts';

export interface QueueReader {
  request(name: ObjectName): Promise<ProvisioningRequest | undefined>;
  /** A missing CRD is an error, since "none" would end their pools. */
  requestsOf(owner: WorkloadOwner): Promise<ProvisioningRequest[]>;
  templatesOf(request: ProvisioningRequest): Promise<Attempt['templates']>;
  kueueWorkload(name: ObjectName): Promise<KueueWorkload | undefined>;
  kueueWorkloadsOf(job: KubeObject): Promise<KueueWorkload[]>;
}

/** Kueue admits a TrainJob, say, and not the JobSet that it makes. */
export const queuedAs = (job: KubeObject): string[] =>
  [job.metadata.uid, controllerOf(job)?.uid ?? []].flat();

/** Most clusters have neither Kueue nor requests, and a role that somebody wrote by hand may not cover them. */
function ifServed<T>(read: Promise<T>): Promise<T | undefined> {
  return read.catch((error: unknown) => {
    if (isKindNotServed(error) || isKubeError(error, 403)) return undefined;
    throw error;
  });
}

export function directQueueReader(kube: Kube): QueueReader {
  async function templateNamed(namespace: string | undefined, name = ''): Promise<PodTemplate | undefined> {
    const { template } = (isName(name) && (await kube.get(podTemplates, { namespace, name }))) || {};
    return isTemplate(template) ? trimPodTemplate(template) : undefined;
  }
  return {
    request: async (name) => (isName(name.name) ? ifServed(kube.get(provisioningRequests, name)) : undefined),
    requestsOf: async (owner) =>
      (await kube.list(provisioningRequests, { namespace: owner.namespace })).filter(
        (request) => isServed(request) && sameOwner(ownerOfRequest(request), owner),
      ),
    templatesOf: ({ metadata, spec }) =>
      inParallel(spec.podSets, ({ podTemplateRef }) =>
        templateNamed(metadata.namespace, podTemplateRef.name),
      ),
    kueueWorkload: (name) => ifServed(kube.get(kueueWorkloads, name)),
    async kueueWorkloadsOf(job) {
      const labelSelector = `${JOB_UID} in (${queuedAs(job).join()})`;
      return (
        (await ifServed(kube.list(kueueWorkloads, { namespace: job.metadata.namespace, labelSelector }))) ??
        []
      );
    },
  };
}

/** A reader whose objects come with what Kueue says of them, and that reads requests as owners. */
export function withQueues(objects: ObjectReader, queues: QueueReader, settings: Settings): ClusterReader {
  async function readJob(owner: WorkloadOwner): Promise<Queued | undefined> {
    const object = await objects.object(owner);
    if (!object || adapterFor(owner).lifecycleOf(object).state !== 'suspended') return object;
    const kueueWorkload = latestOf(await queues.kueueWorkloadsOf(object));
    return kueueWorkload ? { ...object, kueueWorkload } : object;
  }

  async function readAttempt(owner: WorkloadOwner): Promise<Attempt | undefined> {
    const requests = await queues.requestsOf(owner);
    const request = latestOf(requests);
    const isBare = request?.metadata.name === owner.name;
    const kueueWorkload = isBare ? undefined : await queues.kueueWorkload(owner);
    const isOpen = request && !hasEnded(request);
    const [templates, job] = isOpen
      ? await Promise.all([queues.templatesOf(request), kueueWorkload && readRequestingJob(kueueWorkload)])
      : [[]];
    return attemptOf(owner.name, requests, { templates, job, kueueWorkload });
  }

  async function readRequestingJob(workload: KueueWorkload): Promise<RequestingJob | undefined> {
    const { apiVersion, kind, name = '' } = controllerOf(workload) ?? {};
    const adapter = adaptersFor(settings).find(
      ({ resource }) => resource.kind === kind && resource.apiVersion === apiVersion,
    );
    const { namespace = 'default' } = workload.metadata;
    const job = adapter && (await objects.object({ kind: adapter.resource.kind, namespace, name }));
    if (!job) return undefined;
    const templates = adapter.templatesOf(job, settings);
    return { metadata: job.metadata, sizes: templates.map(({ name, groupAt }) => [name, groupAt(0).size]) };
  }

  return {
    ...objects,
    queues,
    object: (owner) => (isRequest(owner) ? readAttempt(owner) : readJob(owner)),
    podsOf: async (owner, object) => (isRequest(owner) ? [] : objects.podsOf(owner, object)),
  };
}
