import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '../activities/context.ts';
import { runningNames } from '../activities/running.ts';
import { messageOf } from '../domain/errors.ts';
import { ownerKey, type WorkloadOwner } from '../domain/owner.ts';
import { identify } from '../domain/workloads/group.ts';
import { WORKLOAD_WORKFLOWS, workloadAt, workloadNamed, type Address } from '../workflows/ids.ts';
import { adopt, changed } from '../workflows/messages.ts';
import { Dispatcher } from './dispatcher.ts';
import { sourcesFor } from './sources/index.ts';
import { addTolerations } from './tolerations.ts';

export interface Watches {
  /** Every kind that the cluster serves is being followed. */
  ready: () => boolean;
  stopped: Promise<unknown>;
}

/** Fills the cache, and wakes the workflows that each change concerns. */
export function startWatches(context: Context, stop: AbortSignal): Watches {
  const { cache, messenger, log } = context;
  // Every watch listens.
  setMaxListeners(0, stop);
  const ready = (): boolean => cache.stores.every(({ watch }) => watch.state !== 'connecting');

  const signal = (to: Address): Promise<unknown> =>
    to.type === 'nodePool'
      ? messenger.signal(to, adopt, { seen: cache.versions() })
      : messenger.signal(to, changed, cache.versions());

  function dispatcher(deliver = signal): Dispatcher {
    return new Dispatcher(
      deliver,
      (error) => log.warn({ error: messageOf(error) }, 'Could not reach a workflow; trying again'),
      stop,
    );
  }

  // One dispatcher each, so that a spot notice never queues behind a burst of pods.
  for (const { subscribe, deliver } of sourcesFor(context)) {
    const own = dispatcher(deliver);
    subscribe((to) => own.wake(to));
  }

  if (cache.pods && context.settings.tenants.isolation !== 'none') addTolerations(context, cache.pods, stop);

  const catchingUp = dispatcher();
  async function catchUp(): Promise<void> {
    while (!stop.aborted) {
      try {
        if (ready()) {
          for (const owner of await workloadsWithPools(context)) catchingUp.wake(workloadAt(owner));
          return;
        }
      } catch (error) {
        log.warn({ error: messageOf(error) }, 'Could not list the workflows; trying again');
      }
      await sleep(500, undefined, { ref: false });
    }
  }
  void catchUp();

  return {
    ready,
    stopped: Promise.all(cache.stores.map(({ watch }) => watch.run(stop))),
  };
}

/** Any of them may have ended, or been replaced by a namesake, while no worker was watching. */
async function workloadsWithPools({ cache, messenger, settings }: Context): Promise<WorkloadOwner[]> {
  if (cache.kinds.length === 0) return [];
  const running = await Promise.all(
    WORKLOAD_WORKFLOWS.map((type) =>
      messenger.withDeadline(() => runningNames(messenger.client, settings.clusterId, type)),
    ),
  );
  const withNodes = cache.kinds.flatMap(({ adapter: { resource }, objects }) =>
    objects.watch
      .values()
      .map((object) => identify(resource, object))
      .filter((owner) => cache.nodes.find('owner', ownerKey(owner)).length > 0),
  );
  return [
    ...running.flatMap((names) => [...names]).flatMap((name) => workloadNamed(name) ?? []),
    ...withNodes,
  ];
}
