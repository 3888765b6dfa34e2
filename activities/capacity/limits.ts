// The key `limits` of the operator's ConfigMap. The last value that could be read is kept beside the fence,
// so that a bad edit changes nothing, also for a replica or a `capacity` that starts after it.
import { formatLimits, overlay, scopeOf } from '../../domain/capacity/live-limits.ts';
import type { LimitsEdit } from '../../domain/controls/edits.ts';
import type { KubeEvent } from '../../domain/event.ts';
import { quote } from '../../domain/planning/refusal.ts';
import { chipLimits } from '../../domain/settings/formats.ts';
import type { ChipLimit } from '../../domain/settings/settings.ts';
import type { Context } from '../context.ts';
import {
  CONTROLS,
  editControls,
  LEDGER,
  read,
  tellOperator,
  write,
  type Access,
  type ConfigMap,
} from './config-maps.ts';

export interface LiveLimits {
  limits: ChipLimit[];
  /** Why the ConfigMap's value is ignored. */
  problem?: string;
}

/** One a line will do too, with comments. */
const parse = (text = ''): ChipLimit[] | undefined =>
  chipLimits.read(text.replace(/#.*/g, '').replace(/[\r\n]/g, ','));

export async function limitsIn(
  access: Pick<Access, 'kube' | 'settings'>,
  controls: ConfigMap | undefined,
): Promise<LiveLimits> {
  const text = controls?.data?.limits;
  const limits = parse(text);
  if (limits) return { limits };
  return {
    limits: parse((await read(access, LEDGER))?.data?.limits) ?? [],
    problem: `"limits" in ConfigMap ${CONTROLS} is ${quote(text ?? '')}, and is ignored. It must be ${chipLimits.valid}.`,
  };
}

/** Also keeps a good value, and leaves an Event for a change or a bad edit. */
export async function acceptLimits(context: Context, controls: ConfigMap | undefined): Promise<LiveLimits> {
  const live = await limitsIn(context, controls);
  const tell = (event: Omit<KubeEvent, 'on'>): Promise<void> => tellOperator(context, controls, event);
  if (live.problem) await tell({ type: 'Warning', reason: 'LimitsIgnored', message: live.problem });

  const ledger = await read(context, LEDGER);
  const [before, limits] = [ledger?.data?.limits ?? '', formatLimits(live.limits)];
  if (limits === before) return live;
  if (!(await write(context, LEDGER, ledger, { limits }))) return acceptLimits(context, controls);
  const message = `The ConfigMap's limits are now ${limits || 'none'}, and were ${before || 'none'}.`;
  await tell({ type: 'Normal', reason: 'LimitsChanged', message });
  return live;
}

/** Starts from the limits in force, and so mends a bad edit. */
export async function editLimits(context: Context, { set = [], unset = [] }: LimitsEdit): Promise<void> {
  const added = chipLimits.read(set.join());
  if (!added) {
    context.log.warn({ set }, `Ignoring setLimits, whose limits must be ${chipLimits.valid}`);
    return;
  }
  const controls = await read(context, CONTROLS);
  const kept = (await limitsIn(context, controls)).limits.filter((limit) => !unset.includes(scopeOf(limit)));
  await editControls(context, controls, { limits: formatLimits(overlay(kept, added)) });
}
