import { createHash } from 'node:crypto';
import type { KubeEvent } from '../domain/event.ts';
import type { KubeObject, ObjectRef } from '../domain/kubernetes.ts';
import { plain } from '../domain/text.ts';
import type { Kube } from './client.ts';
import { resource } from './resources.ts';
import { isKubeError } from './transport.ts';

const MAX_MESSAGE = 1000;
const events = resource<KubeObject & { count?: number }>('v1', 'Event', 'events');

/**
 * Writes an Event, named after its content so that retries and restarts make no second one.
 * `recurring` counts a repeat and renews its time, which otherwise changes nothing.
 */
export async function recordEvent(kube: Kube, event: KubeEvent, { recurring = false } = {}): Promise<void> {
  // A pod that was made up from a template has an empty UID.
  const existing = event.on.filter(({ uid }) => uid !== '');
  await Promise.all(existing.map((object) => recordOn(kube, object, event, recurring)));
}

async function recordOn(kube: Kube, object: ObjectRef, event: KubeEvent, recurring: boolean): Promise<void> {
  const { type, reason } = event;
  const message = plain(event.message).slice(0, MAX_MESSAGE);
  const content = JSON.stringify([object.kind, object.uid ?? object.name, reason, message]);
  const hash = createHash('sha256').update(content).digest('hex').slice(0, 16);
  // Events on cluster-scoped objects live in `default`, where kubectl looks for them.
  const metadata = { name: `${object.name.slice(0, 200)}.${hash}`, namespace: object.namespace ?? 'default' };
  const now = new Date().toISOString();
  try {
    await kube.create(events, {
      metadata,
      involvedObject: object,
      type,
      reason,
      message,
      source: { component: 'poolwright' },
      count: 1,
      firstTimestamp: now,
      lastTimestamp: now,
    });
  } catch (error) {
    if (!isKubeError(error, 409)) throw error;
    const earlier = recurring ? await kube.get(events, metadata) : undefined;
    if (earlier) await kube.patch(events, metadata, { count: (earlier.count ?? 1) + 1, lastTimestamp: now });
  }
}
