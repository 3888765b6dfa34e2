import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from '../../sandbox/child.ts';
import { packagePath } from '../../sandbox/paths.ts';
import { ensurePrograms } from '../../sandbox/programs/index.ts';
import type { Rig } from './rig.ts';

export const RULES = packagePath('deploy/poolwright/monitoring/alerts.yaml');
/** Longer than any rule waits. */
const MINUTES = 270;
const WANTED = /^(poolwright_|temporal_workflow_task_execution_failed)/;

export interface Scrape {
  at: number;
  series: Map<string, number>;
}

export async function promtool(...args: string[]) {
  return run((await ensurePrograms(['promtool'])).promtool, args);
}

/** Every running worker's series, with the labels that Prometheus would add. */
export async function scrape({ sandbox }: Rig): Promise<Scrape> {
  const series = new Map<string, number>();
  for (const { pid, metricsUrl } of sandbox.workers.filter(({ running }) => running)) {
    const text = await (await fetch(metricsUrl)).text();
    for (const [, name, labels, value] of text.matchAll(/^(\w+)(?:\{(.*)\})? (\S+)$/gm)) {
      const all = [labels, `job="poolwright",instance="${pid}"`].filter(Boolean).join();
      if (WANTED.test(name) && !name.includes('time_to')) series.set(`${name}{${all}}`, Number(value));
    }
  }
  return { at: Date.now(), series };
}

/** A sample a minute: the scrapes as they were, and then the last few over and over, with counters at their real rates. */
function valuesOf(name: string, scrapes: Scrape[], repeated: number) {
  const values = scrapes.map(({ series }) => series.get(name));
  const recent = scrapes.slice(-repeated);
  const [first, last] = [recent[0], recent.at(-1)!];
  const perMinute =
    (((last.series.get(name) ?? 0) - (first.series.get(name) ?? 0)) * 60_000) / (last.at - first.at);
  for (let minute = 1; minute <= MINUTES; minute++) {
    const latest = last.series.get(name);
    const isCounter = name.includes('_total{') && latest !== undefined;
    values.push(isCounter ? latest + minute * perMinute : recent[minute % recent.length].series.get(name));
  }
  return values.map((value) => value?.toFixed(3) ?? 'stale').join(' ');
}

/** The alerts, as `NAME CLUSTER`, that would fire at some time if the cluster went on as in its last `repeated` scrapes. */
export async function alertsOn(scrapes: Scrape[], repeated: number) {
  const names = new Set(scrapes.flatMap(({ series }) => [...series.keys()]));
  const minutes = scrapes.length + MINUTES - 1;
  const expr = `count by (alertname, cluster) (max_over_time(ALERTS{alertstate="firing"}[${minutes}m]))`;
  const test = {
    interval: '1m',
    input_series: [...names].map((series) => ({ series, values: valuesOf(series, scrapes, repeated) })),
    promql_expr_test: [{ expr, eval_time: `${minutes}m`, exp_samples: [] }],
  };
  const folder = await mkdtemp(join(tmpdir(), 'alerts-'));
  const file = join(folder, 'test.json');
  await writeFile(file, JSON.stringify({ rule_files: [RULES], evaluation_interval: '1m', tests: [test] }));
  try {
    await promtool('test', 'rules', file);
    return [];
  } catch (error) {
    // promtool shows what fires only where that differs from what was expected.
    const { stdout = '', stderr = '' } = error as { stdout?: string; stderr?: string };
    const firing = [...(stdout + stderr).matchAll(/\{alertname="(\w+)"(?:, cluster="(.*?)")?\}/g)];
    if (firing.length === 0) throw error;
    return firing.map(([, alert, cluster]) => `${alert} ${cluster}`);
  } finally {
    await rm(folder, { recursive: true });
  }
}
