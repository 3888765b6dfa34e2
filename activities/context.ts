import type { Logger } from 'pino';
import type { KubeEvent } from '../domain/event.ts';
import type { Offering } from '../domain/pool.ts';
import type { Settings } from '../domain/settings/settings.ts';
import type { CapacityClient } from './capacity/client.ts';
import type { Cloud } from './cloud/cloud.ts';
import type { Kube } from '../kubernetes/client.ts';
import type { Cache } from './cluster/cache.ts';
import type { ClusterReader } from './cluster/reader.ts';
import type { Messenger } from './messenger.ts';

/** Things worth counting as they happen. */
export interface Meter {
  poolCreated(accelerator: string | undefined, wantedSince: number): void;
  poolDeleted(reason: string, unwantedSince: number): void;
  leakCollected(): void;
  interrupted(): void;
  watchRestarted(kind: string): void;
  rebuilt(): void;
  swept(result: 'ok' | 'errors' | 'failed'): void;
}

/** What activities and starters are made from. */
export interface Context {
  settings: Settings;
  kube: Kube;
  cache: Cache;
  /** The same reads as the cache's, from the API server. */
  direct: ClusterReader;
  /** Under `PROVIDER=none` every call fails. */
  cloud: Cloud;
  messenger: Messenger;
  capacity: CapacityClient;
  log: Logger;
  meter: Meter;
  /** The UID of the `kube-system` namespace. */
  clusterUid: string;
  /** Records an Event. A failure is logged and not thrown: no outcome may depend on being heard. */
  tell: (event: KubeEvent, options?: { recurring?: boolean }) => Promise<void>;
  /** Starts an offering's cool-down. */
  coolDown: (offering: Offering, reason: string) => Promise<void>;
}
