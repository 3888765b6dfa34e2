import { isDeepStrictEqual } from 'node:util';
import type { Kube } from '../../kubernetes/client.ts';
import { pathOf } from '../../kubernetes/resources.ts';
import { isDeleting, qualifiedName } from '../../domain/kubernetes.ts';
import { JOBSET_NAME, JOBSET_UID } from '../../domain/labels.ts';
import { mirror, workQueue, type ControllerContext } from '../controller.ts';
import { together } from '../wait.ts';
import { fullJobSets, jobs, RESTART_ATTEMPT, UNMANAGED, type FullJobSet, type Job } from './api.ts';
import { jobsFor, type NewJob } from './jobs.ts';
import { endOf, isFinished, mayStart, nextStatus } from './status.ts';

const CONTROLLER_NAME = 'jobset.sigs.k8s.io/jobset-controller';

/**
 * Plays the JobSet controller. The Jobs that it makes are run by the real Job controller. It ignores failure
 * policy rules, the restart strategy, the coordinator and the headless Service, and only the schema validates.
 */
export function runJobSetController(context: ControllerContext): void {
  const enqueue = workQueue(context, async (key) => {
    const jobSet = allJobSets.get(key);
    if (!jobSet || isDeleting(jobSet) || !isManaged(jobSet)) return undefined;
    const owned = [...allJobs.values()].filter(
      (job) => job.metadata.labels?.[JOBSET_UID] === jobSet.metadata.uid,
    );
    return endOf(jobSet) ? windDown(context.kube, jobSet, owned) : advance(context.kube, jobSet, owned);
  });
  const allJobSets = mirror(context, fullJobSets, {}, ({ metadata }) => enqueue(qualifiedName(metadata)));
  const allJobs = mirror(context, jobs, { labelSelector: JOBSET_NAME }, ({ metadata }) =>
    enqueue(qualifiedName({ namespace: metadata.namespace, name: metadata.labels?.[JOBSET_NAME] ?? '' })),
  );
}

const isManaged = ({ metadata, spec }: FullJobSet): boolean =>
  !metadata.annotations?.[UNMANAGED] && (spec.managedBy ?? CONTROLLER_NAME) === CONTROLLER_NAME;

async function advance(kube: Kube, jobSet: FullJobSet, owned: Job[]): Promise<undefined> {
  const { metadata } = jobSet;
  const isCurrent = (job: Job): boolean =>
    Number(job.metadata.labels?.[RESTART_ATTEMPT]) >= (jobSet.status?.restarts ?? 0);
  const current = owned.filter(isCurrent);

  const status = nextStatus(jobSet, current);
  if (!isDeepStrictEqual(status, jobSet.status)) {
    // The version guards against counting one failure twice. The write brings us back for the rest.
    const { resourceVersion } = metadata;
    await kube.patch(fullJobSets, metadata, { metadata: { resourceVersion }, status }, 'status');
    return;
  }

  const existing = new Map(owned.map((job) => [job.metadata.name, job]));
  const wanted = (jobSet.spec.replicatedJobs ?? [])
    .filter((replicated) => mayStart(jobSet, replicated, current))
    .flatMap((replicated) => jobsFor(jobSet, replicated));
  await together([
    ...owned.filter((job) => !isCurrent(job)).map((job) => remove(kube, job)),
    ...wanted.map(async (job) => {
      const found = existing.get(job.metadata.name);
      if (!found) await kube.create(jobs, job);
      else if (isCurrent(found) && found.spec.suspend !== job.spec.suspend) await toggle(kube, found, job);
    }),
  ]);
}

/** Suspends a Job, or resumes it with whatever placement its JobSet was given meanwhile. */
async function toggle(kube: Kube, job: Job, wanted: NewJob): Promise<void> {
  if (wanted.spec.suspend) {
    await kube.patch(jobs, job.metadata, { spec: { suspend: true } });
    return;
  }
  // The API server lets a template change only on a Job that has no start time.
  const fresh = await kube.patch(jobs, job.metadata, { status: { startTime: null } }, 'status');
  if (!fresh) return;
  const { metadata, spec } = fresh.spec.template;
  const { metadata: marks, spec: placement } = wanted.spec.template;
  const template = {
    metadata: {
      labels: { ...metadata?.labels, ...marks?.labels },
      annotations: { ...metadata?.annotations, ...marks?.annotations },
    },
    spec: { ...spec, nodeSelector: placement.nodeSelector, tolerations: placement.tolerations },
  };
  const path = pathOf(jobs, job.metadata.namespace, job.metadata.name);
  await kube.request('PUT', path, { ...fresh, spec: { ...fresh.spec, suspend: false, template } });
}

/** Deletes a finished JobSet's active Jobs, and the JobSet itself when its time to live is over. */
async function windDown(kube: Kube, jobSet: FullJobSet, owned: Job[]): Promise<number | undefined> {
  await together(owned.filter((job) => !isFinished(job)).map((job) => remove(kube, job)));
  const { ttlSecondsAfterFinished: ttl } = jobSet.spec;
  if (ttl === undefined) return undefined;
  const due = Date.parse(endOf(jobSet)?.lastTransitionTime ?? '') + 1000 * ttl;
  if (Date.now() < due) return due;
  await kube.delete(fullJobSets, jobSet.metadata, { propagationPolicy: 'Foreground' });
  return undefined;
}

async function remove(kube: Kube, job: Job): Promise<void> {
  if (!isDeleting(job)) await kube.delete(jobs, job.metadata, { propagationPolicy: 'Foreground' });
}
