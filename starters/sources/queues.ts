import type { Queues } from '../../activities/cluster/cache.ts';
import type { Context } from '../../activities/context.ts';
import { isTrue } from '../../domain/kubernetes.ts';
import { REQUEST_KIND, type WorkloadOwner } from '../../domain/owner.ts';
import { identify } from '../../domain/workloads/group.ts';
import { isOver, JOB_UID, requeueOf } from '../../domain/workloads/kueue.ts';
import { hasEnded, ownerOfRequest, wantsPools } from '../../domain/workloads/request-object.ts';
import { workloadAt } from '../../workflows/ids.ts';
import { source, type Source } from '../source.ts';

/** The messages that we write on a request as it waits are no news to us. */
export const requestSource = ({ requests }: Queues): Source =>
  source(requests, {
    digest: (request) => ({
      owner: ownerOfRequest(request),
      ended: hasEnded(request),
      wantsPools: wantsPools(request),
      provisioned: isTrue(request, 'Provisioned'),
    }),
    wake: (now, before) =>
      [before, now?.ended ? undefined : now].flatMap((each) => (each ? workloadAt(each.owner) : [])),
  });

/** A job that is already suspended does not change when it is deactivated, or when its backoff is set. */
export function kueueSource({ cache }: Context, { kueueWorkloads }: Queues): Source {
  const suspendedAs = (uid: string): WorkloadOwner[] =>
    cache.kinds.flatMap(({ adapter, objects }) =>
      [...objects.find('uid', uid), ...objects.find('controller', uid)]
        .filter((object) => adapter.lifecycleOf(object).state === 'suspended')
        .map((object) => identify(adapter.resource, object)),
    );

  return source(kueueWorkloads, {
    digest(workload) {
      const { namespace = 'default', name, labels } = workload.metadata;
      const requests: WorkloadOwner[] = workload.status?.admissionChecks?.length
        ? [{ kind: REQUEST_KIND, namespace, name }]
        : [];
      return { job: labels?.[JOB_UID] ?? '', requests, requeue: requeueOf(workload), over: isOver(workload) };
    },
    wake: (_now, before) => (before ? [...suspendedAs(before.job), ...before.requests].map(workloadAt) : []),
  });
}
