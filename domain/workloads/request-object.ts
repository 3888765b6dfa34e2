// A ProvisioningRequest as it is on the wire: whose it is, how far it has come, and what its parameters ask for.
import {
  controllerOf,
  isDeleting,
  isTrue,
  labelIn,
  type Condition,
  type KubeObject,
  type Labels,
  type Pod,
} from '../kubernetes.ts';
import type { WorkloadOwner } from '../owner.ts';
import type { Refusal } from '../plan.ts';
import * as keys from '../planning/keys.ts';
import { quote } from '../planning/refusal.ts';
import { KUEUE_GROUP } from './kueue.ts';
import { trimMetadata } from './trim.ts';

export const RESOURCE = {
  apiVersion: 'autoscaling.x-k8s.io/v1',
  kind: 'ProvisioningRequest',
  plural: 'provisioningrequests',
} as const;

export interface ProvisioningRequest extends KubeObject {
  spec: {
    provisioningClassName: string;
    podSets: { count: number; podTemplateRef: { name?: string } }[];
    parameters?: Labels;
  };
  status?: { conditions?: Condition[] };
}

export const isOurs = ({ spec }: ProvisioningRequest): boolean =>
  spec.provisioningClassName === keys.OUR_REQUEST_CLASS;

/** GKE answers its own class, and needs a pool to put the Nodes in. */
export const isServed = (request: ProvisioningRequest): boolean =>
  isOurs(request) || request.spec.provisioningClassName === keys.GKE_REQUEST_CLASS;

export const hasEnded = (request: ProvisioningRequest): boolean =>
  isDeleting(request) ||
  ['Failed', 'BookingExpired', 'CapacityRevoked'].some((type) => isTrue(request, type));

/** Once GKE has accepted a request, it has found a pool for it. */
export const wantsPools = (request: ProvisioningRequest): boolean =>
  !hasEnded(request) && !isTrue(request, isOurs(request) ? 'Provisioned' : 'Accepted');

/** Kueue makes a request for each attempt. They go by the name of their Workload, so each is the last one's namesake. */
export function ownerOfRequest(request: ProvisioningRequest): WorkloadOwner {
  const { namespace = 'default', name } = request.metadata;
  const controller = controllerOf(request);
  const isKueues = controller?.kind === 'Workload' && controller.apiVersion.startsWith(`${KUEUE_GROUP}/`);
  return { kind: RESOURCE.kind, namespace, name: isKueues ? controller.name : name };
}

export const trimRequest = ({ metadata, spec, status }: ProvisioningRequest): ProvisioningRequest => ({
  metadata: trimMetadata(metadata),
  spec,
  status: { conditions: status?.conditions },
});

/** The name of the request that the pod says it is for. */
export const requestConsumedBy = ({ metadata: { annotations } }: Pod): string | undefined =>
  keys.CONSUMES_REQUEST.map((key) => annotations?.[key]).find(Boolean);

/** As the cluster autoscaler's own classes and GKE's name them. */
const DEADLINE = 'ValidUntilSeconds';
const MAX_RUN = 'maxRunDurationSeconds';
/** Each stands for an annotation, and is checked as that is. */
const WISHES = { zones: keys.ZONES, capacity: keys.CAPACITY, class: keys.CLASS };

export interface Parameters {
  /** From the request's creation. */
  patience?: number;
  maxRunSeconds?: string;
  annotations: Labels;
  /** Kueue passes a job's parameters to every check, so these may be another class's. */
  unknown: string[];
  refusal?: Refusal;
}

export function parametersOf(request: ProvisioningRequest): Parameters {
  const { parameters = {} } = request.spec;
  const deadline = labelIn(parameters, DEADLINE)?.trim();
  const isValid = deadline === undefined || /^[1-9]\d{0,8}$/.test(deadline);
  const message = `the parameter ${DEADLINE} is ${quote(deadline ?? '')}; it takes a whole number of seconds above zero`;
  const wished = Object.entries(WISHES).flatMap(([name, key]): [string, string][] =>
    parameters[name] ? [[key, parameters[name]]] : [],
  );
  return {
    patience: deadline && isValid ? Number(deadline) * 1000 : undefined,
    maxRunSeconds: isOurs(request) ? undefined : parameters[MAX_RUN],
    annotations: Object.fromEntries(wished),
    unknown: Object.keys(parameters).filter((name) => name !== DEADLINE && !Object.hasOwn(WISHES, name)),
    refusal: isValid ? undefined : { reason: 'InvalidParameter', message },
  };
}
