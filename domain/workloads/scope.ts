// Which workloads may ask us for pools, in a cluster that other provisioners serve too.
import { labelIn, type KubeObject, type Pod } from '../kubernetes.ts';
import { IGNORE, REPLACE } from '../labels.ts';
import { splitList } from '../list.ts';
import { isRequest, type WorkloadKind } from '../owner.ts';
import { describeRequirement, satisfies } from '../planning/requirements.ts';
import type { Settings } from '../settings/settings.ts';
import { annotationWarnings } from './annotations.ts';
import type { PodGroup, WorkloadAdapter } from './workload.ts';

export const whyOff = (kind: WorkloadKind, { workloads: { kinds } }: Settings): string | undefined =>
  kinds.includes(kind) || isRequest({ kind })
    ? undefined
    : `${kind} is off: WORKLOAD_KINDS lists only ${kinds.join(', ')}`;

/** Completes "we ignore this pod because ...". The labels of a pod outrank those of its workload. */
export function whyOutOfScope(
  kind: WorkloadKind,
  pod: Pod,
  settings: Settings,
  object?: KubeObject,
): string | undefined {
  const { namespace = 'default' } = pod.metadata;
  const { namespaces, selector } = settings.workloads;
  const off = whyOff(kind, settings);
  if (off) return off;
  if (namespaces.length > 0 && !namespaces.includes(namespace))
    return `WORKLOAD_NAMESPACES does not list ${namespace}`;

  const marks = [pod, object].flatMap((each) => [each?.metadata.labels, each?.metadata.annotations]);
  if (marks.some((map) => map?.[IGNORE] === 'true')) return `it, or its ${kind}, sets ${IGNORE} to "true"`;
  const labels = { ...object?.metadata.labels, ...pod.metadata.labels };
  const unmet = selector.find((requirement) => !satisfies(requirement, labelIn(labels, requirement.key)));
  return unmet && `WORKLOAD_SELECTOR requires the label ${describeRequirement(unmet)}`;
}

const MOST_REPLACED = 100;

/** The adapter, with no new pool for what is out of scope. Bound pods still count, since they may be on ours. */
export function confined(adapter: WorkloadAdapter): WorkloadAdapter {
  const { kind } = adapter.resource;
  return {
    ...adapter,
    whyIgnored: (pod, settings, object) =>
      whyOutOfScope(kind, pod, settings, object) ?? adapter.whyIgnored(pod, settings, object),
    read(object, pods, settings, now) {
      const workload = adapter.read(object, pods, settings, now);
      const counts = ({ pod }: PodGroup): boolean =>
        pod.spec.nodeName !== undefined || !whyOutOfScope(kind, pod, settings, object);
      const replace = object.metadata.annotations?.[REPLACE];
      return {
        ...workload,
        mistakes: annotationWarnings(
          [object, ...adapter.podTemplatesOf(object)].map(({ metadata }) => metadata?.annotations),
        ),
        replace: replace === undefined ? undefined : splitList(replace).slice(0, MOST_REPLACED),
        groups: workload.groups.filter(counts),
        unplaced: workload.unplaced.filter(counts),
        declared: workload.declared.filter(({ sample }) => counts(sample)),
      };
    },
  };
}
