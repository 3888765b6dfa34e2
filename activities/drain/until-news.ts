import { activityInfo, sleep } from '@temporalio/activity';
import { backoff } from '../../domain/backoff.ts';
import { isDrained } from '../../domain/claims/machine.ts';
import { annotatedDeadline, deadlineOf } from '../../domain/drain/deadline.ts';
import type { DeletingNode } from '../../domain/drain/deleting-node.ts';
import { drainStatus, type DrainStatus } from '../../domain/drain/progress.ts';
import { messageOf } from '../../domain/errors.ts';
import type { KubeEvent } from '../../domain/event.ts';
import { isTrue, rfc3339 } from '../../domain/kubernetes.ts';
import { earliest } from '../../domain/time.ts';
import { nodeClaims, nodes, refTo } from '../../kubernetes/resources.ts';
import { pullDeadlineIn } from '../claims/deadline.ts';
import { poolBehind } from '../claims/reads.ts';
import type { Context } from '../context.ts';
import { readDeletingNode } from './deleting-node.ts';
import { drainRound, finish, type Round } from './round.ts';

const POLL = { initial: 200, max: 2000 };
const MACHINE_CHECK_INTERVAL = 15_000;

export async function drainUntilNews(
  context: Context,
  name: string,
  known: DrainStatus,
): Promise<DrainStatus> {
  const reportBy = Date.now() + activityInfo().startToCloseTimeoutMs / 2;
  const isKnownGone = machineCheck(context);
  for (let attempt = 1; ; attempt++) {
    const found = await readDeletingNode(context, name);
    if (!found) return drainStatus('Done', 'The Node does not wait for a drain of ours');
    const { node, claim } = found;
    const deadline = earliest([known.deadline, annotatedDeadline(node), claim && deadlineOf(claim)]);
    if (claim && deadline !== undefined) await pullDeadlineIn(context.kube, claim, deadline);
    if (isDrained(node)) return { ...drainStatus('Drained', 'Drained'), deadline };

    const round =
      !isTrue(node, 'Ready') && isKnownGone(found)
        ? await finish(context, found, 'The machine is gone, so there is nothing to drain')
        : await drainRound(context, found, deadline);

    if (round.status.detail !== known.detail || deadline !== known.deadline || Date.now() >= reportBy) {
      await announce(context, found, round, deadline);
      return { ...round.status, deadline };
    }
    await sleep(backoff(POLL, attempt));
  }
}

/** Asks the cloud in the background and answers with what it has said so far, so that no eviction waits for it. */
function machineCheck(context: Context): (found: DeletingNode) => boolean {
  let goneUid: string | undefined;
  let askAt = 0;

  async function ask({ node, pool }: DeletingNode): Promise<void> {
    askAt = Infinity;
    try {
      const gone = ((await poolBehind(context, pool, node))?.nodeCount ?? 0) === 0;
      goneUid = gone ? node.metadata.uid : undefined;
    } catch (error) {
      context.log.warn(
        { pool, error: messageOf(error) },
        'Could not learn whether a draining machine is gone',
      );
    }
    askAt = Date.now() + MACHINE_CHECK_INTERVAL;
  }

  return (found) => {
    if (Date.now() >= askAt) void ask(found);
    return goneUid === found.node.metadata.uid;
  };
}

async function announce(
  { tell }: Context,
  { node, claim }: DeletingNode,
  { events = [] }: Round,
  deadline?: number,
): Promise<void> {
  const on = [refTo(nodes, node), ...(claim ? [refTo(nodeClaims, claim)] : [])];
  const inNamespace = (event: KubeEvent): KubeEvent => ({
    ...event,
    message: `Node ${node.metadata.name} cannot be drained: ${event.message}`,
  });
  const all = events.flatMap((event) => [{ ...event, on }, inNamespace(event)]);
  await Promise.all(all.map((event) => tell(event, { recurring: true })));
  if (deadline === undefined) return;
  const message = `All pods will be deleted by ${rfc3339(deadline)}`;
  await tell({ on, type: 'Warning', reason: 'TerminationGracePeriodExpiring', message });
}
