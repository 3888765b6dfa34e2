import { isDrained } from '../claims/machine.ts';
import { isTrue, poolOf, type Labels, type Node, type Taint } from '../kubernetes.ts';
import { INSTANCE_TYPE, RUN_ENDS, ZONE } from '../labels.ts';
import { isWorkload } from '../owner.ts';
import { ownerIn } from '../ownership.ts';
import { isReleasing } from '../pools/node-marks.ts';
import type { Offering } from '../pool.ts';
import { NOTICES, type Sign } from '../providers/notices.ts';
import type { Settings } from '../settings/settings.ts';
import { isUnderMaintenance } from '../providers/gke/maintenance.ts';
import { earliest, timeOf } from '../time.ts';

/** Our taint. Its value is the notice's time in epoch seconds, which thus outlives any workflow. */
const INTERRUPTED = 'poolwright.dev/interrupted';

/** What one `interruption` workflow looks after: a Node, or all the Nodes of a workload's pool. */
export interface Target {
  scope: 'node' | 'slice';
  name: string;
}

export interface Notice {
  cause: Sign['cause'];
  at: number;
  deadline: number;
}

export function targetOf(node: Node): Target {
  const pool = poolOf(node);
  return pool && isWorkload(ownerIn(pool, node.metadata.labels ?? {}))
    ? { scope: 'slice', name: pool }
    : { scope: 'node', name: node.metadata.name };
}

export const isSpot = (labels: Labels = {}): boolean =>
  NOTICES.flatMap(({ spotLabels }) => Object.entries(spotLabels)).some(
    ([key, value]) => labels[key] === value,
  );

const taintOf = (node: Node, key: string): Taint | undefined =>
  node.spec.taints?.find((taint) => taint.key === key);

/** The cloud's word that it is taking this Node back. A machine that we are deleting shuts down too. */
export const signOn = (node: Node): Sign | undefined =>
  isReleasing(node) || isDrained(node) ? undefined : signShown(node);

const signShown = (node: Node): Sign | undefined =>
  isSpot(node.metadata.labels) ? NOTICES.map((notices) => notices.signOn(node)).find(Boolean) : undefined;

export const isHealthy = (node: Node): boolean => isTrue(node, 'Ready') && !signShown(node);

export const runEndOf = ({ metadata }: Node): number | undefined => timeOf(metadata.annotations?.[RUN_ENDS]);

export const isTainted = (node: Node): boolean => taintOf(node, INTERRUPTED) !== undefined;

export const unknownSignOn = (node: Node): string | undefined =>
  isSpot(node.metadata.labels) ? NOTICES.map(({ unknownOn }) => unknownOn?.(node)).find(Boolean) : undefined;

/** The one notice that these Nodes are under, the same however often and however late they are read. */
export function noticeOn(nodes: Node[], { interruptions }: Settings, now: number): Notice | undefined {
  const signs = nodes.flatMap((node) => signOn(node) ?? []);
  if (!signs[0]) return undefined;
  const { cause } = signs[0];
  const warning = cause === 'InstanceExpired' ? interruptions.alibabaNotice : interruptions.notice;

  const given = earliest(signs.map(({ at }) => at));
  const recorded = earliest(
    nodes
      .map((node) => Number(taintOf(node, INTERRUPTED)?.value) * 1000)
      // Anybody can write the taint. A notice is given in the past, but for the skew between clocks.
      .filter((time) => time > 0 && time <= now + warning),
  );
  // A sign given after the recorded notice ran out is a new notice, which found our old taint still there.
  const same = recorded !== undefined && (given === undefined || given <= recorded + warning);
  const at = same ? recorded : Math.floor(Math.min(given ?? now, now) / 1000) * 1000;
  const stated = earliest(signs.map(({ deadline }) => (deadline === 'now' ? at : deadline)));
  return { cause, at, deadline: stated ?? at + warning };
}

/** The merge patch that puts our taint on, or with no notice takes it off. Undefined when it is right already. */
export function noticePatch(
  notice: Notice | undefined,
  node: Node,
): { spec: { taints: Taint[] } } | undefined {
  const value = notice && String(notice.at / 1000);
  if (isTainted(node) ? value && taintOf(node, INTERRUPTED)?.value === value : !value) return undefined;
  const others = (node.spec.taints ?? []).filter(({ key }) => key !== INTERRUPTED);
  return {
    spec: { taints: value ? [...others, { key: INTERRUPTED, value, effect: 'NoSchedule' }] : others },
  };
}

/** Undefined unless the labels name an instance type and a zone. */
export function offeringOf({ [INSTANCE_TYPE]: machineType, [ZONE]: zone }: Labels): Offering | undefined {
  // AKS labels the Nodes of a pool that has no zone with "0".
  return machineType && zone ? { capacity: 'spot', machineType, ...(zone !== '0' && { zone }) } : undefined;
}

/** A slice is of no use until each of its hosts has a Node, and all of those are healthy. */
export const isSliceBack = ({
  healthy,
  nodes,
  size,
}: Record<'healthy' | 'nodes' | 'size', number>): boolean => healthy >= Math.max(1, nodes, size);

/** Healthy, and closed to new pods neither by a cordon nor for maintenance. */
export const isSchedulable = (node: Node): boolean =>
  isHealthy(node) && !node.spec.unschedulable && !isUnderMaintenance(node);
