// The official client starts an exec plugin for every request that finds no token, and can neither end one
// that hangs nor forget a token that was rejected. So plugins and token files are handled here.
import { execFile } from 'node:child_process';
import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import type { Loaded } from './kubeconfig.ts';
import { KubeConfig } from './official-client.ts';

const REREAD_AFTER = 60_000;

interface Credential {
  token?: string;
  cert?: string;
  key?: string;
  expiresAt: number;
}

interface Plugin {
  command: string;
  args?: string[] | null;
  env?: { name: string; value: string }[] | null;
  apiVersion?: string;
}

interface PluginStatus {
  token?: string;
  clientCertificateData?: string;
  clientKeyData?: string;
  expirationTimestamp?: string;
}

/** Adds TLS settings and credentials to a request. Resolves to what to call if the server rejects them. */
export type Authenticate = (options: RequestOptions) => Promise<() => void>;

export function authenticator({ config, tokenFile }: Loaded, pluginTimeout: number): Authenticate {
  const [cluster, user] = [config.getCurrentCluster(), config.getCurrentUser()];
  const plugin = user?.exec as Plugin | null | undefined;
  const obtain = tokenFile
    ? (): Promise<Credential> => readToken(tokenFile)
    : plugin && !user?.token && ((): Promise<Credential> => runPlugin(plugin, pluginTimeout));

  if (!obtain || !cluster || !user) {
    return async (options) => {
      await config.applyToHTTPSOptions(options);
      return () => undefined;
    };
  }

  const rest = new KubeConfig();
  rest.loadFromClusterAndUser(cluster, { ...user, exec: undefined });
  let held: Credential | undefined;
  let pending: Promise<Credential> | undefined;

  return async (options) => {
    if (!held || held.expiresAt <= Date.now()) {
      held = await (pending ??= obtain().finally(() => (pending = undefined)));
    }
    const used = held;
    await rest.applyToHTTPSOptions(options);
    if (used.token)
      options.headers = Object.assign({}, options.headers, { Authorization: `Bearer ${used.token}` });
    if (used.cert) Object.assign(options, { cert: used.cert, key: used.key });
    return () => {
      // A late 401 must not cost the credential that has already replaced this one.
      if (held === used) held = undefined;
    };
  };
}

async function readToken(file: string): Promise<Credential> {
  const token = (await readFile(file, 'utf8')).trim();
  if (!token) throw new Error(`The token file ${file} is empty`);
  return { token, expiresAt: Date.now() + REREAD_AFTER };
}

async function runPlugin({ command, args, env, apiVersion }: Plugin, timeout: number): Promise<Credential> {
  const variables = {
    ...process.env,
    KUBERNETES_EXEC_INFO: JSON.stringify({
      apiVersion,
      kind: 'ExecCredential',
      spec: { interactive: false },
    }),
    ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
  };
  const output = await new Promise<string>((resolve, reject) => {
    const options = { env: variables, timeout, killSignal: 'SIGKILL' } as const;
    execFile(command, args ?? [], options, (error, stdout, stderr) => {
      // The error's own message repeats the arguments, which may hold a secret.
      const why = error?.killed ? `did not finish in ${timeout / 1000}s` : `failed (${String(error?.code)})`;
      if (error) reject(new Error(`The credential plugin ${command} ${why}. ${stderr.slice(0, 500)}`.trim()));
      else resolve(stdout);
    }).stdin?.end();
  });

  const { token, clientCertificateData: cert, clientKeyData: key, expirationTimestamp } = statusIn(output);
  if (!token && !cert) throw new Error(`The credential plugin ${command} printed no credential`);
  return { token, cert, key, expiresAt: Date.parse(expirationTimestamp ?? '') || Infinity };
}

/** A parser's error would quote the output. */
function statusIn(output: string): PluginStatus {
  try {
    return (JSON.parse(output) as { status?: PluginStatus }).status ?? {};
  } catch {
    return {};
  }
}
