import assert from 'node:assert/strict';
import { mkdtemp, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { run } from '../../sandbox/child.ts';

/** Installs the package in a folder outside the checkout, for the enclosing `describe`. */
export function useInstall(source: (folder: string) => Promise<string>) {
  const installed = {
    folder: '',
    poolwright: (...args: string[]) => run(join(installed.folder, 'node_modules/.bin/poolwright'), args),
  };
  before(async () => {
    const folder = (installed.folder = await mkdtemp(join(tmpdir(), 'poolwright-package-')));
    const quickly = ['--prefer-offline', '--no-audit', '--no-fund'];
    await run('npm', ['install', '--prefix', folder, ...quickly, await source(folder)]);
  });
  after(() => rm(installed.folder, { recursive: true, force: true }));
  return installed;
}

export function assertGoodDemo(timeline: string) {
  assert.match(timeline, /SIGKILL/);
  assert.match(timeline, /✓ created +[1-9]/);
  assert.match(timeline, /✓ duplicated +0/);
  assert.match(timeline, /✓ leaked +0/);
}
