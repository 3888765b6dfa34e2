import { judge, judgeSuspect, type Sweep } from '../../domain/collector/judge.ts';
import type { Verdict } from '../../domain/collector/verdict.ts';
import { keepPatch, type Controls } from '../../domain/controls/stored.ts';
import type { CloudPool } from '../../domain/pool.ts';
import { poolAt } from '../../workflows/ids.ts';
import { adopt } from '../../workflows/messages.ts';
import { CONTROLS, editControls, read } from '../capacity/config-maps.ts';
import { provenPool } from '../claims/reads.ts';
import type { Context } from '../context.ts';
import { readOccupants } from '../pools/observe.ts';
import { attempt, type Survey } from './survey.ts';

/** Only a pool that has no owner costs a call, for its pods. */
export async function judgePool(
  context: Context,
  pool: CloudPool,
  { nodesOf, factsOf, hasWorkflow }: Survey,
  sweep: Sweep,
): Promise<Verdict> {
  const listed = { pool, nodes: nodesOf(pool.name), factsOf, hasWorkflow: hasWorkflow(pool.name) };
  const outcome = judge(listed, sweep);
  if ('action' in outcome) return outcome;
  return judgeSuspect(
    outcome,
    await attempt(readOccupants({ ...context, cluster: context.direct }, outcome.facts.nodes)),
  );
}

/** The pool's own workflow does the rest in its own time, so a slow delete holds up no sweep. */
export async function passOn({ messenger }: Context, verdict: Verdict): Promise<Verdict> {
  const { action, name, reason } = verdict;
  if (action !== 'Delete' && action !== 'Adopt') return verdict;
  const sent = await attempt(messenger.signal(poolAt(name), adopt, { collected: action === 'Delete' }));
  return 'error' in sent
    ? { ...verdict, error: true, reason: `${reason}; could not reach its workflow: ${sent.error}` }
    : verdict;
}

/** Or the next pool of that name would be protected too. */
export async function forgetKeptPools(
  context: Context,
  { pools, hasWorkflow }: Survey,
  controls?: Controls,
): Promise<void> {
  const listed = new Set(pools.map(({ name }) => name));
  for (const name of controls?.kept.keys() ?? []) {
    const running = hasWorkflow(name);
    if (listed.has(name) || 'error' in running || running.value) continue;
    const before = await read(context, CONTROLS);
    if (!(await provenPool(context, name))) await editControls(context, before, keepPatch(name, undefined));
  }
}
