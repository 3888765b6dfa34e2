import { isDeepStrictEqual } from 'node:util';
import type { Kube } from '../../kubernetes/client.ts';
import { pods } from '../../kubernetes/resources.ts';
import { controllerOf, isDeleting, qualifiedName } from '../../domain/kubernetes.ts';
import { mirror, workQueue, type ControllerContext } from '../controller.ts';
import { together } from '../wait.ts';
import { RAY, rayClusters, type RayCluster } from './api.ts';
import { changesFor } from './changes.ts';
import { nextStatus } from './status.ts';
import { admitted } from './tpu-webhook.ts';

const CONTROLLER_NAME = 'ray.io/kuberay-operator';

/**
 * Plays KubeRay's RayCluster controller, and the TPU webhook that sees its pods, after ray-project/kuberay at
 * feeaf72 and ai-on-gke/kuberay-tpu-webhook at ef658db. The head needs an untainted Node: see `registerNode`.
 *
 * It leaves out RayJob, RayService, Services, the autoscaler, upgrade strategies, and pods' environment, host
 * names and annotations. Workers are Ready without a head, and `numOfHosts` need not fit the topology.
 */
export function runRayClusterController(context: ControllerContext): void {
  const enqueue = workQueue(context, async (key) => {
    const cluster = clusters.get(key);
    if (cluster && !isDeleting(cluster) && (cluster.spec.managedBy ?? CONTROLLER_NAME) === CONTROLLER_NAME) {
      await reconcile(context.kube, cluster);
    }
    return undefined;
  });
  const clusters = mirror(context, rayClusters, {}, ({ metadata }) => enqueue(qualifiedName(metadata)));
  mirror(context, pods, { labelSelector: RAY.cluster }, ({ metadata }) =>
    enqueue(qualifiedName({ namespace: metadata.namespace, name: metadata.labels?.[RAY.cluster] ?? '' })),
  );
}

async function reconcile(kube: Kube, cluster: RayCluster): Promise<void> {
  const { name, namespace, uid, resourceVersion } = cluster.metadata;
  // Read directly: pods have random names, so a stale list would have them made twice.
  const listed = await kube.list(pods, { namespace, labelSelector: `${RAY.cluster}=${name}` });
  const owned = listed.filter((pod) => controllerOf(pod)?.uid === uid);

  const { remove, create } = changesFor(cluster, owned);
  const status = nextStatus(cluster, owned);
  await together(remove.filter((pod) => !isDeleting(pod)).map((pod) => kube.delete(pods, pod.metadata)));
  const staying = owned.filter((pod) => !remove.includes(pod));
  for (const pod of create) staying.push(await kube.create(pods, admitted(pod, staying)));
  if (create.length === 0 && !isDeepStrictEqual(status, cluster.status)) {
    await kube.patch(rayClusters, cluster.metadata, { metadata: { resourceVersion }, status }, 'status');
  }
}
