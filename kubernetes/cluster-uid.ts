import type { Kube } from './client.ts';
import { namespaces } from './resources.ts';

/** What ties a pool to its cluster. */
export async function readClusterUid(kube: Kube): Promise<string> {
  const namespace = await kube.get(namespaces, { name: 'kube-system' });
  if (!namespace) throw new Error('The cluster has no kube-system namespace');
  return namespace.metadata.uid;
}
