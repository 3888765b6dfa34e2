import { availableParallelism, cpus, totalmem } from 'node:os';
import { Argument, Command } from 'commander';
import { print, printTable } from '../starters/commands/output.ts';
import { measure } from './burst.ts';
import { behindKueue, gpuJob, leaderWorkerSet, likeJobSets, oneJobSet } from './cases/bursts.ts';
import { help } from './cases/commands.ts';
import { failover, reactions, warmSlice } from './cases/latency.ts';
import { life, queued, threeWorkers } from './cases/life.ts';
import { notices } from './cases/notices.ts';
import { footprint, scale } from './cases/scale.ts';
import type { Figure } from './figure.ts';

const CASES: Record<string, () => Promise<Figure[]>> = {
  life,
  'three-workers': threeWorkers,
  queued,
  '64-slices': measure(oneJobSet(64, 1.1)),
  '64-jobsets': measure(likeJobSets(64, 1.15)),
  '256-slices': measure(oneJobSet(256, 1.25)),
  '300-jobsets': measure(likeJobSets(300, 1.25)),
  '500-pods': measure(gpuJob),
  '64-groups': measure(leaderWorkerSet),
  kueue: measure(behindKueue),
  reactions,
  failover,
  notices,
  warm: warmSlice,
  footprint,
  scale,
  help,
};

const chosen = new Command('npm run bench --')
  .addArgument(new Argument('[cases...]', 'all by default').choices(Object.keys(CASES)))
  .parse().args;

const rows = ({ name, measured, limit, met }: Figure): string[] => [
  name,
  measured,
  limit,
  met === undefined ? '' : met ? 'met' : 'MISSED',
];

const figures: Figure[] = [];
for (const [name, run] of Object.entries(CASES)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  console.error(`Measuring ${name}`);
  for (const figure of await run()) {
    console.error(`  ${rows(figure).join(' | ')}`);
    figures.push(figure);
  }
}
print(
  `\n${availableParallelism()} cores of ${cpus()[0]?.model ?? 'an unknown CPU'}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
printTable(['FIGURE', 'MEASURED', 'LIMIT', 'TARGET'], figures.map(rows));
