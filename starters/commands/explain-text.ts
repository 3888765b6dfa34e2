import type { Pause } from '../../domain/controls/pause.ts';
import type { PoolStatus } from '../../domain/pools/status.ts';
import type { Attempt } from '../../domain/protocol.ts';
import { nameSome } from '../../domain/list.ts';
import { describeOffering } from '../../domain/pool.ts';
import { plain } from '../../domain/text.ts';
import { clockTime } from '../../domain/time.ts';
import type { WorkflowLocation } from '../inventory.ts';
import { formatAge } from './output.ts';
import { formatPause, noWorker } from './status-text.ts';

/** `detail` is absent until the workflow has published its status. */
export type WorkflowReport = WorkflowLocation & { detail?: string; error?: string };

export type PoolExplanation = WorkflowReport &
  Pick<PoolStatus, 'name' | 'phase' | 'shape' | 'attempts' | 'nextAttemptAt' | 'degraded'> & {
    kept?: boolean;
  };

/** What `poolwright explain` shows. */
export interface Explanation {
  subject: string;
  /** Whose pools these are, as `status` writes it. */
  owner?: string;
  cluster: string;
  ignored: boolean;
  summary: string;
  workerAnswers: boolean;
  paused?: boolean;
  pauses?: Pause[];
  /** What uses the accelerators of the pool or the Node that was asked about. */
  pods?: string[];
  /** The workflow of the workload or the claim, if one is running. */
  workflow?: WorkflowReport;
  drain?: WorkflowReport;
  /** The first few, stuck ones first. */
  pools: PoolExplanation[];
  morePools: number;
}

export function formatExplanation(explanation: Explanation, now: number): string {
  const {
    subject,
    cluster,
    summary,
    workerAnswers,
    pauses = [],
    pods,
    workflow,
    drain,
    pools,
    morePools,
  } = explanation;
  return [
    plain(`${subject}: ${summary}`),
    workflow && paragraph('Workflow', workflow),
    drain && paragraph('Drain', drain),
    ...pools.map((pool) => formatPool(pool, now)),
    morePools > 0 && `${morePools} more pool(s) are in \`poolwright status\`.`,
    pods && plain(`Pods that use its accelerators: ${nameSome(pods) || 'none'}.`),
    pauses.map(formatPause).join('\n'),
    !workerAnswers && noWorker(cluster),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function paragraph(
  heading: string,
  { workflowId, url, detail, error }: WorkflowReport,
  more: string[] = [],
): string {
  const lines = [
    detail,
    ...more,
    error && `Its latest step failed and is being retried: ${error}`,
    url ?? `Workflow ID: ${workflowId}`,
  ];
  return [heading, ...lines].flatMap((line) => (line ? plain(line) : [])).join('\n  ');
}

function formatPool(pool: PoolExplanation, now: number): string {
  const { name, phase, shape, attempts, nextAttemptAt: next } = pool;
  const upcoming =
    next && next > now ? [`${clockTime(next)}  Next try, in ${String(formatAge(now, next))}`] : [];
  return paragraph(`Pool ${name}: ${phase}${shape ? `, ${shape}` : ''}`, pool, [
    ...(pool.kept ? ['It is protected from deletes until `poolwright keep --undo`.'] : []),
    ...attempts.map(formatAttempt),
    ...upcoming,
  ]);
}

const formatAttempt = ({ at, offering, outcome }: Attempt): string =>
  `${clockTime(at)}  ${outcome}: ${describeOffering(offering)}`;
