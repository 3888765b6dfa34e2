// The build bundles what this exports, since the whole package would take 20 MB more in each worker.
export { KubeConfig } from '@kubernetes/client-node';
