import {
  inZones,
  volumeNeeds,
  type Mount,
  type StorageClass,
  type Volume,
  type VolumeClaim,
} from '../../domain/planning/volumes.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { awaitsTolerations } from '../../domain/tenants/isolation.ts';
import { hasEnded, requestConsumedBy } from '../../domain/workloads/request-object.ts';
import type { PodGroup } from '../../domain/workloads/workload.ts';
import type { Kube } from '../../kubernetes/client.ts';
import { resource } from '../../kubernetes/resources.ts';
import { isKubeError } from '../../kubernetes/transport.ts';
import { attachClasses } from '../classes/attach.ts';
import { inParallel } from '../parallel.ts';
import type { ClusterReader } from './reader.ts';

export const volumeClaims = resource<VolumeClaim>('v1', 'PersistentVolumeClaim', 'persistentvolumeclaims');
const volumes = resource<Volume>('v1', 'PersistentVolume', 'persistentvolumes');
const storageClasses = resource<StorageClass>('storage.k8s.io/v1', 'StorageClass', 'storageclasses');

export interface SituatedGroup extends PodGroup {
  /** Something other than a lack of Nodes keeps it from running, for now. */
  obstacle?: string;
  /** The pools of its request are on their way, or the scheduler has yet to see its tolerations. */
  heldBack?: boolean;
  /** The zones that its volumes allow. */
  volumeZones?: string[];
}

/** Adds each group's class, and what the scheduler holds against a waiting group besides its own spec: its volumes, a preemption, a request. */
export async function situate(
  { kube, cluster, settings }: { kube: Kube; cluster: ClusterReader; settings: Settings },
  groups: PodGroup[],
): Promise<SituatedGroup[]> {
  const mounts = new Map<string, Promise<Mount>>();
  function mount(namespace: string | undefined, name: string): Promise<Mount> {
    const read = mounts.get(name) ?? readMount(kube, namespace, name);
    mounts.set(name, read);
    return read;
  }

  return inParallel(
    await attachClasses({ kube, settings }, groups),
    async (group): Promise<SituatedGroup> => {
      if (group.state !== 'waiting') return group;
      const { metadata, spec, status } = group.pod;
      // It will have that Node once the pods that it is preempting have exited.
      if (status?.nominatedNodeName && (await cluster.node(status.nominatedNodeName)))
        return { ...group, state: 'pending' };
      const name = requestConsumedBy(group.pod);
      const request = name && (await cluster.queues.request({ namespace: metadata.namespace, name }));
      const isEarly = !group.aheadOfPods && awaitsTolerations(group.pod, group.owner, settings, Date.now());
      if (isEarly || (request && !hasEnded(request))) return { ...group, state: 'pending', heldBack: true };

      const claims = (spec.volumes ?? []).flatMap(
        ({ persistentVolumeClaim }) => persistentVolumeClaim?.claimName ?? [],
      );
      const { zones, obstacle } = volumeNeeds(
        await inParallel(claims, (name) => mount(metadata.namespace, name)),
      );
      return {
        ...group,
        obstacle,
        volumeZones: zones,
        pod: zones ? { ...group.pod, spec: inZones(spec, zones) } : group.pod,
      };
    },
  );
}

async function readMount(kube: Kube, namespace: string | undefined, name: string): Promise<Mount> {
  const claim = await kube.get(volumeClaims, { namespace, name });
  const { volumeName, storageClassName } = claim?.spec ?? {};
  try {
    if (volumeName) return { name, claim, volume: await kube.get(volumes, { name: volumeName }) };
    return {
      name,
      claim,
      storageClass: storageClassName ? await kube.get(storageClasses, { name: storageClassName }) : undefined,
    };
  } catch (error) {
    // Under a role that lacks these two kinds, volumes' zones are simply not known.
    if (isKubeError(error, 403)) return { name, claim };
    throw error;
  }
}
