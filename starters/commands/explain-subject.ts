import { directReader, readWorkload } from '../../activities/cluster/reader.ts';
import type { Kube } from '../../kubernetes/client.ts';
import { nodeClaims, pods, provisioningRequests, type Resource } from '../../kubernetes/resources.ts';
import { isKindNotServed } from '../../kubernetes/transport.ts';
import { wellFormed } from '../../domain/claims/shape.ts';
import { messageOf } from '../../domain/errors.ts';
import type { PoolRow } from '../../domain/insight/overview.ts';
import type { Target } from '../../domain/insight/target.ts';
import {
  judgeClaim,
  judgeKind,
  judgeOthersRequest,
  judgePod,
  judgeRequest,
  judgeWorkload,
  parentOf,
  type PodContext,
  type Verdict,
} from '../../domain/insight/verdicts.ts';
import { qualifiedName, type KubeObject, type ObjectName, type Pod } from '../../domain/kubernetes.ts';
import { describeOwner, type WorkloadOwner } from '../../domain/owner.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { adapterFor, workloadOf } from '../../domain/workloads/index.ts';
import { isServed, ownerOfRequest } from '../../domain/workloads/request-object.ts';
import type { Attempt } from '../../domain/workloads/request.ts';
import { claimAt, workloadAt, type Address } from '../../workflows/ids.ts';

/** What Kubernetes knows of the object to explain. */
export interface Subject {
  title: string;
  /** Absent when there is no such object. */
  verdict?: Verdict;
  /** The workflow that looks after it, or after its workload. */
  owner?: Address;
  /** A claim's Node, which may be draining. */
  node?: string;
  /** Set when it is itself a pool, or a Node of one. */
  pools?: PoolRow[];
  pods?: string[];
}

export async function readSubject(
  kube: Kube,
  { kind, name }: { kind: Exclude<Target['kind'], 'Pool' | 'Node'>; name: string },
  namespace: string,
  settings: Settings,
): Promise<Subject> {
  const where = { namespace, name };
  switch (kind) {
    case 'Pod': {
      const pod = await read(kube, pods, where);
      // One that is gone may have been a workload of its own, whose pool is still there.
      const workload = pod ? workloadOf(pod) : { kind, ...where };
      return {
        title: `Pod ${qualifiedName(where)}`,
        verdict: pod && judgePod(pod, settings, await readAround(kube, pod, settings)),
        owner: workload && workloadAt(workload),
      };
    }
    case 'NodeClaim': {
      const claim = await read(kube, nodeClaims, { name });
      return {
        title: `NodeClaim ${name}`,
        verdict: claim && judgeClaim(claim, settings),
        owner: claimAt(name),
        node: claim && wellFormed(claim).status?.nodeName,
      };
    }
    case 'ProvisioningRequest': {
      const request = await read(kube, provisioningRequests, where);
      const title = `${kind} ${qualifiedName(where)}`;
      if (request && !isServed(request)) return { title, verdict: judgeOthersRequest(request) };
      // `status` names the owner after Kueue's Workload, and that name will do too.
      const owner = request ? ownerOfRequest(request) : { kind, ...where };
      const attempt = (await directReader(kube, settings).object(owner)) as Attempt | undefined;
      return { title, verdict: attempt && judgeRequest(attempt, settings), owner: workloadAt(owner) };
    }
    default:
      return readOwner(kube, { kind, ...where }, settings);
  }
}

async function readOwner(kube: Kube, owner: WorkloadOwner, settings: Settings): Promise<Subject> {
  const [adapter, title] = [adapterFor(owner), describeOwner(owner)];
  try {
    const object = await read<KubeObject>(kube, adapter.resource, owner);
    return {
      title,
      verdict: object && judgeWorkload(adapter, object, settings),
      owner: workloadAt((object && parentOf(adapter, object)) ?? owner),
    };
  } catch (error) {
    // The chart grants no rights on a kind that is off.
    const verdict = judgeKind(owner.kind, settings);
    if (!verdict) throw error;
    return { title, verdict, owner: workloadAt(owner) };
  }
}

async function readAround(kube: Kube, pod: Pod, settings: Settings): Promise<PodContext> {
  const owner = workloadOf(pod);
  if (!owner || judgeKind(owner.kind, settings)) return {};
  const cluster = directReader(kube, settings);
  try {
    const [object, workload] = await Promise.all([
      cluster.object(owner),
      readWorkload(cluster, owner, settings),
    ]);
    return { object, workload };
  } catch (error) {
    if (isKindNotServed(error)) return {};
    throw error;
  }
}

async function read<T>(kube: Kube, resource: Resource<T>, name: ObjectName): Promise<T | undefined> {
  try {
    return await kube.get(resource, name);
  } catch (cause) {
    const why = isKindNotServed(cause) ? 'its CRD is not installed' : messageOf(cause);
    throw new Error(`Cannot read the ${resource.kind} from Kubernetes: ${why}`, { cause });
  }
}
