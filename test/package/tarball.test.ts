import assert from 'node:assert/strict';
import { readdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { run } from '../../sandbox/child.ts';
import { packagePath } from '../../sandbox/paths.ts';
import { assertGoodDemo, useInstall } from '../support/install.ts';

describe('the tarball, installed outside the checkout', function () {
  this.timeout(300_000);
  const installed = useInstall(async (folder) => {
    const packed = await run('npm', ['pack', packagePath('.'), '--pack-destination', folder, '--silent']);
    return join(folder, packed.trim());
  });
  const { poolwright } = installed;

  it('holds the chart, and no tests or sources', async () => {
    const files = await readdir(join(installed.folder, 'node_modules/poolwright'), { recursive: true });
    const own = files.filter((file) => !file.startsWith('node_modules'));
    assert.ok(own.includes('deploy/poolwright/crds/poolclass.yaml'));
    assert.deepEqual(
      own.filter((file) => /^test|\.ts$|\.tsbuildinfo$/.test(file)),
      [],
    );
  });

  it('knows its version', async () => {
    const { version } = JSON.parse(await readFile(packagePath('package.json'), 'utf8'));
    assert.equal((await poolwright('--version')).trim(), version);
  });

  it('runs the demo to its end, with no pool duplicated or leaked', async () => {
    assertGoodDemo(await poolwright('demo'));
  });
});
