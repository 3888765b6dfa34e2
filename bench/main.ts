import { availableParallelism, cpus, totalmem } from 'node:os';
import { Argument, Command } from 'commander';
import { print, printTable } from '../starters/commands/output.ts';
import { manyJobSets, oneJobSet, overTheCap, queueOfJobSets } from './cases/burst.ts';
import { help } from './cases/commands.ts';
import { failover, reactions, warmSlice } from './cases/latency.ts';
import { life } from './cases/life.ts';
import { notices } from './cases/notices.ts';
import { footprint, scale } from './cases/scale.ts';
import type { Figure } from './figure.ts';

const CASES: Record<string, () => Promise<Figure[]>> = {
  life,
  '64-slices': oneJobSet,
  '64-jobsets': manyJobSets,
  '256-slices': overTheCap,
  '300-jobsets': queueOfJobSets,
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
for (const [name, measure] of Object.entries(CASES)) {
  if (chosen.length > 0 && !chosen.includes(name)) continue;
  console.error(`Measuring ${name}`);
  for (const figure of await measure()) {
    console.error(`  ${rows(figure).join(' | ')}`);
    figures.push(figure);
  }
}
print(
  `\n${availableParallelism()} cores of ${cpus()[0]?.model ?? 'an unknown CPU'}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}\n`,
);
printTable(['FIGURE', 'MEASURED', 'LIMIT', 'TARGET'], figures.map(rows));
