// What each type of workflow takes over from a past run. `earlier` is what that run had to inherit itself.
import { z } from 'zod';
import { editFor, type Edit } from '../../domain/controls/edits.ts';
import { parseTime } from '../../domain/drain/deadline.ts';
import type {
  CapacityInheritance,
  DrainInheritance,
  PoolInheritance,
  WorkloadInheritance,
} from '../../domain/inheritance.ts';
import { earliest } from '../../domain/time.ts';
import { coolDownsOf } from './cool-downs.ts';
import { at, valuesOf, type PastRun } from './past-run.ts';

const Manual = z.object({ input: z.unknown(), at: z.number() });
const Inbox = z.array(z.object({ kind: z.string() }));

export function poolInheritance(run: PastRun, earlier?: PoolInheritance): PoolInheritance {
  const { format, state } = run;
  const record = format === 1 ? state : at(state, 'record');
  const carried = format === 1 ? at(record, 'request', 'manual') : at(record, 'manual');
  return {
    manual: Manual.safeParse(carried).data ?? earlier?.manual ?? acceptedInput(run),
    released:
      earlier?.released === true ||
      at(record, 'released') === true ||
      Inbox.safeParse(at(state, 'inbox')).data?.some(({ kind }) => kind === 'release') === true ||
      valuesOf(run, 'message', 'release').length > 0,
  };
}

/** Manual input that has passed every check. Any other is left for the new run to check. */
function acceptedInput(run: PastRun): PoolInheritance['manual'] {
  const [checked] = valuesOf(run, 'activity', 'checkManualInput');
  if (checked === undefined) return undefined;
  // From format 2, whether the name is free is a step of its own.
  const [read] = valuesOf(run, 'activity', 'readPool');
  if (run.format > 1 && (read === undefined || at(read, 'kind') === 'found')) return undefined;
  // Under another ID than the pool's, the last check is that the pool's own workflow could be started.
  if (at(checked, 'workflowId') !== run.workflowId && !run.hasChild) return undefined;
  return Manual.safeParse(at(checked, 'request', 'manual')).data ?? { input: run.input, at: run.startedAt };
}

const Edits = z.array(z.looseObject({ kind: z.enum(['pause', 'resume', 'keep', 'limits']) }));

export function capacityInheritance(run: PastRun, earlier?: CapacityInheritance): CapacityInheritance {
  const edits = [...(earlier?.edits ?? []), ...carriedEdits(run)];
  for (const { kind, name, value, at } of run.entries) {
    // Format 1 took no input, and saved nothing.
    const edit = kind === 'message' && editFor(name, run.format > 1 ? value : undefined, at);
    if (edit) edits.push(edit);
    if (kind === 'activity' && name === 'saveEdit') edits.shift();
  }
  return { edits: run.format > 1 ? edits : edits.slice(-1), coolDowns: coolDownsOf(run, earlier?.coolDowns) };
}

function carriedEdits(run: PastRun): Edit[] {
  if (run.format > 1) return (Edits.safeParse(at(run.state, 'edits')).data ?? []) as Edit[];
  // A run that workers of format 1 have used outranks a ConfigMap that is left from before a rollback.
  if (run.state === undefined && valuesOf(run, 'message', 'news').length === 0) return [];
  return [
    typeof at(run.state, 'pausedAt') === 'number'
      ? { kind: 'pause', pause: {} }
      : { kind: 'resume', scope: {} },
  ];
}

const JobSetMemory = z.object({
  uid: z.string().optional(),
  pools: z.record(
    z.string(),
    z.object({
      jobKey: z.string().optional(),
      interruptedAt: z.number().optional(),
      borrowed: z.boolean().optional(),
    }),
  ),
  zone: z.string().optional(),
  started: z.boolean().optional(),
  notBefore: z.number().optional(),
  unusable: z.record(z.string(), z.object({ pool: z.string(), verdict: z.string() })),
});
const Report = z.object({ name: z.string(), phase: z.string(), jobKey: z.string().optional() });
const Interruption = z.object({ pool: z.string(), at: z.number() });

export function workloadInheritance(run: PastRun, earlier?: WorkloadInheritance): WorkloadInheritance {
  if (run.format > 1) {
    // Once it has been used, it is out of date.
    const used = valuesOf(run, 'activity', 'inheritWorkload').length > 0;
    return earlier && !used ? earlier : { pools: [], unusable: [] };
  }
  const last = run.entries.findLastIndex(({ kind, name }) => kind === 'activity' && name === 'assessJobSet');
  const memory = JobSetMemory.safeParse(last < 0 ? run.state : at(run.entries[last]?.value, 'memory')).data;
  const { pools: known = {}, unusable = {}, ...facts } = memory ?? {};

  const pools = new Map<string, WorkloadInheritance['pools'][number]>();
  for (const [name, { jobKey, interruptedAt, borrowed }] of Object.entries(known)) {
    if (!borrowed) pools.set(name, { name, groupKey: jobKey, interruptedAt });
  }
  for (const { name: signal, value } of run.entries.slice(last + 1)) {
    const report = signal === 'poolChanged' ? Report.safeParse(value).data : undefined;
    if (report) {
      const { name, phase, jobKey = pools.get(name)?.groupKey } = report;
      if (phase === 'Gone' || phase === 'NameTaken') pools.delete(name);
      else pools.set(name, { ...pools.get(name), name, groupKey: jobKey });
    }
    const notice = signal === 'sliceInterrupted' ? Interruption.safeParse(value).data : undefined;
    if (notice)
      pools.set(notice.pool, { ...pools.get(notice.pool), name: notice.pool, interruptedAt: notice.at });
  }
  return {
    ...facts,
    pools: [...pools.values()],
    unusable: Object.entries(unusable).map(([signature, verdict]) => ({ signature, ...verdict })),
  };
}

export function drainInheritance(run: PastRun, earlier?: DrainInheritance): DrainInheritance {
  const statuses = [...valuesOf(run, 'activity', 'drainNode'), ...valuesOf(run, 'memo', 'status')];
  const known = [
    earlier?.deadline,
    at(run.input, 'by'),
    ...[run.state, ...statuses].map((status) => at(status, 'deadline')),
    ...valuesOf(run, 'message', 'deadline').map(parseTime),
  ];
  return { deadline: earliest(known.filter((time) => typeof time === 'number')) };
}
