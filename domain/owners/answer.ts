// What we write on a ProvisioningRequest of our class, given how its pools stand.
import { alreadySays, failed, met, type ConditionUpdate } from '../claims/conditions.ts';
import { formatDuration } from '../duration.ts';
import type { Labels, ObjectRef } from '../kubernetes.ts';
import { nameSome } from '../list.ts';
import type { Refusal } from '../plan.ts';
import { quote } from '../planning/refusal.ts';
import type { RequestTerms } from '../workloads/workload.ts';
import { observed } from './link.ts';
import { match } from './matching.ts';
import type { LiveObservation } from './observation.ts';
import type { TrackedPool, WorkloadRecord } from './record.ts';
import { whyWaiting } from './status.ts';

export interface Answer {
  to: ObjectRef;
  conditions: ConditionUpdate[];
  /** Kueue reads these once, as the request turns Provisioned, and can add them to the pods' selectors. */
  details?: Labels;
}

export interface Answering {
  /** Absent when the request says so already. */
  answer?: Answer;
  sentence: string;
  lookAt: number[];
}

type Outcome = Pick<Answer, 'details'> & { verdict: ConditionUpdate; lookAt?: number };

/** A request is all or nothing, so one group that can have no pool refuses the rest before any is bought. */
export function refusalOfRequest({ workload, groups }: LiveObservation): Refusal | undefined {
  if (!workload.request) return undefined;
  return workload.refusal ?? groups.flatMap(({ plan }) => (plan.ok ? [] : plan.refusal))[0];
}

/** `obstacle` is why some group gets no pool for now. */
export function answering(
  record: WorkloadRecord,
  seen: LiveObservation,
  obstacle?: string,
): Answering | undefined {
  const { request, ref } = seen.workload;
  if (!request) return undefined;
  const { verdict, details, lookAt } =
    request.provisionedAt === undefined
      ? provisioning(record, request, seen, obstacle)
      : booking(record, request.provisionedAt, seen);
  const unknown = nameSome(request.unknownParameters.map(quote));
  const accepted = {
    ...met('Accepted'),
    message: unknown && `These parameters mean nothing to this class: ${unknown}.`,
  };
  const conditions = [accepted, verdict];
  if (verdict.type === 'Failed') conditions.push(failed('Provisioned', verdict.reason, verdict.message));
  const isNews =
    request.provisionedAt === undefined
      ? !alreadySays(request.object, conditions)
      : verdict.type !== 'Provisioned';
  return {
    answer: isNews ? { to: ref, conditions, details } : undefined,
    sentence: verdict.message,
    lookAt: lookAt === undefined ? [] : [lookAt],
  };
}

const holds = (type: string, reason: string, message: string): ConditionUpdate => ({
  ...met(type),
  reason,
  message,
});

function provisioning(
  record: WorkloadRecord,
  { deadline, label }: RequestTerms,
  seen: LiveObservation,
  obstacle?: string,
): Outcome {
  const { groups, views, workload, now } = seen;
  const never = refusalOfRequest(seen) ?? record.pools.flatMap((pool) => refusalOfPool(pool) ?? [])[0];
  if (never) return { verdict: holds('Failed', never.reason, `It can never be met: ${never.message}`) };

  const matched = new Set(match(record.pools, seen).map(({ pool }) => pool));
  const ready = record.pools.filter((pool) => {
    const [status, view] = [observed(pool), views.get(pool.name)];
    const isServing =
      matched.has(pool.name) && pool.spec?.intent === 'Provision' && status?.phase === 'Ready';
    return (
      isServing && view && !view.occupant && view.schedulable >= Math.max(view.nodes, status.nodeCount ?? 1)
    );
  });
  const progress = `${ready.length} of ${groups.length} pools are Ready.`;
  if (ready.length === groups.length) {
    const [zone, ...others] = new Set(ready.map(({ name }) => views.get(name)?.zone));
    const details = { NodeLabel: label, ...(zone && others.length === 0 && { SelectedZone: zone }) };
    return groups.length > 0
      ? { verdict: holds('Provisioned', 'Provisioned', progress), details }
      : {
          verdict: holds('Provisioned', 'NothingToProvision', 'None of its pod sets asks for accelerators.'),
        };
  }

  const message = [progress, obstacle ? `No pool: ${obstacle}` : whyWaiting(record)]
    .filter(Boolean)
    .join(' ');
  if (deadline === undefined || now < deadline)
    return { verdict: failed('Provisioned', 'NotProvisioned', message), lookAt: deadline };
  const waited = `It has waited for ${formatDuration(deadline - workload.createdAt)}, its ValidUntilSeconds.`;
  return { verdict: holds('Failed', 'DeadlineExceeded', `${waited} ${message}`) };
}

/** A pool that is being given back may do better in another zone. */
function refusalOfPool(pool: TrackedPool): Refusal | undefined {
  const status = pool.spec?.intent === 'Provision' ? observed(pool) : undefined;
  if (status?.neverFits) return { reason: 'OverChipLimit', message: status.detail };
  return status?.phase === 'Refused' ? { reason: 'Refused', message: status.detail } : undefined;
}

/** Each pool leaves the request as a workload's pods land on it. Those that are left wait only so long. */
function booking(
  { pools }: WorkloadRecord,
  since: number,
  { workload, settings, now }: LiveObservation,
): Outcome {
  const until = since + settings.pools.unusedTimeout;
  const ended = (reason: string, message: string): Outcome => ({
    verdict: holds('BookingExpired', reason, message),
  });
  if (pools.length === 0 && workload.declared.length > 0)
    return ended('NoPoolsLeft', 'Its pools have passed to the workload that runs on them, or have gone.');
  if (now >= until)
    return ended('BookingExpired', 'POOL_UNUSED_TIMEOUT is over, and pools that no pod uses go.');
  const waiting = `It is provisioned, and ${pools.length} of its pools are kept for its pods.`;
  return { verdict: holds('Provisioned', 'Provisioned', waiting), lookAt: until };
}
