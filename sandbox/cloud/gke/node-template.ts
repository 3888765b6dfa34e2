// Whether a pod would run on a Node that a pool does not have yet.
import { tolerates, type Labels, type PodSpec, type Requirement } from '../../../domain/kubernetes.ts';
import type { Machine, Pool } from '../model.ts';
import { gkeHardware } from './hardware.ts';

const DEVICES = ['google.com/tpu', 'nvidia.com/gpu'];

export function templateOf(pool: Pool): { machine: Machine; devices: number } {
  const machine = gkeHardware.machine(pool, 0);
  return { machine, devices: DEVICES.reduce((sum, name) => sum + Number(machine.allocatable[name] ?? 0), 0) };
}

const asked = ({ containers }: PodSpec, device: string): number =>
  containers.reduce((sum, { resources }) => sum + Number(resources?.limits?.[device] ?? 0), 0);

export const devicesAsked = (spec: PodSpec): number =>
  DEVICES.reduce((sum, name) => sum + asked(spec, name), 0);

function matches(labels: Labels, { key, operator, values = [] }: Requirement): boolean {
  const has = operator.endsWith('In') ? values.includes(labels[key] ?? '') : key in labels;
  return has !== operator.includes('Not');
}

export function fits(spec: PodSpec, { labels, taints, allocatable }: Machine): boolean {
  const terms =
    spec.affinity?.nodeAffinity?.requiredDuringSchedulingIgnoredDuringExecution?.nodeSelectorTerms;
  return (
    devicesAsked(spec) > 0 &&
    DEVICES.every((device) => asked(spec, device) <= Number(allocatable[device] ?? 0)) &&
    Object.entries(spec.nodeSelector ?? {}).every(([key, value]) => labels[key] === value) &&
    (terms?.some(({ matchExpressions = [] }) => matchExpressions.every((each) => matches(labels, each))) ??
      true) &&
    taints.every((taint) => DEVICES.includes(taint.key) || tolerates(spec.tolerations, taint))
  );
}
