import { mkdir, mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { Child, type Command } from './child.ts';
import { tryLock } from './lock.ts';

/** A sandbox's folder, and everything that must end with it. */
export class Workspace {
  private readonly cleanups: (() => unknown)[] = [];
  private closing?: Promise<void>;

  private constructor(
    readonly dir: string,
    /** Databases and keys. They go with the sandbox, because the simulated cloud's memory does. */
    readonly state: string,
  ) {}

  /** Without a folder, makes a temporary one. In a given folder, the logs stay behind. */
  static async open(given?: string): Promise<Workspace> {
    const dir = given ? resolve(given) : await mkdtemp(join(tmpdir(), 'poolwright-'));
    await mkdir(join(dir, 'logs'), { recursive: true });
    const unlock = await tryLock(join(dir, 'sandbox.lock'));
    if (!unlock) throw new Error(`Another sandbox is running in ${dir}: stop it, or choose another --dir`);
    const workspace = new Workspace(dir, await mkdtemp(join(dir, 'state-')));
    workspace.onClose(unlock);
    workspace.onClose(() => rm(given ? workspace.state : dir, { recursive: true, force: true }));
    return workspace;
  }

  /** Writes a file of the state, readable by this user alone, and returns its path. */
  async write(name: string, content: string): Promise<string> {
    const path = join(this.state, name);
    await writeFile(path, content, { mode: 0o600 });
    return path;
  }

  spawn(name: string, command: Omit<Command, 'log'>): Child {
    if (this.closing) throw new Error(`Cannot start ${name}: the sandbox has stopped`);
    // With their small heaps, the Go programs would spend a good part of their time collecting garbage.
    const env = { HOME: this.state, GOGC: '300', ...command.env };
    const child = new Child({ ...command, env, log: join(this.dir, 'logs', `${name}.log`) });
    this.onClose(() => child.kill());
    return child;
  }

  onClose(cleanup: () => unknown): void {
    this.cleanups.push(cleanup);
  }

  /** Runs every cleanup, newest first, even when one fails. */
  close(): Promise<void> {
    return (this.closing ??= (async () => {
      const failures: unknown[] = [];
      while (this.cleanups.length > 0) {
        try {
          await this.cleanups.pop()?.();
        } catch (error) {
          failures.push(error);
        }
      }
      if (failures.length > 0) throw failures[0];
    })());
  }
}
