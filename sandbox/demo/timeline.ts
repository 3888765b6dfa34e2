// Narrates a sandbox from what its cluster and its cloud record. Nothing here knows what is meant to happen.
import { jobSets, pods } from '../../kubernetes/resources.ts';
import { conditionOf, type JobSet, type KubeObject, type Pod } from '../../domain/kubernetes.ts';
import { JOBSET_NAME } from '../../domain/labels.ts';
import type { Milestone } from '../cloud/index.ts';
import { mirror } from '../controller.ts';
import { events, type RecordedEvent } from '../events.ts';
import { jobs, type Job } from '../jobset/api.ts';
import type { Sandbox } from '../sandbox.ts';
import type { Narrator } from './narrator.ts';

const TROUBLE = new Set<Milestone['type']>(['failed', 'preempted']);

interface TimelineOptions {
  signal: AbortSignal;
  /** Cuts each Event down to its first clause. */
  brief?: boolean;
}

export function narrate(
  { kube, cloud }: Sandbox,
  narrator: Narrator,
  { signal, brief }: TimelineOptions,
): void {
  const lift = cloud.ledger.listen((entry) => {
    if (entry.type === 'call') return;
    narrator.say('cloud', describeMilestone(entry), {
      subject: entry.pool,
      warning: TROUBLE.has(entry.type),
    });
  });
  signal.addEventListener('abort', lift);

  const context = { kube, signal };
  mirror(context, events, { fieldSelector: 'source=poolwright' }, (event, gone) => {
    if (gone) return;
    const subject = /^Pool (\S+):/.exec(event.message)?.[1];
    const text = brief ? gistOf(event) : `${event.reason}: ${event.message}`;
    narrator.say('poolwright', text, { subject, warning: event.type === 'Warning' });
  });

  const lastSaid = new Map<string, string>();
  const onNews = ({ metadata }: KubeObject, news: string | undefined, subject = metadata.name): void => {
    if (!news || lastSaid.get(metadata.uid) === news) return;
    lastSaid.set(metadata.uid, news);
    narrator.say('cluster', news, { subject });
  };
  const query = { labelSelector: JOBSET_NAME };
  mirror(context, pods, query, (pod) => onNews(pod, describePod(pod), jobOf(pod)));
  mirror(context, jobs, query, (job) => onNews(job, describeJob(job)));
  mirror(context, jobSets, {}, (jobSet) => onNews(jobSet, describeJobSet(jobSet)));
}

function describeMilestone({ type, pool, life }: Milestone): string {
  const { capacityType, zone, failure = 'error' } = life;
  return {
    broken: `Pool ${pool}: a host has failed`,
    accepted: `Pool ${pool}: create accepted, ${capacityType} in ${zone}`,
    ready: `Pool ${pool}: running`,
    failed: `Pool ${pool}: failed (${failure})`,
    updated: `Pool ${pool}: updated in place`,
    preempted: `Pool ${pool}: preempted`,
    recovered: `Pool ${pool}: its machines are back`,
    deleteAccepted: `Pool ${pool}: delete accepted`,
    gone: `Pool ${pool}: gone`,
  }[type];
}

/** What follows a colon is detail, such as the cloud's own words. */
const gistOf = ({ message }: RecordedEvent): string =>
  message
    .split(': ', message.startsWith('Pool ') ? 2 : 1)
    .join(': ')
    .replace(/\.$/, '');

const jobOf = ({ metadata }: Pod): string => metadata.ownerReferences?.[0]?.name ?? metadata.name;

function describePod(pod: Pod): string | undefined {
  const waiting = conditionOf(pod, 'PodScheduled')?.reason === 'Unschedulable';
  return waiting ? `Job ${jobOf(pod)}: unschedulable` : undefined;
}

function describeJob({ metadata, spec: { parallelism = 1 }, status }: Job): string | undefined {
  if (status?.ready !== parallelism) return undefined;
  return `Job ${metadata.name}: ${parallelism} of ${parallelism} pods running`;
}

function describeJobSet({ metadata, status }: JobSet): string | undefined {
  if (status?.terminalState) return `JobSet ${metadata.name}: ${status.terminalState.toLowerCase()}`;
  return status?.restarts ? `JobSet ${metadata.name}: restart ${status.restarts}` : undefined;
}
