import { ALL_WORKLOAD_KINDS, type WorkloadKind } from '../owner.ts';

/** What `poolwright explain` is asked about. */
export interface Target {
  kind: WorkloadKind | 'NodeClaim' | 'Pool' | 'Node';
  name: string;
}

const KINDS = [...ALL_WORKLOAD_KINDS, 'NodeClaim', 'Pool', 'Node'] as const;

/** Kinds that get pools through the objects that they make. */
const MAKERS = {
  CronJob: 'Job',
  RayJob: 'RayCluster',
  RayService: 'RayCluster',
  TrainJob: 'JobSet',
  PathwaysJob: 'JobSet',
};

const SHORT_NAMES: Partial<Record<string, string>> = {
  CronJob: 'cj',
  Deployment: 'deploy',
  LeaderWorkerSet: 'lws',
  Node: 'no',
  Pod: 'po',
  Pool: 'nodepool',
  ProvisioningRequest: 'provreq',
  StatefulSet: 'sts',
};

/** `KIND/NAME`, with the kind in either number, short or with its group, and in any case, as kubectl takes it. */
export function parseTarget(text: string): Target | { problem: string } {
  const [, word = '', name = ''] = /^([a-z]+)(?:\.[a-z0-9.-]+)?\/([^/\s]+)$/i.exec(text) ?? [];
  const isMeant = (kind: string): boolean =>
    [kind, `${kind}s`, SHORT_NAMES[kind]].some((each) => each?.toLowerCase() === word.toLowerCase());
  const kind = KINDS.find(isMeant);
  if (kind) return { kind, name };

  const [maker, made] = Object.entries(MAKERS).find(([each]) => isMeant(each)) ?? [];
  return {
    problem: made
      ? `a ${maker} gets pools through a ${made}, so write ${made.toLowerCase()}/NAME or pod/NAME`
      : `write KIND/NAME, where KIND is one of ${KINDS.join(', ').toLowerCase()}`,
  };
}
