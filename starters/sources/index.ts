import type { Context } from '../../activities/context.ts';
import { capacityAt } from '../../workflows/ids.ts';
import { source, type Source } from '../source.ts';
import { claimSource } from './claims.ts';
import { classSources } from './classes.ts';
import { nodeSource } from './nodes.ts';
import { keepLabelSource, poolSource } from './pools.ts';
import { kueueSource, requestSource } from './queues.ts';
import { podSource, runEndSource, unplacedSource, workloadSource } from './workloads.ts';

const controlsSource = ({ cache }: Context): Source =>
  source(cache.controls, { digest: ({ data }) => ({ data }), wake: () => [capacityAt] });

export const sourcesFor = (context: Context): Source[] => [
  ...(context.cache.pods
    ? [podSource(context, context.cache.pods), unplacedSource(context, context.cache.pods)]
    : []),
  ...context.cache.kinds.map((kind) => workloadSource(context, kind)),
  ...(context.cache.queues
    ? [requestSource(context.cache.queues), kueueSource(context, context.cache.queues)]
    : []),
  runEndSource(context),
  poolSource(context),
  keepLabelSource(context),
  nodeSource(context),
  claimSource(context),
  ...classSources(context),
  controlsSource(context),
];
