// What `capacity` keeps in Kubernetes, where it outlives Temporal's database.
import type { KubeObject, Labels } from '../../domain/kubernetes.ts';
import { boolean } from '../../domain/settings/formats.ts';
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
  data: Labels,
): Promise<boolean> {
  try {
    if (!before) return Boolean(await kube.create(configMaps, { metadata: { namespace, name }, data }));
    const { resourceVersion } = before.metadata;
    return Boolean(await kube.patch(configMaps, before.metadata, { metadata: { resourceVersion }, data }));
  } catch (error) {
    if (isKubeError(error, 409)) return false;
    throw error;
  }
}

/** Whoever writes a value that we cannot read most likely meant to pause. */
export function pauseIn(access: Access, controls: ConfigMap | undefined): boolean {
  const text = controls?.data?.paused?.trim() || 'false';
  const paused = boolean.read(text);
  if (paused === undefined)
    access.log.warn(`Pausing, since "paused" in ConfigMap ${CONTROLS} is neither true nor false`);
  return paused ?? true;
}

export async function savePause(access: Access, paused: boolean): Promise<void> {
  if (!(await write(access, CONTROLS, await read(access, CONTROLS), { paused: String(paused) })))
    throw new Error(`ConfigMap ${CONTROLS} changed while the pause was being saved`);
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
