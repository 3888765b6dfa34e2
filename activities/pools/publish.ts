import type { Effect } from '../../domain/pools/step.ts';
import { namespaceIn, totalOf } from '../../domain/usage/span.ts';
import { ownerAt } from '../../workflows/ids.ts';
import type { Context } from '../context.ts';

/** Tells everybody who cares about a pool: `capacity`, its owner's workflow, the user, the log, the metrics. */
export async function publish(context: Context, pool: string, effects: Effect[]): Promise<void> {
  const { capacity, messenger, meter, log, settings, tell } = context;
  // First, so that the owner decides in the light of any new cool-down.
  const news = effects.flatMap((effect) => (effect.kind === 'news' ? effect.news : []));
  if (news.length > 0) await capacity.tell(...news);

  await Promise.all(
    effects.map(async (effect) => {
      switch (effect.kind) {
        case 'report': {
          const address = ownerAt(effect.to);
          log.debug({ pool, phase: effect.report.phase }, effect.report.detail);
          return address && messenger.report(address, effect.report);
        }
        case 'event': {
          const { type, reason, message } = effect.event;
          log[type === 'Warning' ? 'warn' : 'info']({ pool, reason, ...effect.about }, message);
          return tell(effect.event, { recurring: !effect.repeat });
        }
        case 'created':
          meter.poolCreated(effect.accelerator, effect.wantedSince);
          return;
        case 'ended': {
          const { use, from, to, chipHours: byState } = effect;
          const { user: owner, accelerator, capacity, chips } = use;
          const chipHours = totalOf(byState);
          const period = { from: new Date(from).toISOString(), to: new Date(to).toISOString() };
          const record = {
            pool,
            owner,
            namespace: namespaceIn(owner),
            accelerator,
            capacity,
            chips,
            ...period,
          };
          log.info({ ...record, reason: 'NodePoolEnded', chipHours, ...byState }, `Pool ${pool} has ended`);
          return;
        }
        case 'deleted': {
          meter.poolDeleted(effect.deletion.reason, effect.deletion.since);
          if (!effect.collected) return;
          meter.leakCollected();
          const on = [
            {
              apiVersion: 'poolwright.dev/v1alpha1',
              kind: 'NodePool',
              namespace: settings.namespace,
              name: pool,
            },
          ];
          const message = `The collector had pool ${pool} deleted, because ${effect.deletion.because}.`;
          return tell({ on, type: 'Normal', reason: 'LeakedNodePoolDeleted', message }, { recurring: true });
        }
        default:
          return;
      }
    }),
  );
}
