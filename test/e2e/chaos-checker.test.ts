import assert from 'node:assert/strict';
import { cp, mkdtemp, readFile, rm, symlink, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runChaos } from '../../bench/chaos/run.ts';
import { packagePath } from '../../sandbox/paths.ts';

/** Each turns one guard of the build off: the file, what it says, and what it says instead. */
const SABOTAGE = {
  foreign: ['domain/ownership.js', 'stamped !== clusterUid', 'false'],
  inUse: ['domain/drain/pods.js', 'isDrainable(pod, now) &&', 'false &&'],
  limit: ['workflow-bundle.js', 'needed > free', 'false'],
};

async function brokenBuild(dir: string) {
  await cp(packagePath('dist'), join(dir, 'dist'), { recursive: true });
  for (const name of ['node_modules', 'package.json']) await symlink(packagePath(name), join(dir, name));
  for (const [file, guard, instead] of Object.values(SABOTAGE)) {
    const path = join(dir, 'dist', file);
    const pieces = (await readFile(path, 'utf8')).split(guard);
    assert.equal(pieces.length, 2, `${file} should say "${guard}" once`);
    await writeFile(path, pieces.join(instead));
  }
  return join(dir, 'dist/workers/cli.js');
}

describe('the chaos checker', function () {
  this.timeout(480_000);

  it('catches a build that has had guards taken out', async () => {
    const dir = await mkdtemp(join(tmpdir(), 'poolwright-broken-'));
    try {
      const cli = await brokenBuild(dir);
      const { violations } = await runChaos({
        seed: 1,
        cloud: 'aks',
        lifecycles: 12,
        kills: 0,
        atOnce: 12,
        faults: false,
        cli,
      });
      // A pod that was never drained may also be collected with its Node, against its budget.
      const kinds = violations.map(({ kind }) => kind).filter((kind) => kind !== 'budget');
      assert.deepEqual(new Set(kinds), new Set(Object.keys(SABOTAGE)));
    } finally {
      await rm(dir, { recursive: true });
    }
  });
});
