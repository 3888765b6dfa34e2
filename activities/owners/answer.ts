import { isTrue } from '../../domain/kubernetes.ts';
import type { Answer } from '../../domain/owners/answer.ts';
import { alreadySays, withUpdates } from '../../domain/claims/conditions.ts';
import { hasEnded, type ProvisioningRequest } from '../../domain/workloads/request-object.ts';
import type { Kube } from '../../kubernetes/client.ts';
import { provisioningRequests } from '../../kubernetes/resources.ts';

/** Kueue acts on an outcome at once, so one that was decided from an older read never replaces it. */
export async function answerRequest(kube: Kube, { to, conditions, details }: Answer): Promise<void> {
  const request = await kube.get(provisioningRequests, to);
  if (!request || request.metadata.uid !== to.uid) return;
  const endsBooking = conditions.some(({ type }) => type === 'BookingExpired');
  const isLate = (current: ProvisioningRequest): boolean =>
    hasEnded(current) || isTrue(current, 'Provisioned') !== endsBooking || alreadySays(current, conditions);
  await kube.edit(
    provisioningRequests,
    request,
    (current) =>
      isLate(current)
        ? undefined
        : {
            status: {
              conditions: withUpdates(current, conditions, Date.now()),
              provisioningClassDetails: details,
            },
          },
    'status',
  );
}
