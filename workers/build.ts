// The steps of `npm run build` that follow the compiler.
import { chmod, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { BUNDLE_PATH } from './bundle.ts';

const pathTo = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

async function bundleWorkflows(): Promise<void> {
  const workflowsPath = pathTo('../workflows/index.js');
  const { code } = await bundleWorkflowCode({
    workflowsPath,
    // Or each run would evaluate, and keep, its own copy of every module. No module may hold state.
    preloadModules: [workflowsPath],
    logger: new DefaultLogger('WARN'),
  });
  await writeFile(BUNDLE_PATH, withoutSources(code));
}

/** Stack traces need only the mappings, and each of the worker's threads holds several copies of the rest. */
function withoutSources(bundle: string): string {
  const start = bundle.lastIndexOf('base64,') + 'base64,'.length;
  const map = JSON.parse(Buffer.from(bundle.slice(start), 'base64').toString()) as object;
  const slim = JSON.stringify({ ...map, sourcesContent: undefined });
  return bundle.slice(0, start) + Buffer.from(slim).toString('base64');
}

/** Leaves out the generated API, which we never call. */
const bundleKubeConfig = (): Promise<unknown> =>
  build({
    entryPoints: [pathTo('../../kubernetes/official-client.ts')],
    outfile: pathTo('../kubernetes/official-client.js'),
    bundle: true,
    platform: 'node',
    format: 'esm',
    external: ['hpagent', 'socks-proxy-agent'],
    // Its CommonJS dependencies require Node's own modules.
    banner: {
      js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);",
    },
  });

await Promise.all([bundleWorkflows(), bundleKubeConfig(), chmod(pathTo('cli.js'), 0o755)]);
