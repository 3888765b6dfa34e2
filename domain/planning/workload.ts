// What a pod asks for through its workload and its annotations.
import type { KubeObject, Pod } from '../kubernetes.ts';
import { KEEP_WARM } from '../labels.ts';
import {
  CAPACITY,
  CLASS,
  COPY_LABELS,
  FLEX_START_WAIT,
  MAX_RUN,
  NETWORKS,
  SERVICE_ACCOUNT,
  ZONES,
} from './keys.ts';

/** The annotations as written, unchecked. A blank one counts as absent. */
export interface Wishes {
  zones?: string;
  capacity?: string;
  poolClass?: string;
  networks?: string;
  serviceAccount?: string;
  copyLabels?: string;
  keepWarm?: string;
  maxRun?: string;
  flexStartWait?: string;
}

const annotation = ({ metadata }: KubeObject, key: string): string | undefined =>
  metadata.annotations?.[key]?.trim() || undefined;

export const wishesOf = (pod: Pod, workload: KubeObject): Wishes => ({
  zones: annotation(pod, ZONES) ?? annotation(workload, ZONES),
  capacity: annotation(pod, CAPACITY) ?? annotation(workload, CAPACITY),
  poolClass: annotation(pod, CLASS) ?? annotation(workload, CLASS),
  networks: annotation(pod, NETWORKS),
  serviceAccount: annotation(pod, SERVICE_ACCOUNT),
  copyLabels: annotation(pod, COPY_LABELS),
  keepWarm: annotation(workload, KEEP_WARM),
  maxRun: annotation(pod, MAX_RUN) ?? annotation(workload, MAX_RUN),
  flexStartWait: annotation(pod, FLEX_START_WAIT) ?? annotation(workload, FLEX_START_WAIT),
});
