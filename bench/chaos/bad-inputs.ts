// What one tenant or one operator's slip can send, and nobody else may suffer from.
import type { Client } from '@temporalio/client';
import { JOB_KEY } from '../../domain/labels.ts';
import type { Manifest } from '../../sandbox/control-plane/apply.ts';
import type { FullJobSet } from '../../sandbox/jobset/api.ts';
import { tpuJobSet, type JobSetOptions } from '../../sandbox/jobset/builder.ts';
import { jobsFor } from '../../sandbox/jobset/jobs.ts';

const listOf = (count: number, item: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => item(index)).join();

/** One host, which no other JobSet's pool can supply. */
export const apart = (name: string, namespace = 'default'): JobSetOptions => ({
  name,
  namespace,
  topology: '2x2',
  nodeSelector: { 'example.com/only-for': name },
});

/** JobSets that are past a limit, and so get an Event and no pool. */
export const OVERSIZED = {
  /** The million wait for the first Job to complete, so no controller expands them. */
  'a million replicas'(options: JobSetOptions): Manifest {
    const [first] = (tpuJobSet(options) as FullJobSet & Manifest).spec.replicatedJobs ?? [];
    const dependsOn = [{ name: first?.name, status: 'Complete' }];
    const later = { ...first, name: 'later', replicas: 1_000_000, dependsOn };
    return tpuJobSet({ ...options, spec: { replicatedJobs: [first, later] } });
  },

  '20,000 networks': (options: JobSetOptions): Manifest =>
    tpuJobSet({
      ...options,
      annotations: { 'poolwright.dev/capacity': listOf(100, (index) => `reservation:r${index}`) },
      podAnnotations: {
        'tpu-provisioner.cloud.google.com/additional-node-networks': listOf(20_000, (index) => `n${index}:s`),
      },
    }),
};

/** The Jobs of an unmanaged JobSet, whose pods' key is a property of every JavaScript object. */
export const jobsKeyedConstructor = (jobSet: FullJobSet): object[] =>
  (jobSet.spec.replicatedJobs ?? [])
    .flatMap((replicated) => jobsFor(jobSet, replicated))
    .map(({ metadata, spec }) => {
      const { labels, annotations } = spec.template.metadata ?? {};
      const key = { [JOB_KEY]: 'constructor' };
      const marks = { labels: { ...labels, ...key }, annotations: { ...annotations, ...key } };
      const template = { ...spec.template, metadata: marks };
      return { apiVersion: 'batch/v1', kind: 'Job', metadata, spec: { ...spec, template } };
    });

/** Public and internal, of this release and the last. `resume` comes after `pause`, to undo it. */
export const MESSAGE_NAMES = [
  ...['changed', 'release', 'pause', 'resume', 'clearCoolDowns', 'deadline', 'setLimits', 'keep'],
  ...['request', 'review', 'poolChanged', 'sliceInterrupted', 'news', 'exchange'],
  ...['spec', 'poolStatus', 'adopt', 'admission', 'replaceFor'],
];

/** Lists of arguments. */
export const JUNK: unknown[][] = [[], [null], ['junk'], [{}], [[{}], 7], [{ capacity: ['spot'], pool: 7 }]];

/** Sends a signal and an update of that name. The update may be refused, or never be answered. */
export async function sendJunk(client: Client, id: string, name: string, args: unknown[]): Promise<void> {
  const handle = client.workflow.getHandle(id);
  await handle.signal(name, ...args);
  await client
    .withDeadline(Date.now() + 3000, () => handle.executeUpdate(name, { args: args as [unknown] }))
    .catch(() => undefined);
}
