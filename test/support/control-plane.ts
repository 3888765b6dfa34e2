import { rmSync } from 'node:fs';
import { ControlPlane } from '../../sandbox/control-plane/control-plane.ts';
import { SANDBOX_PROGRAMS } from '../../sandbox/programs/catalog.ts';
import { ensurePrograms } from '../../sandbox/programs/index.ts';
import { Workspace } from '../../sandbox/workspace.ts';

let shared: ControlPlane | undefined;

/** The suites of one parallel job take turns on one control plane. A serial run shares none, as it would never exit. */
export async function sharedControlPlane() {
  if (process.env.MOCHA_WORKER_ID === undefined) return undefined;
  await shared?.empty();
  return (shared ??= await launch());
}

async function launch() {
  const workspace = await Workspace.open();
  // Its programs end with this process.
  process.once('exit', () => rmSync(workspace.dir, { recursive: true, force: true }));
  return ControlPlane.launch(workspace, await ensurePrograms(SANDBOX_PROGRAMS));
}
