import { isDeepStrictEqual } from 'node:util';
import type { KubeObject } from '../domain/kubernetes.ts';
import type { Store } from '../kubernetes/store.ts';
import type { Address } from '../workflows/ids.ts';

/** A store of the cache, and the workflows that want to hear when one of its objects changes. */
export interface Source {
  subscribe: (wake: (to: Address) => void) => void;
  /** What a wake-up is, where that is not a signal that starts the workflow. */
  deliver?: (to: Address) => Promise<unknown>;
}

export interface Rules<T, Digest> {
  /** What matters about an object, or undefined if nothing does. */
  digest: (object: T) => Digest | undefined;
  /** Who hears that it differs. `now` is undefined when the object has gone or stopped mattering. */
  wake: (now: Digest | undefined, before: Digest | undefined) => Address[];
}

export function source<T extends KubeObject, Digest, Index extends string>(
  store: Store<T, Index>,
  rules: Rules<T, Digest>,
): Source {
  return {
    subscribe: (wake) =>
      store.onChange((...objects) => {
        const [now, before] = objects.map((object) => object && rules.digest(object));
        if (!isDeepStrictEqual(now, before)) rules.wake(now, before).forEach((to) => wake(to));
      }),
  };
}
