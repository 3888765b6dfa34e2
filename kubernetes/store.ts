import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeObject } from '../domain/kubernetes.ts';
import type { Kube } from './client.ts';
import { Watch, type WatchOptions } from './watch.ts';

const CATCH_UP_WITHIN = 1000;

export type Listener<T> = (now: T | undefined, before: T | undefined) => void;

export interface StoreOptions<T, Index extends string> extends Pick<
  WatchOptions<T, T>,
  'resource' | 'query' | 'timeout' | 'optional' | 'onError'
> {
  /** Tells it from other stores, where versions are compared. */
  name: string;
  /** The object with only the fields that matter, or undefined if none does. */
  trim: (object: T) => T | undefined;
  indexes?: Record<Index, (object: T) => string | undefined>;
}

/** A live copy of the objects that a watch sees. */
export class Store<T extends KubeObject, Index extends string = never> {
  readonly name: string;
  readonly watch: Watch<T, T>;
  private readonly listeners: Listener<T>[] = [];
  /** By index and key, then by UID. */
  private readonly indexed = new Map<string, Map<string, T>>();

  constructor(
    kube: Kube,
    private readonly options: StoreOptions<T, Index>,
  ) {
    this.name = options.name;
    this.watch = new Watch(kube, {
      ...options,
      digest: options.trim,
      onChange: (now, before) => {
        this.index(now, before);
        for (const listener of this.listeners) listener(now, before);
      },
    });
  }

  onChange(listener: Listener<T>): void {
    this.listeners.push(listener);
  }

  find(index: Index, key: string): T[] {
    return [...(this.indexed.get(`${index} ${key}`)?.values() ?? [])];
  }

  /** Whether it is following changes and has reached that resource version, which it gets a moment to do. */
  async hasReached(version = 0): Promise<boolean> {
    const giveUpAt = Date.now() + CATCH_UP_WITHIN;
    while (this.watch.state === 'watching' && Date.now() < giveUpAt) {
      if (Number(this.watch.resourceVersion) >= version) return true;
      await sleep(5);
    }
    return false;
  }

  private index(now: T | undefined, before: T | undefined): void {
    for (const [index, keyOf] of Object.entries<(object: T) => string | undefined>(
      this.options.indexes ?? {},
    )) {
      const [from, to] = [before, now]
        .map((object) => object && keyOf(object))
        .map((key) => (key === undefined ? key : `${index} ${key}`));
      if (before && from !== undefined) {
        const objects = this.indexed.get(from);
        objects?.delete(before.metadata.uid);
        if (objects?.size === 0) this.indexed.delete(from);
      }
      if (now && to !== undefined)
        this.indexed.set(to, (this.indexed.get(to) ?? new Map<string, T>()).set(now.metadata.uid, now));
    }
  }
}
