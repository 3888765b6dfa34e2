// The workloads that a worker would see once some manifests were applied and their controllers had acted.
import { z } from 'zod';
import { controllerOf, type KubeObject, type Pod, qualifiedName } from '../../kubernetes.ts';
import { describeOwner, type WorkloadKind } from '../../owner.ts';
import type { Settings } from '../../settings/settings.ts';
import { adapterFor, ADAPTERS, workloadOf } from '../../workloads/index.ts';
import { isServed, ownerOfRequest, type ProvisioningRequest } from '../../workloads/request-object.ts';
import { attemptOf, requestAdapter, type Attempt } from '../../workloads/request.ts';
import { whyOff } from '../../workloads/scope.ts';
import type { GroupTemplate, WorkloadAdapter } from '../../workloads/workload.ts';
import { GPU_RESOURCE, TPU_RESOURCE } from '../keys.ts';
import { pastLimit } from '../limits.ts';
import { quote } from '../refusal.ts';
import { fieldOf } from '../shape-errors.ts';
import { type Manifest, ManifestError } from './documents.ts';
import type { Remark } from './forecast.ts';
import { type Input, inputOf } from './input.ts';
import { CRON_JOB, type Maker, RAY_CRON_JOB, RAY_JOB, RAY_SERVICE } from './makers.ts';
import { contentsOf } from './other-kinds.ts';
import { PATHWAYS_JOB } from './pathways-job.ts';
import { podGrouper, type Replicas, replicasOf } from './pods.ts';
import { asStored, checked, describeManifest, meansKind, podTemplate, storedMetadata } from './schema.ts';
import { RUNTIMES, TRAIN_JOB } from './train-job.ts';

export interface InputWorkload {
  /** The object that the user wrote, which may be what makes `object`. */
  subject: string;
  adapter: WorkloadAdapter;
  object: KubeObject;
  templates: GroupTemplate[];
  assumption?: string;
}

interface Reading {
  settings: Settings;
  input: Input;
  groupsOf: (pods: Replicas) => GroupTemplate[];
}

/** A workload, or why an object is none. */
type Found = InputWorkload | Remark;

const MAKERS: Maker[] = [CRON_JOB, RAY_CRON_JOB, RAY_JOB, RAY_SERVICE, PATHWAYS_JOB, TRAIN_JOB, ...RUNTIMES];

/** Their pod templates lead to no new Node. */
const NEED_NO_POOL = new Map([
  ['DaemonSet', 'its pods run on Nodes that are already there'],
  ['PodTemplate', 'it runs no pods, and gets pools only through a ProvisioningRequest'],
  ['Workload', 'it describes the pods of another object; plan that one'],
  ['ServingRuntime', 'it runs pods only for the services that name it'],
  ['ClusterServingRuntime', 'it runs pods only for the services that name it'],
]);
/** These are known to make `replicas` pods of their template. */
const REPLICATORS = ['ReplicaSet', 'ReplicationController'];

export function workloadsIn(
  manifests: Manifest[],
  settings: Settings,
): { workloads: InputWorkload[]; ignored: Remark[] } {
  const input = inputOf(manifests);
  const reading = { settings, input, groupsOf: podGrouper(settings) };
  const found = manifests.flatMap((manifest) => {
    const why = input.whySuperseded(manifest);
    return why ? ignored(manifest, why) : read(manifest, reading);
  });
  return {
    workloads: found.filter((each) => 'adapter' in each),
    ignored: found.filter((each) => 'message' in each),
  };
}

const ignored = (manifest: Manifest, message: string): Found[] => [
  { subject: describeManifest(manifest), message },
];

const subjectOf = (manifest: Manifest): string =>
  `${manifest.kind} ${qualifiedName(storedMetadata(manifest))}`;

/** An object of a kind that is off is not checked, since a worker would never read it. */
function ifOn(manifest: Manifest, kind: WorkloadKind, settings: Settings, then: () => Found[]): Found[] {
  const off = whyOff(kind, settings);
  if (!off) return then();
  return ignored(manifest, kind === manifest.kind ? off : `it is served as ${kind}, and ${off}`);
}

function read(manifest: Manifest, reading: Reading): Found[] {
  const { settings } = reading;
  const adapter = ADAPTERS.find((each) => meansKind(manifest, each));
  if (adapter)
    return ifOn(manifest, adapter.resource.kind, settings, () => readServed(manifest, adapter, reading));
  if (meansKind(manifest, requestAdapter)) return readRequest(manifest, reading);
  const maker = MAKERS.find((each) => meansKind(manifest, each));
  if (maker) return ifOn(manifest, maker.makes, settings, () => readMaker(manifest, maker, reading));
  const why = NEED_NO_POOL.get(manifest.kind);
  return why ? ignored(manifest, why) : readOther(manifest, reading);
}

function readServed(manifest: Manifest, adapter: WorkloadAdapter, { settings, groupsOf }: Reading): Found[] {
  const object = asStored(manifest, adapter);
  const pod = adapter.resource.kind === 'Pod' ? (object as Pod) : undefined;
  if (adapter.isOwner?.(object) === false) {
    const [owner, controller] = [pod && workloadOf(pod), controllerOf(object)];
    const whose = owner ? describeOwner(owner) : [controller?.kind, controller?.name].join(' ');
    return ignored(manifest, `it is part of ${whose}; plan that one`);
  }
  const templates = pod ? groupsOf({ pod }) : adapter.templatesOf(object, settings);
  return [{ subject: subjectOf(manifest), adapter, object, templates }];
}

function readRequest(manifest: Manifest, { settings, input }: Reading): Found[] {
  const request = asStored(manifest, requestAdapter) as ProvisioningRequest;
  if (!isServed(request)) return ignored(manifest, `its class is ${request.spec.provisioningClassName}`);
  const names = request.spec.podSets.map(({ podTemplateRef: { name = '' } }) => name);
  const templates = names.map((name) => {
    const found = input.find('PodTemplate', name, request.metadata.namespace);
    return found && checked(found, z.object({ template: podTemplate }), found).template;
  });
  const missing = names.find((_, set) => !templates[set]);
  if (missing !== undefined) return ignored(manifest, `PodTemplate ${quote(missing)} is not in the input`);
  const object = attemptOf(ownerOfRequest(request).name, [request], { templates }) as Attempt;
  const adapter = adapterFor(requestAdapter.resource);
  return [
    { subject: subjectOf(manifest), adapter, object, templates: adapter.templatesOf(object, settings) },
  ];
}

function readMaker(manifest: Manifest, maker: Maker, { settings, input }: Reading): Found[] {
  const made = maker.make(asStored(manifest, maker), input);
  if ('whyNone' in made) return ignored(manifest, made.whyNone);
  const adapter = adapterFor({ kind: maker.makes });
  return [
    { subject: subjectOf(manifest), adapter, ...made, templates: adapter.templatesOf(made.object, settings) },
  ];
}

function readOther(manifest: Manifest, reading: Reading): Found[] {
  const { settings, groupsOf } = reading;
  const { templates, workloads, strayRequest } = contentsOf(
    manifest,
    [TPU_RESOURCE, GPU_RESOURCE, ...settings.defaults.resourceTypes],
    (inner) => [...ADAPTERS, ...MAKERS].some((kind) => meansKind(inner, kind)),
  );
  if (templates.length + workloads.length === 0) {
    return ignored(
      manifest,
      strayRequest
        ? `it has no pod template around ${fieldOf(strayRequest)}; plan the workload that its controller makes`
        : 'it has no pod template that requests an accelerator',
    );
  }

  const tooMany = pastLimit('templates', templates.length + workloads.length, 'it has', 'pod templates');
  if (tooMany) throw new ManifestError(`${describeManifest(manifest)}: ${tooMany.message}`);

  const { name, namespace } = manifest.metadata ?? {};
  const wrapped = workloads.flatMap((inner) =>
    read({ ...inner, metadata: { name, namespace, ...inner.metadata } }, reading),
  );
  const asPods = (): Found[] =>
    templates.map((template) => {
      const pods = replicasOf(manifest, template);
      const guess = `we do not know this kind, and assume that it makes ${pods.replicas ?? 1} pod(s) of ${fieldOf(template.spec.path)}`;
      return {
        subject: [subjectOf(manifest), template.role].filter(Boolean).join(', '),
        adapter: adapterFor({ kind: 'Pod' }),
        object: pods.pod,
        templates: groupsOf(pods),
        assumption: REPLICATORS.includes(manifest.kind) ? undefined : guess,
      };
    });
  return [...wrapped, ...(templates.length > 0 ? ifOn(manifest, 'Pod', settings, asPods) : [])];
}
