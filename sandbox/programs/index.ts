import { execFile } from 'node:child_process';
import { accessSync, constants, statSync } from 'node:fs';
import { mkdir, mkdtemp, readdir, rename, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { messageOf } from '../../domain/errors.ts';
import { run } from '../child.ts';
import { tryLock } from '../lock.ts';
import { eventually } from '../wait.ts';
import { sourceOf, type Platform, type Program } from './catalog.ts';
import { download } from './download.ts';

const CONDA_CLIENTS = ['micromamba', 'mamba', 'conda'];
const ARCHITECTURES: Partial<Record<string, Platform['arch']>> = { x64: 'amd64', arm64: 'arm64' };

/** The machine to install on. */
export interface Host {
  env: NodeJS.ProcessEnv;
  platform: string;
  arch: string;
  progress: (line: string) => void;
}

const thisHost: Host = {
  env: process.env,
  platform: process.platform,
  arch: process.arch,
  progress: (line) => console.error(line),
};

/** The path of each program: from PATH, else from the user's cache, where missing ones are installed. */
export async function ensurePrograms<Name extends Program>(
  names: readonly Name[],
  host: Host = thisHost,
): Promise<Record<Name, string>> {
  const missing = (): Name[] => names.filter((name) => !find(name, host));
  if (missing().length > 0) {
    const platform = supportedPlatform(host, missing());
    const unlock = await lockCache(host);
    try {
      // Whoever held the lock may have installed them.
      if (missing().length > 0) await install(missing(), platform, host);
    } finally {
      await unlock();
    }
  }
  return Object.fromEntries(names.map((name) => [name, find(name, host)])) as Record<Name, string>;
}

export const cacheOf = ({ env }: Host = thisHost): string =>
  resolve(env.POOLWRIGHT_CACHE_DIR || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'poolwright'));

function find(name: string, host: Host): string | undefined {
  const folders = [...(host.env.PATH ?? '').split(delimiter).filter(Boolean), join(cacheOf(host), 'bin')];
  return folders.map((folder) => resolve(folder, name)).find(isExecutable);
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

function supportedPlatform({ platform: os, arch: cpu }: Host, missing: Program[]): Platform {
  const arch = ARCHITECTURES[cpu];
  if (arch && (os === 'linux' || os === 'darwin')) return { os, arch };
  const advice = os === 'win32' ? 'Run it inside WSL 2' : `Put these on PATH: ${missing.join(', ')}`;
  throw new Error(
    `The sandbox installs itself on Linux and macOS (x64, arm64), not ${os}/${cpu}. ${advice}.`,
  );
}

async function lockCache(host: Host): Promise<() => Promise<void>> {
  await mkdir(join(cacheOf(host), 'bin'), { recursive: true });
  const path = join(cacheOf(host), 'install.lock');
  const unlock = await tryLock(path);
  if (unlock) return unlock;
  host.progress(`Waiting for another installation to release ${path}`);
  return eventually(() => tryLock(path), { timeout: Infinity });
}

async function install(names: Program[], platform: Platform, host: Host): Promise<void> {
  host.progress(`Installing ${names.join(', ')} in ${cacheOf(host)} (needed once)`);
  const conda = CONDA_CLIENTS.map((client) => find(client, host)).find(Boolean);
  const apt = find('apt-get', host);
  const inConda = names.filter((name) => sourceOf(name).conda);
  const inDebian = names.filter((name) => sourceOf(name).debian);
  const fallBack = (error: unknown): void =>
    host.progress(`  That failed, so the makers' releases are next. ${messageOf(error).trim()}`);
  if (conda && inConda.length > 0) await installFromConda(conda, inConda, host).catch(fallBack);
  if (apt && inDebian.length > 0) await installFromDebian(apt, inDebian, host).catch(fallBack);
  await installReleases(
    names.filter((name) => !find(name, host)),
    platform,
    host,
  );
}

/** Unpacks packages into the cache with package lists of its own, so it needs no root and installs nothing. */
async function installFromDebian(apt: string, names: Program[], host: Host): Promise<void> {
  const packages = names.flatMap((name) => sourceOf(name).debian ?? []);
  host.progress(`  Fetching ${packages.join(', ')} with ${apt}`);
  await stage(host, async (folder) => {
    const work = join(folder, 'apt');
    await mkdir(join(work, 'partial'), { recursive: true });
    const options = ['-o', `Dir::State::Lists=${work}`, '-o', `Dir::Cache=${work}`];
    await run(apt, [...options, 'update']);
    await promisify(execFile)(apt, [...options, 'download', ...packages], { cwd: work });
    for (const file of await readdir(work))
      if (file.endsWith('.deb')) await run('dpkg-deb', ['--extract', join(work, file), folder]);
    await rm(work, { recursive: true });
    return names.map((name) => [name, join(folder, 'usr/bin', name)]);
  });
}

async function installFromConda(conda: string, names: Program[], host: Host): Promise<void> {
  const packages = [...new Set(names.flatMap((name) => sourceOf(name).conda ?? []))];
  host.progress(`  Fetching ${packages.join(', ')} from conda-forge with ${conda}`);
  const started = Date.now();
  const elapsed = (): string => `${Math.round((Date.now() - started) / 1000)} s`;
  const ticker = setInterval(() => host.progress(`  Still fetching after ${elapsed()}`), 10_000);
  await stage(host, async (folder) => {
    const prefix = join(folder, 'env');
    const channel = ['--override-channels', '--channel', 'conda-forge'];
    await run(conda, ['create', '--yes', '--quiet', '--prefix', prefix, ...channel, ...packages]);
    return names.map((name) => [name, join(prefix, 'bin', sourceOf(name).command ?? name)]);
  }).finally(() => clearInterval(ticker));
  host.progress(`  Done in ${elapsed()}`);
}

async function installReleases(names: Program[], platform: Platform, host: Host): Promise<void> {
  const releases = names.map((name) => {
    const release = sourceOf(name).release(platform);
    if (release) return { name, release };
    throw new Error(
      `The makers of ${name} publish no build for ${platform.os}. ` +
        'Install micromamba (brew install micromamba) and run this again, or use a Linux machine.',
    );
  });
  const { progress, env } = host;
  for (const { name, release } of releases) {
    progress(`  Downloading ${name}`);
    await stage(host, async (folder) => [
      [name, await download(release, { folder, mirror: env.POOLWRIGHT_DOWNLOAD_MIRROR, progress })],
    ]);
  }
}

/** Fills a new folder, and only then links its programs into `bin`, so that none is ever seen half made. */
async function stage(host: Host, fill: (folder: string) => Promise<[Program, string][]>): Promise<void> {
  const folder = await mkdtemp(join(cacheOf(host), 'install-'));
  try {
    const programs = await fill(folder);
    const absent = programs.find(([, path]) => !isExecutable(path));
    if (absent) throw new Error(`The installation has no ${absent[0]}`);
    for (const [name, path] of programs) {
      await symlink(path, join(folder, `${name}.link`));
      await rename(join(folder, `${name}.link`), join(cacheOf(host), 'bin', name));
    }
  } catch (error) {
    await rm(folder, { recursive: true, force: true });
    throw error;
  }
}
