import type { IncomingMessage } from 'node:http';
import { PassThrough, Readable } from 'node:stream';
import { setImmediate as settle } from 'node:timers/promises';
import { Cache } from '../../../activities/cluster/cache.ts';
import { directReader } from '../../../activities/cluster/reader.ts';
import type { Context } from '../../../activities/context.ts';
import type { KubeObject } from '../../../domain/kubernetes.ts';
import { Kube } from '../../../kubernetes/client.ts';
import { KubeError } from '../../../kubernetes/transport.ts';
import { eventually } from '../../../sandbox/wait.ts';
import { ENV } from '../pools/world.ts';

type Plural = 'nodes' | 'pods' | 'jobsets';

/** An API server in memory, which ignores selectors, and a worker's cache of it. */
export class ApiServer {
  /** The paths of the reads that were not watches. */
  reads: string[] = [];
  version = 1;
  /** Its watches stay open, and send nothing. */
  isLagging = false;
  readonly context;
  private readonly objects = new Map<string, KubeObject>();
  private readonly streams = new Map<string, PassThrough>();
  private readonly stopping = new AbortController();

  constructor() {
    const kube = new Kube(async ({ path, signal }) => {
      const [, plural, name] = /\/(nodes|pods|jobsets|configmaps)(?:\/([^/?]+))?(?:\?|$)/.exec(path) ?? [];
      if (path.includes('watch=true')) {
        const stream = new PassThrough();
        signal?.addEventListener('abort', () => stream.end());
        this.streams.set(plural, stream);
        return stream as unknown as IncomingMessage;
      }
      this.reads.push(path);
      const items = [...this.objects].flatMap(([key, object]) => (key.startsWith(plural) ? object : []));
      const list = { items, metadata: { resourceVersion: String(this.version) } };
      const body = name ? this.objects.get(`${plural}/${name}`) : list;
      if (!body) throw new KubeError(404, { details: { name } }, 'GET');
      return Readable.from([JSON.stringify(body)]) as IncomingMessage;
    });
    const context = { ...ENV, kube, direct: directReader(kube, ENV.settings) } as unknown as Context;
    this.context = { ...context, cache: new Cache(context) };
  }

  async watch() {
    const { stores } = this.context.cache;
    for (const { watch } of stores) void watch.run(this.stopping.signal);
    await eventually(() => stores.every(({ watch }) => watch.state === 'watching'), { interval: 1 });
    this.reads = [];
  }

  stop() {
    this.stopping.abort();
  }

  async put(plural: Plural, given: KubeObject, type: 'MODIFIED' | 'DELETED' = 'MODIFIED') {
    const object = { ...given, metadata: { ...given.metadata, resourceVersion: String(++this.version) } };
    const key = `${plural}/${object.metadata.name}`;
    if (type === 'DELETED') this.objects.delete(key);
    else this.objects.set(key, object);
    if (!this.isLagging) this.streams.get(plural)?.write(`${JSON.stringify({ type, object })}\n`);
    await settle();
  }
}
