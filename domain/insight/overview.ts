import type { CapacityStatus } from '../capacity/status.ts';
import type { DrainStatus } from '../drain/progress.ts';
import type { Node } from '../kubernetes.ts';
import { ownerKey } from '../owner.ts';
import { createdAtOf } from '../ownership.ts';
import { chipsOf, describeShape, type CloudPool } from '../pool.ts';
import { userOf } from '../pools/node-marks.ts';
import type { PoolPhase } from '../protocol.ts';
import type { FailingRuns } from './failing.ts';
import { chipsHeld, type PoolListing } from './pools.ts';

const HOUR = 3_600_000;

/** Only the Node is known until the drain has published its status. */
export type DrainListing = { node: string } & Partial<DrainStatus>;

export interface PoolRow extends PoolListing {
  /** Since the create was requested, which is a little before billing starts. */
  chipHours?: number;
  /** Why a stuck pool is stuck. */
  detail?: string;
  /** It is protected from deletes. */
  kept?: boolean;
  /** Only the cloud knows of it. Its phase is then the nearest to the cloud's state. */
  noWorkflow?: boolean;
}

export interface CollectorState {
  /** False when its Schedule is missing. */
  scheduled: boolean;
  paused: boolean;
  dryRun: boolean;
  /** What was said when the Schedule was paused. */
  note?: string;
}

export interface PoolFilter {
  namespace?: string;
  /** As `ownerKey` writes it. Its namespace, or that and its kind, may be left out. */
  owner?: string;
  phases?: string[];
  stuck?: boolean;
}

/** What `poolwright status` shows. Without a worker, only the lists are known. */
export interface Overview
  extends FailingRuns, Partial<Pick<CapacityStatus, 'paused' | 'pauses' | 'coolDowns' | 'limits'>> {
  cluster: string;
  workerAnswers: boolean;
  pools: PoolRow[];
  drains: DrainListing[];
  collector?: CollectorState;
  /** Why the cloud could not be asked for pools that have no workflow. */
  cloudError?: string;
}

const STUCK: PoolPhase[] = ['Held', 'Refused', 'Waiting'];

export const isStuck = ({ phase, stuck, degraded, noWorkflow }: PoolRow): boolean =>
  STUCK.includes(phase) || Boolean(stuck ?? degraded ?? noWorkflow);

export function meets(pool: PoolRow, { namespace, owner, phases, stuck }: PoolFilter): boolean {
  const [key = '', parts] = [pool.owner, pool.owner?.split('/') ?? []];
  const names = [key, `${parts[0] ?? ''}/${parts.at(-1) ?? ''}`, parts.at(-1)];
  return (
    (namespace === undefined || (parts.length === 3 && parts[1] === namespace)) &&
    (owner === undefined || names.includes(owner.toLowerCase())) &&
    (phases?.includes(pool.phase) ?? true) &&
    (!stuck || isStuck(pool))
  );
}

const PHASE_IN_STATE: Partial<Record<CloudPool['state'], PoolPhase>> = {
  provisioning: 'Creating',
  stopping: 'Deleting',
};

/** Undefined unless it is ours. */
export function rowFromCloud(pool: CloudPool, nodes: Node[], clusterUid: string): PoolRow | undefined {
  const user = userOf(pool, nodes, clusterUid);
  const { name, state, offering, accelerator, labels } = pool;
  return (
    user && {
      name,
      phase: PHASE_IN_STATE[state] ?? 'Ready',
      owner: ownerKey(user),
      accelerator: accelerator?.type,
      chips: chipsOf(pool),
      shape: describeShape(pool),
      zone: offering.zone,
      capacity: offering.capacity,
      createdAt: createdAtOf(labels),
      noWorkflow: true,
      detail: `No workflow runs for it, and the cloud reports it as ${state}. \`poolwright gc --dry-run\` says what a sweep would do.`,
    }
  );
}

/** Stuck pools come last, where a long table leaves them on the screen. */
export function poolRows(pools: PoolRow[], now: number): PoolRow[] {
  const key = ({ owner = '', name }: PoolListing): string => `${owner} ${name}`;
  return pools
    .filter(({ phase }) => phase !== 'Gone')
    .sort((a, b) => Number(isStuck(a)) - Number(isStuck(b)) || key(a).localeCompare(key(b)))
    .map((pool) => ({ ...pool, chipHours: chipHoursOf(pool, now) }));
}

function chipHoursOf(pool: PoolListing, now: number): number | undefined {
  if (pool.createdAt === undefined) return undefined;
  return Math.round((100 * chipsHeld(pool) * Math.max(0, now - pool.createdAt)) / HOUR) / 100;
}
