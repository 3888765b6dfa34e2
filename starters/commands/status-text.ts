import { describePause, type Pause } from '../../domain/controls/pause.ts';
import { describeFailing, describeUnchecked } from '../../domain/insight/failing.ts';
import { isStuck, type CollectorState, type Overview, type PoolRow } from '../../domain/insight/overview.ts';
import { chipsHeld, countByPhase } from '../../domain/insight/pools.ts';
import { plain } from '../../domain/text.ts';
import { formatAge, formatLines, formatTable, type Cell } from './output.ts';

export function formatPause(pause: Pause): string {
  const rest = pause.deletes
    ? 'Pools that are no longer needed stay, and are billed.'
    : 'Releases, drains and collection carry on.';
  return plain(`${describePause(pause).replace(/^c/, 'C')}. ${rest}`);
}

function describeCollector({ scheduled, paused, dryRun, note }: CollectorState): string {
  const state = !scheduled
    ? 'has no Schedule'
    : paused
      ? `is paused${note ? ` (${note})` : ''}`
      : dryRun && 'only makes dry runs (GC_DRY_RUN)';
  return state ? plain(`The collector ${state}, so leaked pools are not deleted.`) : '';
}

export const noWorker = (cluster: string): string =>
  `No worker answers for cluster ${cluster}, so nothing is being created or deleted, and the pause switch ` +
  'cannot be read. Pools are shown as Temporal last recorded them. Run `poolwright doctor`.';

/** A table with no rows is left out. The summary is last, so that a long table does not scroll it away. */
export function formatOverview(overview: Overview, now: number, isFiltered = false): string {
  const {
    cluster,
    workerAnswers,
    pauses = [],
    pools,
    coolDowns = [],
    limits = [],
    drains,
    failing,
  } = overview;
  const { collector, cloudError, unchecked } = overview;
  return [
    table(
      ['POOL', 'OWNER', 'SHAPE', 'ZONE', 'PHASE', 'AGE', 'CHIP-HOURS', 'CAPACITY', 'NOTES'],
      pools.map(({ name, owner, shape, zone, phase, createdAt, chipHours, capacity, ...pool }) => [
        name,
        owner,
        shape,
        zone,
        phase,
        formatAge(createdAt, now),
        chipHours?.toFixed(2),
        capacity,
        [pool.degraded && 'Degraded', pool.stuck, pool.kept && 'Kept', pool.noWorkflow && 'NoWorkflow']
          .filter(Boolean)
          .join(),
      ]),
    ),
    whyStuck(pools),
    table(
      ['COOLING DOWN', 'CAUSE', 'LEFT'],
      coolDowns.map(({ offering, cause, until }) => [offering, cause, formatAge(now, until)]),
    ),
    table(
      ['LIMIT', 'NAMESPACE', 'USED', 'CHIPS', 'IN-USE', 'IDLE', 'SET-ASIDE'],
      limits.map(({ accelerator, namespace = '(all)', used, chips, inUse, idle, setAside }) => [
        accelerator,
        namespace,
        used,
        chips,
        inUse,
        idle,
        setAside,
      ]),
    ),
    table(
      ['DRAINING', 'PHASE', 'DEADLINE IN', 'DETAIL'],
      drains.map(({ node, phase, deadline, detail }) => [
        node,
        phase,
        deadline && formatAge(now, deadline),
        detail,
      ]),
    ),
    formatLines(failing.map(describeFailing)),
    unchecked && describeUnchecked(unchecked),
    isFiltered && pools.length === 0 ? `No pool in cluster ${cluster} matches.` : summarize(cluster, pools),
    cloudError &&
      plain(`The cloud could not be asked, so a pool that has no workflow may be missing: ${cloudError}`),
    pauses.map(formatPause).join('\n'),
    collector && describeCollector(collector),
    !workerAnswers && noWorker(cluster),
  ]
    .filter(Boolean)
    .join('\n\n');
}

const table = (headings: string[], rows: Cell[][]): string =>
  rows.length > 0 ? formatTable(headings, rows) : '';

function whyStuck(pools: PoolRow[]): string {
  const lines = pools.flatMap(({ name, detail }) => (detail ? [`${name}: ${detail}`] : []));
  const unasked = pools.filter(isStuck).length - lines.length;
  if (lines.length > 0 && unasked > 0) lines.push(`For the other ${unasked}, use \`poolwright explain\`.`);
  return formatLines(lines);
}

function summarize(cluster: string, pools: PoolRow[]): string {
  if (pools.length === 0) return `Cluster ${cluster} has no pools of ours.`;
  const phases = Object.entries(countByPhase(pools)).flatMap(([phase, count]) =>
    count > 0 ? [`${count} ${phase}`] : [],
  );
  const chips = pools.reduce((sum, pool) => sum + chipsHeld(pool), 0);
  return `Pools in cluster ${cluster}: ${phases.join(', ')}. Chips held: ${chips}.`;
}
