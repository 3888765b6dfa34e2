import { ApplicationFailure } from '@temporalio/activity';
import { readSweepOptions, type SweepOptions } from '../../domain/collector/options.ts';
import { summarise, type SweepResult } from '../../domain/collector/result.ts';
import type { Verdict } from '../../domain/collector/verdict.ts';
import type { Context } from '../context.ts';
import { heartbeating } from '../heartbeat.ts';
import { inParallel } from '../parallel.ts';
import { deleteStrandedClaim, judgeClaims } from './claims.ts';
import { forgetKeptPools, judgePool, passOn } from './pools.ts';
import { reviveWorkflows, wakeShortPools } from './revive.ts';
import { attempt, takeSurvey } from './survey.ts';

interface Look {
  result: SweepResult;
  /** The input, checked, and with nothing left to the settings. */
  options: SweepOptions;
  /** The claims to delete. */
  stranded: string[];
  lookAgain: { at: string[]; after: number };
}

export interface CollectorActivities {
  sweep: (input: unknown) => Promise<Look>;
  sweepAgain: (options: SweepOptions, pools: string[]) => Promise<Look>;
  deleteStrandedClaim: (name: string) => Promise<void>;
}

export function collectorActivities(context: Context): CollectorActivities {
  return {
    async sweep(input) {
      const options = checked(input);
      try {
        const found = await heartbeating(look(context, options));
        context.meter.swept(found.result.counts.errors > 0 ? 'errors' : 'ok');
        return found;
      } catch (error) {
        context.meter.swept('failed');
        throw error;
      }
    },
    sweepAgain: (options, pools) => heartbeating(look(context, options, new Set(pools))),
    deleteStrandedClaim: (name) => heartbeating(deleteStrandedClaim(context, name)),
  };
}

function checked(input: unknown): SweepOptions {
  const options = readSweepOptions(input);
  if ('problem' in options) throw ApplicationFailure.nonRetryable(options.problem, 'InvalidInput');
  return options;
}

/** With `only`, this is the second look at those pools. */
async function look(context: Context, asked: SweepOptions, only?: Set<string>): Promise<Look> {
  const { settings, clusterUid, log } = context;
  // Read here, so that a run that was scheduled before GC_DRY_RUN was set still deletes nothing.
  const { dryRun = settings.collector.dryRun, adoptOnly } = asked;
  const options = { ...asked, dryRun };

  const controls = await context.cache
    .reader({})
    .controls()
    .catch(() => undefined);
  const survey = await takeSurvey(context);
  const sweep = {
    settings,
    clusterUid,
    now: Date.now(),
    adoptOnly,
    controls,
    secondLook: only !== undefined,
  };
  if (adoptOnly && !dryRun) await wakeShortPools(context, survey);
  const pools = survey.pools.filter(({ name }) => only?.has(name) ?? true);
  const verdicts = await inParallel(pools, async (pool) => {
    const verdict = await judgePool(context, pool, survey, sweep);
    return dryRun ? verdict : passOn(context, verdict);
  });
  if (!only && !adoptOnly) verdicts.push(...(await judgeClaims(context, survey, sweep)));
  if (!only && !dryRun)
    await Promise.all([
      reviveWorkflows(context, survey),
      attempt(forgetKeptPools(context, survey, controls)),
    ]);

  const result = summarise(verdicts, options);
  if (result.counts.errors > 0)
    log.warn({ first: result.verdicts[0] }, `A sweep had errors. ${result.detail}`);
  const named = (wanted: Verdict['action']): string[] =>
    verdicts.flatMap(({ action, name }) => (action === wanted ? name : []));
  return {
    result,
    options,
    stranded: dryRun ? [] : named('DeleteClaim'),
    lookAgain: { at: named('LookAgain'), after: settings.collector.grace },
  };
}
