import { budgetsOver } from '../../domain/drain/budgets.ts';
import { DO_NOT_DISRUPT, protectionOf, type PodPlan } from '../../domain/drain/pods.ts';
import type { Blocker } from '../../domain/drain/progress.ts';
import { qualifiedName, type ObjectRef, type Pod } from '../../domain/kubernetes.ts';
import type { Context } from '../context.ts';
import { budgets, pathOf, pods, refTo } from '../../kubernetes/resources.ts';
import { KubeError } from '../../kubernetes/transport.ts';

/** With the objects through which the pod's own namespace hears of it. */
type Blocking = Blocker & { objects?: ObjectRef[] };

const blocker = (pod: Pod, why: string): Blocker => ({ pod: qualifiedName(pod.metadata), why });

/** Carries out the plan for all pods at once, so that none holds up another. Resolves to those that stay put. */
export async function removePods(
  context: Context,
  plan: Pick<PodPlan, 'evict' | 'force' | 'protected'>,
): Promise<Blocking[]> {
  const attempt = (pod: Pod, removal: Promise<void>): Promise<Blocking | undefined> =>
    removal.then(
      () => undefined,
      (error: unknown) => explain(context, pod, error),
    );
  const refused = await Promise.all([
    ...plan.evict.map((pod) => attempt(pod, evict(context, pod))),
    ...plan.force.map(({ pod, graceSeconds }) => attempt(pod, force(context, pod, graceSeconds))),
  ]);
  return [
    ...refused.filter((outcome) => outcome !== undefined),
    ...plan.protected.map((pod) => blocker(pod, `has the annotation ${DO_NOT_DISRUPT}`)),
  ];
}

async function evict({ kube, tell }: Context, pod: Pod): Promise<void> {
  const { namespace, name, uid } = pod.metadata;
  await kube.request('POST', pathOf(pods, namespace, name, 'eviction'), {
    apiVersion: 'policy/v1',
    kind: 'Eviction',
    metadata: { namespace, name },
    deleteOptions: { preconditions: { uid } },
  });
  const on = [refTo(pods, pod)];
  await tell({ on, type: 'Normal', reason: 'Evicted', message: 'Evicted because its Node is being deleted' });
  if (protectionOf(pod) === undefined) {
    const message = `${DO_NOT_DISRUPT} gave no protection: it must be "true" or a duration such as 30m`;
    await tell({ on, type: 'Warning', reason: 'InvalidDoNotDisruptAnnotation', message });
  }
}

async function force({ kube, tell }: Context, pod: Pod, gracePeriodSeconds: number): Promise<void> {
  await kube.delete(pods, pod.metadata, { gracePeriodSeconds });
  const message = `Deleted with ${gracePeriodSeconds}s of grace to meet its Node's drain deadline`;
  await tell({ on: [refTo(pods, pod)], type: 'Normal', reason: 'Disrupted', message });
}

async function explain({ kube }: Context, pod: Pod, error: unknown): Promise<Blocking | undefined> {
  if (!(error instanceof KubeError)) throw error;
  // The pod is gone, or its name now belongs to another.
  if (error.code === 404 || error.code === 409) return undefined;

  // A 429 may also be throttling, and a 500 anything, so neither is put down to a budget without evidence.
  const denied = error.status.details?.causes?.some(({ reason }) => reason === 'DisruptionBudget');
  const { namespace } = pod.metadata;
  const found = denied || error.code === 500 ? budgetsOver(pod, await kube.list(budgets, { namespace })) : [];
  const over = found.map(({ metadata }) => qualifiedName(metadata));
  const objects = [...found.map((budget) => refTo(budgets, budget)), refTo(pods, pod)];
  if (over.length > 1) {
    const why = `cannot be evicted while more than one PodDisruptionBudget selects it: ${over.join(', ')}`;
    return { ...blocker(pod, why), budgets: over, objects };
  }
  return denied && over[0]
    ? { ...blocker(pod, `is protected by PodDisruptionBudget ${over[0]}`), budgets: over, objects }
    : blocker(pod, `could not be removed: ${error.message}`);
}
