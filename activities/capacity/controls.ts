// Reads and edits the operator's ConfigMap on behalf of `capacity`.
import type { Edit } from '../../domain/controls/edits.ts';
import { hasKeepLabel } from '../../domain/controls/keep.ts';
import { describePause, type Pause } from '../../domain/controls/pause.ts';
import { controlsIn, keepPatch, pausePatch, resumePatch } from '../../domain/controls/stored.ts';
import { KEEP } from '../../domain/labels.ts';
import { nameSome } from '../../domain/list.ts';
import { nodes } from '../../kubernetes/resources.ts';
import type { Context } from '../context.ts';
import { inParallel } from '../parallel.ts';
import { CONTROLS, editControls, read, tellOperator } from './config-maps.ts';
import { acceptLimits, editLimits, type LiveLimits } from './limits.ts';

export type ReadControls = LiveLimits & { pauses: Pause[]; kept: string[] };

export async function readControls(context: Context): Promise<ReadControls> {
  const stored = await read(context, CONTROLS);
  const { pauses, kept, unreadable } = controlsIn(stored?.data);
  if (unreadable.length > 0) {
    const message = `Cannot read ${nameSome(unreadable)}. An unreadable "paused" or "keep.POOL" counts as true, and a pause with no readable scope is ignored.`;
    await tellOperator(context, stored, { type: 'Warning', reason: 'ControlUnreadable', message });
  }
  return { pauses, kept: [...kept.keys()], ...(await acceptLimits(context, stored)) };
}

export async function saveEdit(context: Context, edit: Edit): Promise<void> {
  if (edit.kind === 'limits') return editLimits(context, edit.limits);
  if (edit.kind === 'keep' && !edit.keep) await removeKeepLabels(context, edit.pool);

  const before = await read(context, CONTROLS);
  const [data, now] = [before?.data ?? {}, Date.now()];
  if (edit.kind === 'keep') return editControls(context, before, keepPatch(edit.pool, edit.keep));
  if (edit.kind === 'resume') return editControls(context, before, resumePatch(data, edit.scope, now));
  await editControls(context, before, pausePatch(data, edit.pause, now));
  context.log.info({ pause: edit.pause }, `From now, ${describePause(edit.pause)}`);
}

async function removeKeepLabels({ kube, direct }: Context, pool: string): Promise<void> {
  await inParallel((await direct.nodesOfPool(pool)).filter(hasKeepLabel), ({ metadata }) =>
    kube.patch(nodes, metadata, { metadata: { labels: { [KEEP]: null } } }),
  );
}
