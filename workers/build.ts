// The steps of `npm run build` that follow the compiler.
import { chmod, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { BUNDLE_PATH } from './bundle.ts';

const pathTo = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

async function bundleWorkflows(): Promise<void> {
  const { code } = await bundleWorkflowCode({
    workflowsPath: pathTo('../workflows/index.js'),
    workflowInterceptorModules: [pathTo('../workflows/query-guard.js')],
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

/** `KubeConfig` imports a thousand generated modules that it never runs, which cost 50 MB and a second. */
async function slimKubeConfig(): Promise<void> {
  await build({
    entryPoints: [pathTo('../../activities/kube/kubeconfig.ts')],
    outfile: pathTo('../activities/kube/kubeconfig.js'),
    bundle: true,
    format: 'esm',
    platform: 'node',
    logLevel: 'warning',
    banner: {
      js: "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);",
    },
    plugins: [
      {
        name: 'without-the-generated-api',
        setup(plugin) {
          plugin.onLoad({ filter: /client-node.dist.gen.index\.js$/ }, ({ path }) => ({
            contents: "export * from './configuration.js'; export * from './servers.js';",
            resolveDir: join(path, '..'),
          }));
        },
      },
    ],
  });
}

await Promise.all([bundleWorkflows(), slimKubeConfig(), chmod(pathTo('cli.js'), 0o755)]);
