import { conditionOf, type KubeObject, type Node, type Pod } from './kubernetes.ts';
import { RUN_ENDS } from './labels.ts';
import { ADAPTERS } from './workloads/index.ts';
import { trimMetadata, trimPodSpec } from './workloads/trim.ts';

const ANNOTATIONS = ADAPTERS.flatMap(({ podAnnotations = [] }) => podAnnotations);

/** A pod with only what planning, adapters and delete decisions read. */
export function trimPod(pod: Pod): Pod {
  const scheduled = conditionOf(pod, 'PodScheduled');
  return {
    metadata: trimMetadata(pod.metadata, ANNOTATIONS),
    spec: trimPodSpec(pod.spec),
    status: {
      phase: pod.status?.phase,
      conditions: scheduled ? [scheduled] : [],
      nominatedNodeName: pod.status?.nominatedNodeName,
    },
  };
}

/** A real Node lists its images and field managers, which a thousand times over is most of a worker's memory. */
export const trimNode = ({ metadata, spec, status }: Node): Node => ({
  metadata: {
    ...trimMetadata(
      metadata,
      Object.keys(metadata.annotations ?? {}).filter(
        (key) => key.startsWith('poolwright.dev/') || key === RUN_ENDS,
      ),
    ),
    finalizers: metadata.finalizers,
  },
  spec,
  status: {
    allocatable: status?.allocatable,
    conditions: status?.conditions?.filter(({ type, status }) => type === 'Ready' || status === 'True'),
  },
});

export const withoutManagedFields = <T extends KubeObject>(object: T): T => ({
  ...object,
  metadata: { ...object.metadata, managedFields: undefined },
});
