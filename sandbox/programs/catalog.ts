const KUBERNETES = '1.34.3';
const ETCD = '3.6.5';
const TEMPORAL = '1.7.0';
const HELM = '3.19.0';
const PROMETHEUS = '3.5.0';
/** As in the Dockerfile. */
const NODE = '24.11.1';

/** As Go names them, and so as releases do. */
export interface Platform {
  os: 'linux' | 'darwin';
  arch: 'amd64' | 'arm64';
}

export interface Release {
  url: string;
  /** A file in the format of `sha256sum`, or holding a bare digest. */
  checksums: string;
  /** The program's path inside the archive, unless the download is the program itself. */
  member?: string;
}

interface Source {
  /** The conda-forge package that has it. */
  conda?: string;
  /** The Debian package that has it, where conda-forge has none. */
  debian?: string;
  /** Its name in that package, where ours differs. */
  command?: string;
  /** Undefined where its makers publish no build. */
  release: (platform: Platform) => Release | undefined;
}

function kubernetesRelease(name: string, { os, arch }: Platform): Release {
  const url = `https://dl.k8s.io/release/v${KUBERNETES}/bin/${os}/${arch}/${name}`;
  return { url, checksums: `${url}.sha256` };
}

const kubernetesServer = (name: string): Source => ({
  conda: 'kubernetes-server=1.34',
  release: (platform) => (platform.os === 'linux' ? kubernetesRelease(name, platform) : undefined),
});

export const CATALOG = {
  'kube-apiserver': kubernetesServer('kube-apiserver'),
  'kube-scheduler': kubernetesServer('kube-scheduler'),
  'kube-controller-manager': kubernetesServer('kube-controller-manager'),
  kubectl: {
    conda: 'kubernetes-client=1.34',
    release: (platform) => kubernetesRelease('kubectl', platform),
  },
  etcd: {
    conda: 'etcd',
    release({ os, arch }) {
      const folder = `https://github.com/etcd-io/etcd/releases/download/v${ETCD}`;
      const name = `etcd-v${ETCD}-${os}-${arch}`;
      const url = `${folder}/${name}.${os === 'linux' ? 'tar.gz' : 'zip'}`;
      return { url, checksums: `${folder}/SHA256SUMS`, member: `${name}/etcd` };
    },
  },
  temporal: {
    conda: `temporalio-cli>=${TEMPORAL}`,
    release({ os, arch }) {
      const folder = `https://github.com/temporalio/cli/releases/download/v${TEMPORAL}`;
      const url = `${folder}/temporal_cli_${TEMPORAL}_${os}_${arch}.tar.gz`;
      return { url, checksums: `${folder}/checksums.txt`, member: 'temporal' };
    },
  },
  helm: {
    conda: 'kubernetes-helm',
    release({ os, arch }) {
      const url = `https://get.helm.sh/helm-v${HELM}-${os}-${arch}.tar.gz`;
      return { url, checksums: `${url}.sha256sum`, member: `${os}-${arch}/helm` };
    },
  },
  promtool: {
    // conda-forge's prometheus has the server alone.
    debian: 'prometheus',
    release({ os, arch }) {
      const folder = `https://github.com/prometheus/prometheus/releases/download/v${PROMETHEUS}`;
      const name = `prometheus-${PROMETHEUS}.${os}-${arch}`;
      return {
        url: `${folder}/${name}.tar.gz`,
        checksums: `${folder}/sha256sums.txt`,
        member: `${name}/promtool`,
      };
    },
  },
  node24: {
    conda: 'nodejs=24',
    command: 'node',
    release({ os, arch }) {
      const folder = `https://nodejs.org/dist/v${NODE}`;
      const name = `node-v${NODE}-${os}-${arch === 'amd64' ? 'x64' : arch}`;
      return {
        url: `${folder}/${name}.tar.gz`,
        checksums: `${folder}/SHASUMS256.txt`,
        member: `${name}/bin/node`,
      };
    },
  },
} satisfies Record<string, Source>;

export type Program = keyof typeof CATALOG;

export const sourceOf = (name: Program): Source => CATALOG[name];

export const SANDBOX_PROGRAMS = [
  'temporal',
  'etcd',
  'kube-apiserver',
  'kube-scheduler',
  'kube-controller-manager',
  'kubectl',
] as const satisfies Program[];

export type SandboxPrograms = Record<(typeof SANDBOX_PROGRAMS)[number], string>;
