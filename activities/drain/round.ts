import { failed, met, pending, type ConditionUpdate } from '../../domain/claims/conditions.ts';
import { DRAINED } from '../../domain/claims/keys.ts';
import type { DeletingNode } from '../../domain/drain/deleting-node.ts';
import { DISRUPTED, planPods } from '../../domain/drain/pods.ts';
import { describeBlocker, drainStatus, type DrainStatus } from '../../domain/drain/progress.ts';
import type { KubeEvent } from '../../domain/event.ts';
import { hasTaint, isDeleting, qualifiedName, rfc3339, type Node } from '../../domain/kubernetes.ts';
import { nameSome } from '../../domain/list.ts';
import type { Context } from '../context.ts';
import { tryConditions } from '../claims/conditions.ts';
import { nodes, pods } from '../../kubernetes/resources.ts';
import { removePods } from './evict.ts';
import { detaching } from './volumes.ts';

/** A scheduler that has not seen the taint yet can still bind a pod for about this long. */
const SETTLING = 5000;
const MAX_BLOCKERS = 10;
const OUT_OF_LOAD_BALANCERS = { 'node.kubernetes.io/exclude-from-external-load-balancers': 'karpenter' };

export interface Round {
  status: DrainStatus;
  /** To be told when they are news: to the Node, its claim and any object that they name. */
  events?: KubeEvent[];
}

/** One look at a draining Node: taint it, remove the pods whose turn it is, and see what is left. */
export async function drainRound(context: Context, found: DeletingNode, deadline?: number): Promise<Round> {
  const { kube } = context;
  const node = await taint(context, found.node);
  if (!node) return { status: drainStatus('Done', 'The Node is gone') };

  const now = Date.now();
  const overdue = deadline !== undefined && now >= deadline;
  const onNode = await kube.list(pods, { fieldSelector: `spec.nodeName=${node.metadata.name}` });
  const plan = planPods(node, onNode, now, deadline);
  const blockers = (await removePods(context, plan)).slice(0, MAX_BLOCKERS);

  if (blockers.length > 0) {
    const detail = `Blocked: ${blockers.map(describeBlocker).join('; ')}`;
    await record(context, found, pending('Drained', 'Draining', detail));
    return {
      status: {
        phase: 'Blocked',
        detail,
        blockers: blockers.map(({ pod, why, budgets }) => ({ pod, why, budgets })),
      },
      events: blockers.map((blocker) => ({
        on: blocker.objects ?? [],
        type: 'Warning',
        reason: 'FailedDraining',
        message: describeBlocker(blocker),
      })),
    };
  }
  if (plan.awaited.length > 0 || (now < taintedAt(node) + SETTLING && !overdue)) {
    const names = nameSome(plan.awaited.map(({ metadata }) => qualifiedName(metadata)));
    const detail = names
      ? `Waiting for pods to stop: ${names}`
      : 'Watching for pods bound just before the taint';
    await record(context, found, pending('Drained', 'Draining', detail));
    return { status: drainStatus('Evicting', detail) };
  }

  const attached = await detaching(kube, node, plan.staying);
  if (attached.length === 0) return finish(context, found, 'Drained', met('VolumesDetached'));
  const message = `Volumes are still attached: ${nameSome(attached)}`;
  if (overdue) {
    const late = failed('VolumesDetached', 'TerminationGracePeriodElapsed', message);
    return finish(context, found, 'Drained, but the deadline came before its volumes detached', late);
  }
  const reason = 'AwaitingVolumeDetachment';
  await record(context, found, met('Drained'), pending('VolumesDetached', reason, message));
  return { status: drainStatus('Detaching', message), events: [{ on: [], type: 'Normal', reason, message }] };
}

/** Records that the machine may go. */
export async function finish(
  context: Context,
  found: DeletingNode,
  detail: string,
  ...also: ConditionUpdate[]
): Promise<Round> {
  await record(context, found, met('Drained'), ...also);
  const annotations = { [DRAINED]: rfc3339(Date.now()) };
  await context.kube.edit(nodes, found.node, () => ({ metadata: { annotations } }));
  return { status: drainStatus('Drained', detail) };
}

async function record(
  { kube }: Context,
  { claim }: DeletingNode,
  ...updates: ConditionUpdate[]
): Promise<void> {
  // A live claim may outlast this Node.
  if (claim && isDeleting(claim)) await tryConditions(kube, claim, updates);
}

const taint = ({ kube }: Context, node: Node): Promise<Node | undefined> =>
  kube.edit(nodes, node, (current) =>
    hasTaint(current, DISRUPTED)
      ? undefined
      : {
          metadata: { labels: OUT_OF_LOAD_BALANCERS },
          spec: {
            taints: [...(current.spec.taints ?? []), { ...DISRUPTED, timeAdded: rfc3339(Date.now()) }],
          },
        },
  );

const taintedAt = (node: Node): number =>
  Date.parse(node.spec.taints?.find(({ key }) => key === DISRUPTED.key)?.timeAdded ?? '') || 0;
