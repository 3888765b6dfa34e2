import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { isDeepStrictEqual } from 'node:util';
import { backoff } from '../domain/backoff.ts';
import { messageOf } from '../domain/errors.ts';
import { qualifiedName, type KubeObject } from '../domain/kubernetes.ts';
import { queryPath, type Kube, type Query } from './client.ts';
import type { Resource } from './resources.ts';
import { isKindNotServed, isKubeError, KubeError, type Status } from './transport.ts';

const RELIST_INTERVAL = 10 * 60_000;
const RETRY = { initial: 200, max: 3000 };

export interface WatchOptions<T, Digest> {
  resource: Resource<T>;
  query?: Query;
  /** What matters about an object, or undefined if nothing does. Only digests are kept in memory. */
  digest: (object: T) => Digest | undefined;
  /** Called when an object's digest appears, differs or goes. */
  onChange: (now: Digest | undefined, before: Digest | undefined) => void;
  /** Called after each complete list. */
  onListed?: () => void;
  /** Called for each failure, but only once while the kind is not served. */
  onError?: (error: unknown) => void;
  /** A role that does not cover the kind counts as a missing CRD. */
  optional?: boolean;
  /** How long the server keeps a stream open. One that outlives this has stalled. */
  timeout?: number;
}

/** `unserved` means that the CRD is not installed, which may change. */
export type WatchState = 'connecting' | 'watching' | 'unserved';

type WatchEvent<T> =
  | { type: 'ADDED' | 'MODIFIED' | 'DELETED' | 'BOOKMARK'; object: T }
  | { type: 'ERROR'; object: Status & { code: number } };

/** Lists, then follows changes, through any failure. What a gap hid is derived from the next list. */
export class Watch<T extends KubeObject, Digest> {
  state: WatchState = 'connecting';
  /** How far it has read. Unset during a list. */
  resourceVersion?: string;
  /** The version of the latest change, which unlike a bookmark's every other watch of the same objects will see. */
  latestChange = 0;
  private readonly digests = new Map<string, Digest>();
  private listedAt = 0;

  constructor(
    private readonly kube: Kube,
    private readonly options: WatchOptions<T, Digest>,
  ) {}

  values(): Digest[] {
    return [...this.digests.values()];
  }

  async run(signal: AbortSignal): Promise<void> {
    for (let failures = 0; !signal.aborted;) {
      try {
        if (!this.resourceVersion || Date.now() - this.listedAt > RELIST_INTERVAL) await this.list();
        // Something on the way may end each stream at once, which must not make this loop spin.
        await Promise.all([this.follow(signal), sleep(RETRY.initial)]);
        failures = 0;
      } catch (error) {
        this.fail(error, signal);
        await sleep(backoff(RETRY, ++failures, Math.random()), undefined, { signal }).catch(() => undefined);
      }
    }
  }

  private async list(): Promise<void> {
    const missing = new Set(this.digests.keys());
    let resourceVersion: string | undefined;
    this.resourceVersion = undefined;
    this.latestChange = 0;
    for await (const page of this.kube.pages(this.options.resource, this.options.query)) {
      for (const object of page.items) {
        missing.delete(object.metadata.uid);
        this.latestChange = Math.max(this.latestChange, Number(object.metadata.resourceVersion));
        this.record(object.metadata.uid, this.digestOf(object));
      }
      resourceVersion = page.metadata.resourceVersion;
    }
    if (missing.size > 0) this.latestChange = Number(resourceVersion);
    for (const uid of missing) this.record(uid, undefined);
    this.resourceVersion = resourceVersion;
    this.listedAt = Date.now();
    this.options.onListed?.();
  }

  private async follow(stop: AbortSignal): Promise<void> {
    const { resource, query = {}, timeout = 30_000 } = this.options;
    const path = queryPath(resource, query, {
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion: this.resourceVersion,
      timeoutSeconds: String(Math.ceil(timeout / 1000)),
    });
    const stream = new AbortController();
    const close = (): void => stream.abort();
    const stalled = setTimeout(close, timeout * 1.1 + 2000);
    stop.addEventListener('abort', close);
    try {
      stop.throwIfAborted();
      const response = await this.kube.transport({ method: 'GET', path, signal: stream.signal });
      this.state = 'watching';
      // The loop sees errors while it runs. One that follows its exit would otherwise crash the process.
      const lines = createInterface({ input: response }).on('error', () => undefined);
      for await (const line of lines) {
        const { type, object } = JSON.parse(line) as WatchEvent<T>;
        if (type === 'ERROR') throw new KubeError(object.code, object, `watch ${resource.plural}`);
        this.resourceVersion = object.metadata.resourceVersion;
        if (type === 'BOOKMARK') continue;
        this.latestChange = Number(this.resourceVersion);
        this.record(object.metadata.uid, type === 'DELETED' ? undefined : this.digestOf(object));
      }
    } finally {
      clearTimeout(stalled);
      stop.removeEventListener('abort', close);
      close();
    }
  }

  /** One malformed object must not stop the watch for all the others. */
  private digestOf(object: T): Digest | undefined {
    try {
      return this.options.digest(object);
    } catch (cause) {
      this.options.onError?.(new Error(`Ignoring ${qualifiedName(object.metadata)}: ${messageOf(cause)}`));
      return undefined;
    }
  }

  private record(uid: string, now: Digest | undefined): void {
    const before = this.digests.get(uid);
    if (isDeepStrictEqual(now, before)) return;
    if (now === undefined) this.digests.delete(uid);
    else this.digests.set(uid, now);
    try {
      this.options.onChange(now, before);
    } catch (error) {
      this.options.onError?.(error);
    }
  }

  private fail(error: unknown, signal: AbortSignal): void {
    const isDenied = this.options.optional && isKubeError(error, 403);
    const state = isKindNotServed(error) || isDenied ? 'unserved' : 'connecting';
    // 410 is a version too old and 504 one too new, as after a restore; a new CRD starts its own count.
    if (state === 'unserved' || isKubeError(error, 410) || isKubeError(error, 504))
      this.resourceVersion = undefined;
    const repeated = state === 'unserved' && this.state === 'unserved';
    this.state = state;
    if (!signal.aborted && !repeated) this.options.onError?.(error);
  }
}
