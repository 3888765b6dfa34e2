// The parts that every kind of workload shares, with only the fields that we read.
import type { Container, Labels, Metadata, PodSpec, PodTemplate } from '../kubernetes.ts';
import { IGNORE, KEEP_WARM, REPLACE, TOLERATED_AT } from '../labels.ts';
import * as keys from '../planning/keys.ts';
import { misspelt } from './annotations.ts';

const WISHES = [
  keys.ZONES,
  keys.CAPACITY,
  keys.MAX_RUN,
  keys.FLEX_START_WAIT,
  keys.CLASS,
  keys.NETWORKS,
  keys.SERVICE_ACCOUNT,
  keys.COPY_LABELS,
  keys.DISABLED,
  keys.SLICE_TOPOLOGY,
  ...keys.CONSUMES_REQUEST,
  ...keys.REQUEST_CLASS,
  ...keys.KUEUE_TOPOLOGY,
  keys.KUEUE_WORKLOAD,
  KEEP_WARM,
  IGNORE,
  REPLACE,
  TOLERATED_AT,
];

const pick = <T extends object, Key extends keyof T>(object: T, fields: Key[]): Pick<T, Key> =>
  Object.fromEntries(
    fields.filter((field) => object[field] !== undefined).map((field) => [field, object[field]]),
  ) as Pick<T, Key>;

/** Keeps the annotations that planning reads, those that look meant for it, and those in `also`. */
export const trimAnnotations = (annotations: Labels = {}, also: string[] = []): Labels =>
  pick(annotations, [...WISHES, ...misspelt(annotations), ...also]);

export const trimMetadata = (metadata: Metadata, annotations: string[] = []): Metadata => ({
  ...pick(metadata, [
    'namespace',
    'name',
    'uid',
    'resourceVersion',
    'generation',
    'creationTimestamp',
    'deletionTimestamp',
    'deletionGracePeriodSeconds',
    'labels',
    'ownerReferences',
  ]),
  annotations: trimAnnotations(metadata.annotations, annotations),
});

const trimContainer = (container: Container): Container => ({
  ...pick(container, ['name', 'restartPolicy', 'resources']),
  ...(container.ports && { ports: container.ports.map((port) => pick(port, ['hostPort'])) }),
});

export const trimPodSpec = (spec: PodSpec): PodSpec => ({
  ...pick(spec, [
    'nodeName',
    'hostNetwork',
    'nodeSelector',
    'tolerations',
    'resources',
    'overhead',
    'priority',
    'priorityClassName',
    'terminationGracePeriodSeconds',
  ]),
  ...(spec.affinity && { affinity: pick(spec.affinity, ['nodeAffinity', 'podAntiAffinity']) }),
  ...(spec.volumes?.some((volume) => volume.persistentVolumeClaim) && {
    volumes: spec.volumes.filter((volume) => volume.persistentVolumeClaim),
  }),
  containers: spec.containers.map(trimContainer),
  ...(spec.initContainers && { initContainers: spec.initContainers.map(trimContainer) }),
});

export const trimPodTemplate = (
  { metadata, spec }: PodTemplate,
  annotations: string[] = [],
): PodTemplate => ({
  metadata: { labels: metadata?.labels, annotations: trimAnnotations(metadata?.annotations, annotations) },
  spec: trimPodSpec(spec),
});
