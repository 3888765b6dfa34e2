import { configMaps, CONTROLS } from '../../activities/capacity/config-maps.ts';
import type { Context } from '../../activities/context.ts';
import { capacityAt } from '../../workflows/ids.ts';
import { source, type Source } from '../source.ts';
import { claimSource } from './claims.ts';
import { classSources } from './classes.ts';
import { nodeSource } from './nodes.ts';
import { kueueSource, requestSource } from './queues.ts';
import { hostSource, podSource, unplacedSource, workloadSource } from './workloads.ts';

function controlsSource({ cache, settings: { namespace } }: Context): Source {
  const query = { namespace, fieldSelector: `metadata.name=${CONTROLS}` };
  const store = cache.add({ name: 'ConfigMap', resource: configMaps, query, trim: (object) => object });
  return source(store, { digest: ({ data }) => [data?.paused, data?.limits], wake: () => [capacityAt] });
}

export const sourcesFor = (context: Context): Source[] => [
  ...(context.cache.pods
    ? [podSource(context, context.cache.pods), unplacedSource(context, context.cache.pods)]
    : []),
  ...context.cache.kinds.map((kind) => workloadSource(context, kind)),
  ...(context.cache.queues
    ? [requestSource(context.cache.queues), kueueSource(context, context.cache.queues)]
    : []),
  hostSource(context),
  nodeSource(context),
  claimSource(context),
  ...classSources(context),
  controlsSource(context),
];
