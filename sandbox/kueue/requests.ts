import type { KubeObject, Labels, ObjectName, OwnerReference, PodTemplate } from '../../domain/kubernetes.ts';
import type { ProvisioningRequest } from '../../domain/workloads/request-object.ts';
import type { Kube } from '../../kubernetes/client.ts';
import { podTemplates, provisioningRequests, type Resource } from '../../kubernetes/resources.ts';
import { isKubeError } from '../../kubernetes/transport.ts';

export const POOLWRIGHT_CLASS = 'node-pools.poolwright.dev';

export interface PodSet {
  name: string;
  count: number;
  template: PodTemplate;
}

export interface RequestOptions {
  name: string;
  namespace?: string;
  podSets: PodSet[];
  /** Default: Poolwright's. */
  className?: string;
  parameters?: Labels;
  ownerReferences?: OwnerReference[];
}

/** Makes the templates and then the request, as Kueue does. It can be repeated after a lost reply. */
export async function submitRequest(kube: Kube, options: RequestOptions): Promise<ProvisioningRequest> {
  const { name, namespace, podSets, className = POOLWRIGHT_CLASS, parameters, ownerReferences } = options;
  const metadata = (own: string): { name: string } => ({ name: own, ...{ namespace, ownerReferences } });
  const nameOf = (podSet: PodSet): string => `ppt-${name}-${podSet.name}`;
  for (const podSet of podSets)
    await ensure(kube, podTemplates, { metadata: metadata(nameOf(podSet)), template: podSet.template });
  return ensure(kube, provisioningRequests, {
    metadata: metadata(name),
    spec: {
      provisioningClassName: className,
      parameters,
      podSets: podSets.map((podSet) => ({ count: podSet.count, podTemplateRef: { name: nameOf(podSet) } })),
    },
  });
}

/** Creates the object, or returns the one that an earlier try made. */
export async function ensure<T extends KubeObject>(
  kube: Kube,
  resource: Resource<T>,
  object: { metadata: ObjectName } & Record<string, unknown>,
): Promise<T> {
  try {
    return await kube.create(resource, object);
  } catch (error) {
    const existing = isKubeError(error, 409) && (await kube.get(resource, object.metadata));
    if (existing) return existing;
    throw error;
  }
}

/** What the pods of a request are annotated with. */
export const consuming = ({ metadata, spec }: ProvisioningRequest): Labels => ({
  'autoscaling.x-k8s.io/consume-provisioning-request': metadata.name,
  'autoscaling.x-k8s.io/provisioning-class-name': spec.provisioningClassName,
});
