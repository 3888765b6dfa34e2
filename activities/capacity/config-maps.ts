// What `capacity` keeps in Kubernetes, where it outlives Temporal's database.
import type { DataPatch } from '../../domain/controls/stored.ts';
import type { KubeEvent } from '../../domain/event.ts';
import type { KubeObject, Labels, ObjectRef } from '../../domain/kubernetes.ts';
import { resource } from '../../kubernetes/resources.ts';
import { isKubeError } from '../../kubernetes/transport.ts';
import type { Context } from '../context.ts';

export interface ConfigMap extends KubeObject {
  data?: Labels;
}

export const configMaps = resource<ConfigMap>('v1', 'ConfigMap', 'configmaps');

/** What operators set. */
export const CONTROLS = 'poolwright';
/** What workers write. */
export const LEDGER = 'poolwright-ledger';

export type Access = Pick<Context, 'kube' | 'settings' | 'log'>;

export const read = (
  { kube, settings: { namespace } }: Pick<Access, 'kube' | 'settings'>,
  name: string,
): Promise<ConfigMap | undefined> => kube.get(configMaps, { namespace, name });

/** False when somebody else has written since `before` was read. */
export async function write(
  { kube, settings: { namespace } }: Access,
  name: string,
  before: ConfigMap | undefined,
  data: DataPatch,
): Promise<boolean> {
  try {
    if (!before) {
      const set = Object.fromEntries(Object.entries(data).filter(([, value]) => value !== null));
      return Boolean(await kube.create(configMaps, { metadata: { namespace, name }, data: set }));
    }
    const { resourceVersion } = before.metadata;
    return Boolean(await kube.patch(configMaps, before.metadata, { metadata: { resourceVersion }, data }));
  } catch (error) {
    if (isKubeError(error, 409)) return false;
    throw error;
  }
}

/** Fails when somebody else has written since `before` was read, for its caller to start again. */
export async function editControls(
  access: Access,
  before: ConfigMap | undefined,
  data: DataPatch,
): Promise<void> {
  if (Object.keys(data).length > 0 && !(await write(access, CONTROLS, before, data)))
    throw new Error(`ConfigMap ${CONTROLS} changed while it was being edited`);
}

/** Leaves an Event on the operator's ConfigMap, and a line in the log. */
export function tellOperator(
  { settings: { namespace }, log, tell }: Context,
  controls: ConfigMap | undefined,
  event: Omit<KubeEvent, 'on'>,
): Promise<void> {
  const on: ObjectRef = { apiVersion: 'v1', kind: 'ConfigMap', namespace, name: CONTROLS };
  log[event.type === 'Warning' ? 'warn' : 'info']({ reason: event.reason }, event.message);
  return tell({ on: [{ ...on, uid: controls?.metadata.uid }], ...event }, { recurring: true });
}

/** A time that workers share, and a way to replace it that fails if another worker has. */
interface Mark {
  current: number;
  replace: (next: number) => Promise<boolean>;
}

async function readMark(access: Access, key: string): Promise<Mark> {
  const before = await read(access, LEDGER);
  return {
    current: Number(before?.data?.[key]) || 0,
    replace: (next) => write(access, LEDGER, before, { [key]: String(next) }),
  };
}

/** The time of the latest grant under a limit. */
export const readFence = (access: Access): Promise<Mark> => readMark(access, 'fence');

/** How far the counter of chip-seconds has counted. */
export const readCountedUntil = (access: Access): Promise<Mark> => readMark(access, 'countedUntil');
