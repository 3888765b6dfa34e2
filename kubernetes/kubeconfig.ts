import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, join, resolve } from 'node:path';
import { parse } from 'yaml';
import { KubeConfig } from './official-client.ts';

export interface Loaded {
  config: KubeConfig;
  /** The current user's `tokenFile`, a key that the official client drops. */
  tokenFile?: string;
}

interface Users {
  users?: { name: string; user?: { tokenFile?: string } }[] | null;
}

/** From the given file, else from `KUBECONFIG`, the home folder or the pod's service account. */
export function loadKubeconfig(file?: string): Loaded {
  const config = new KubeConfig();
  if (file) config.loadFromFile(file);
  else config.loadFromDefault();
  // With nothing to load, the official client guesses at an insecure local port.
  if (config.getCurrentContext() === 'loaded-context') {
    throw new Error('No Kubernetes cluster is configured: set KUBECONFIG, or run in a pod');
  }

  const files = file
    ? [file]
    : (process.env.KUBECONFIG || join(homedir(), '.kube', 'config')).split(delimiter);
  const [tokenFile] = files.filter(existsSync).flatMap((each) => {
    const { users } = (parse(readFileSync(each, 'utf8'), { logLevel: 'silent' }) ?? {}) as Users;
    const named = users?.find(({ name }) => name === config.getCurrentUser()?.name)?.user?.tokenFile;
    return named ? resolve(dirname(each), named) : [];
  });
  return { config, tokenFile };
}
