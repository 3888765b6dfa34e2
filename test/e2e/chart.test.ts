import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { parse, parseAllDocuments } from 'yaml';
import { describePermissions, doctorsPermissions, permissionsFor } from '../../domain/insight/permissions.ts';
import { WORKLOAD_KINDS } from '../../domain/owner.ts';
import { SETTING_NAMES } from '../../domain/settings/near-misses.ts';
import { parsePlanSettings, parseSettings } from '../../domain/settings/parse.ts';
import { VARIABLES } from '../../domain/settings/variables.ts';
import { packagePath } from '../../sandbox/paths.ts';
import { CHART, helm, valueFlags } from '../support/helm.ts';

const AKS = {
  provider: 'aks',
  aks: {
    subscriptionId: 's',
    tenantId: 't',
    resourceGroup: 'g',
    cluster: 'c',
    clientId: 'me',
    location: 'eastus',
  },
};
const NONE = { provider: 'none', clusterId: 'c' };
const EC2 = { group: 'karpenter.k8s.aws', version: 'v1', kind: 'EC2NodeClass', plural: 'ec2nodeclasses' };

async function render(values: object = {}) {
  const text = await helm('template', 'poolwright', CHART, ...valueFlags(values));
  const objects = Object.fromEntries(
    parseAllDocuments(text).map((document) => [document.get('kind'), document.toJS()]),
  );
  const pod = objects.Deployment.spec.template;
  const [container] = pod.spec.containers;
  const env = Object.fromEntries(
    container.env.map(({ name, value }: Record<string, string>) => [name, value]),
  );
  return { objects, pod, container, env };
}

describe('the Helm chart', function () {
  this.timeout(60_000);

  it('passes helm lint for every provider', async () => {
    for (const values of [{}, AKS, NONE]) {
      assert.match(await helm('lint', '--strict', CHART, ...valueFlags(values)), /0 chart\(s\) failed/);
    }
  });

  it("has the package's version, as the compose file does", () => {
    const read = (file: string) => parse(readFileSync(packagePath(file), 'utf8'));
    const { version } = read('package.json');
    assert.equal(read('deploy/poolwright/Chart.yaml').appVersion, version);
    assert.equal(read('docker-compose.yml').services.worker.image, `poolwright:${version}`);
  });

  it('takes the limits and the warm spell of examples/limits.values.yaml', async () => {
    const { env } = await render(parse(readFileSync(packagePath('examples/limits.values.yaml'), 'utf8')));
    const { capacity, pools } = parsePlanSettings(env);
    assert.deepEqual(
      capacity.limits.map(({ chips }) => chips),
      [256, 32, 128, 16],
    );
    assert.deepEqual([pools.keepWarm, pools.maxKeepWarm], [300_000, 1_800_000]);
  });

  const refusals: [string, object, RegExp][] = [
    ['an unknown provider', { provider: 'eks' }, /provider/],
    ['a misspelt key', { colector: { dryRun: true } }, /colector/],
    ['AKS without its cluster', { ...AKS, aks: { ...AKS.aks, cluster: '' } }, /aks.cluster/],
    ['no cloud and no cluster ID', { provider: 'none' }, /clusterId/],
    ['a URL for Temporal', { temporal: { address: 'https://temporal:7233' } }, /temporal.address/],
    ['a duration in words', { jobSets: { keepWarm: '10 minutes' } }, /jobSets.keepWarm/],
    ['a duration without a unit', { jobSets: { keepWarm: 10 } }, /jobSets.keepWarm/],
    ['a limit without chips', { limits: [{ accelerator: 'tpu7x' }] }, /chips/],
    ['an unknown kind of workload', { workloads: { kinds: ['CronJob'] } }, /workloads.kinds/],
    ['no kind of workload', { workloads: { kinds: [] } }, /workloads.kinds/],
    ['a pattern for a namespace', { workloads: { namespaces: ['team-*'] } }, /workloads.namespaces/],
    ['a memory limit in decimal units', { resources: { limits: { memory: '1G' } } }, /limits.memory/],
  ];
  for (const [what, values, names] of refusals) {
    it(`refuses ${what}`, () =>
      assert.rejects(render(values), ({ stderr }: { stderr: string }) => {
        assert.match(stderr, /schema/);
        assert.match(stderr, names);
        return true;
      }));
  }

  it('refuses an unknown kind of workload among the settings', () =>
    assert.rejects(
      render({ settings: { WORKLOAD_KINDS: 'Job,CronJob' } }),
      ({ stderr }: { stderr: string }) => {
        assert.ok(stderr.includes(`is "Job,CronJob". It must be ${VARIABLES.WORKLOAD_KINDS.format.valid}.`));
        return true;
      },
    ));

  it('confines the worker to the namespaces and the labels given', async () => {
    const { env } = await render({ workloads: { namespaces: ['a', 'b'], selector: '!test,team in (ml)' } });
    assert.deepEqual(parsePlanSettings(env).workloads, {
      kinds: ['JobSet'],
      namespaces: ['a', 'b'],
      selector: [
        { key: 'test', operator: 'DoesNotExist' },
        { key: 'team', operator: 'In', values: ['ml'] },
      ],
    });
  });

  it('takes a bare 0 for a duration', async () => {
    const { env } = await render({ jobSets: { maxKeepWarm: 0 } });
    assert.equal(env.KEEP_WARM_MAX, '0');
  });

  it('turns its values into the settings that they name', async () => {
    const limits = [
      { accelerator: 'tpu-v6e-slice', chips: 1_000_000 },
      { namespace: '*', accelerator: 'nvidia-l4', chips: 0 },
    ];
    const { env } = await render({
      gke: {
        projectId: 'p',
        location: 'us-east5',
        cluster: 'c',
        zones: ['us-east5-a', 'us-east5-b'],
        nodeServiceAccount: 'nodes@p',
        nodeDiskSize: 200,
        allowedNodeServiceAccounts: ['*'],
      },
      jobSets: {
        resourceTypes: ['nvidia.com/gpu'],
        capacity: ['spot'],
        defaultGpuType: 'nvidia-l4',
        defaultClass: 'usual',
        keepWarm: '1m',
        maxKeepWarm: '2m',
      },
      collector: { interval: '5m', dryRun: true },
      limits,
      nodeClasses: [EC2],
      logLevel: 'debug',
      settings: { CONCURRENCY: 7, LOG_LEVEL: 'warn' },
    });
    const { clusterId, defaults, pools, capacity, claims, collector, logLevel } = parseSettings(env);
    assert.equal(clusterId, 'p_us-east5_c');
    assert.deepEqual(
      [defaults.zones, defaults.resourceTypes, defaults.capacity],
      [['us-east5-a', 'us-east5-b'], ['nvidia.com/gpu'], ['spot']],
    );
    assert.deepEqual([defaults.serviceAccount, defaults.allowedServiceAccounts], ['nodes@p', ['*']]);
    assert.equal(defaults.disk.sizeGb, 200);
    assert.equal(defaults.poolClass, 'usual');
    assert.equal(defaults.gpuType, 'nvidia-l4');
    assert.deepEqual([pools.keepWarm, pools.maxKeepWarm], [60_000, 120_000]);
    assert.deepEqual([collector.interval, collector.dryRun], [300_000, true]);
    assert.deepEqual([capacity.limits, capacity.concurrency], [limits, 7]);
    assert.deepEqual(claims.nodeClasses, [EC2]);
    assert.equal(logLevel, 'warn');
    assert.deepEqual(
      Object.keys(env).filter((name) => !(name in VARIABLES)),
      ['NODE_OPTIONS', 'TEMPORAL_ADDRESS', 'TEMPORAL_NAMESPACE'],
    );
  });

  for (const cloud of ['gke', 'aks']) {
    it(`gives valid settings from the values in docs/install-${cloud}.md`, async () => {
      const page = readFileSync(packagePath(`docs/install-${cloud}.md`), 'utf8');
      const { env, objects, pod } = await render(parse(/```yaml\n(.*?)```/s.exec(page)![1]));
      assert.equal(parseSettings(env).cloud.provider, cloud);
      const identity =
        cloud === 'gke' ? 'iam.gke.io/gcp-service-account' : 'azure.workload.identity/client-id';
      assert.ok(objects.ServiceAccount.metadata.annotations[identity]);
      assert.equal('azure.workload.identity/use' in pod.metadata.labels, cloud === 'aks');
    });
  }

  it('sets the heap limit to half of the memory limit', async () => {
    for (const [memory, heap] of [
      ['3Gi', 1536],
      ['768Mi', 384],
    ]) {
      const { env } = await render({ resources: { limits: { memory } } });
      assert.equal(env.NODE_OPTIONS, `--max-old-space-size=${heap} --max-semi-space-size=8`);
    }
  });

  it("takes Temporal's credentials from Secrets", async () => {
    const tls = { clientSecretName: 'client', caSecretName: 'ca' };
    const { env, pod, container } = await render({ temporal: { tls, apiKey: { secretName: 'key' } } });
    const secretAt = (path: string) => {
      const mount = container.volumeMounts.find(({ mountPath }: Record<string, string>) =>
        path.startsWith(mountPath),
      );
      return pod.spec.volumes.find(({ name }: Record<string, string>) => name === mount.name).secret
        .secretName;
    };
    assert.equal(env.TEMPORAL_TLS, 'true');
    assert.equal(secretAt(env.TEMPORAL_TLS_CLIENT_CERT_PATH), 'client');
    assert.equal(secretAt(env.TEMPORAL_TLS_CLIENT_KEY_PATH), 'client');
    assert.equal(secretAt(env.TEMPORAL_TLS_SERVER_CA_CERT_PATH), 'ca');
    assert.deepEqual(
      container.env.find(({ name }: Record<string, string>) => name === 'TEMPORAL_API_KEY').valueFrom,
      {
        secretKeyRef: { name: 'key', key: 'api-key' },
      },
    );
  });

  it('takes what charts usually do, and keeps the worker off our pools all the same', async () => {
    const digest = `sha256:${'a'.repeat(64)}`;
    const inZone = { key: 'topology.kubernetes.io/zone', operator: 'In', values: ['a'] };
    const required = 'requiredDuringSchedulingIgnoredDuringExecution';
    const from = [{ namespaceSelector: { matchLabels: { team: 'monitoring' } } }];
    const { objects, pod, container, env } = await render({
      image: { digest },
      gke: { serviceAccount: 'worker@example.com' },
      serviceAccount: { annotations: { owner: 'platform' } },
      commonLabels: { team: 'platform', 'app.kubernetes.io/name': 'other' },
      extraEnv: [{ name: 'HTTPS_PROXY', value: 'http://proxy' }],
      extraEnvFrom: [{ secretRef: { name: 'more' } }],
      extraVolumes: [{ name: 'ca', configMap: { name: 'ca' } }],
      extraVolumeMounts: [{ name: 'ca', mountPath: '/ca' }],
      affinity: {
        nodeAffinity: { [required]: { nodeSelectorTerms: [{ matchExpressions: [inZone] }, {}] } },
        podAffinity: {},
      },
      networkPolicy: { enabled: true, metricsFrom: from, egress: [{ ports: [{ port: 443 }] }] },
    });
    assert.equal(container.image, `poolwright@${digest}`);
    assert.deepEqual([env.HTTPS_PROXY, container.envFrom[0].secretRef.name], ['http://proxy', 'more']);
    assert.deepEqual([container.volumeMounts[0].mountPath, pod.spec.volumes[0].name], ['/ca', 'ca']);
    assert.deepEqual(Object.keys(objects.ServiceAccount.metadata.annotations), [
      'iam.gke.io/gcp-service-account',
      'owner',
    ]);
    for (const { metadata } of [...Object.values(objects), pod])
      assert.deepEqual(
        [metadata.labels.team, metadata.labels['app.kubernetes.io/name']],
        ['platform', 'poolwright'],
      );
    const [first, second] = pod.spec.affinity.nodeAffinity[required].nodeSelectorTerms;
    assert.deepEqual(first.matchExpressions, [...second.matchExpressions, inZone]);
    assert.deepEqual(second.matchExpressions[1], {
      key: 'poolwright.dev/cluster-uid',
      operator: 'DoesNotExist',
    });
    assert.deepEqual(objects.NetworkPolicy.spec.ingress, [{ ports: [{ port: 'metrics' }], from }]);
    assert.deepEqual(objects.NetworkPolicy.spec.policyTypes, ['Ingress', 'Egress']);
    assert.equal((await render()).objects.NetworkPolicy, undefined);
  });

  it('warns of a name under settings that is no setting', async () => {
    const notes = await helm(
      'install',
      'poolwright',
      CHART,
      '--dry-run=client',
      ...valueFlags({ settings: { CONCURENCY: 8, GC_GRACE: '1m' } }),
    );
    assert.deepEqual(notes.match(/WARNING: \S+/g), ['WARNING: settings.CONCURENCY']);
    assert.deepEqual(
      readFileSync(`${CHART}/setting-names.txt`, 'utf8').trim().split('\n'),
      SETTING_NAMES.toSorted(),
    );
  });

  it('ships monitoring only when asked', async () => {
    const on = { enabled: true, labels: { release: 'prometheus' } };
    const { objects } = await render({ serviceMonitor: on, prometheusRule: on, dashboard: on });
    const { ServiceMonitor, PrometheusRule, ConfigMap, Service } = objects;
    assert.equal(ServiceMonitor.metadata.labels.release, 'prometheus');
    assert.equal(ServiceMonitor.spec.endpoints[0].port, Service.spec.ports[0].name);
    assert.equal(PrometheusRule.spec.groups[0].name, 'poolwright');
    assert.equal(JSON.parse(ConfigMap.data['poolwright.json']).title, 'Poolwright');
    const plain = await render();
    assert.deepEqual(
      ['ServiceMonitor', 'PrometheusRule', 'ConfigMap'].filter((kind) => kind in plain.objects),
      [],
    );
  });

  const grants: [string, object, readonly string[]][] = [
    ['on gke', { nodeClasses: [EC2] }, ['JobSet']],
    ['on aks', AKS, ['JobSet']],
    ['for GPUs on aks', { ...AKS, jobSets: { resourceTypes: ['nvidia.com/gpu'] } }, ['JobSet']],
    [
      'for GPUs among the settings on aks',
      { ...AKS, settings: { POD_RESOURCE_TYPE: 'a.b/c, nvidia.com/gpu' } },
      ['JobSet'],
    ],
    ['on none', NONE, ['JobSet']],
    ['for every kind', { workloads: { kinds: '*' } }, WORKLOAD_KINDS],
    ['for every kind on aks', { ...AKS, workloads: { kinds: ['*'] } }, WORKLOAD_KINDS],
    ['for every kind by name', { workloads: { kinds: WORKLOAD_KINDS } }, WORKLOAD_KINDS],
    ['for bare pods alone', { workloads: { kinds: ['Pod'] } }, ['Pod']],
    [
      'for the kinds among the settings',
      { workloads: { kinds: '*' }, settings: { WORKLOAD_KINDS: ' job, RayCluster,Job,' } },
      ['Job', 'RayCluster'],
    ],
    ['for an empty setting', { workloads: { kinds: '*' }, settings: { WORKLOAD_KINDS: '' } }, ['JobSet']],
    ["for an older chart's values", { workloads: null }, ['JobSet']],
  ];
  for (const [when, values, kinds] of grants) {
    it(`grants ${when} exactly what doctor checks`, async () => {
      const { objects, env } = await render(values);
      const granted = [objects.ClusterRole, objects.Role].flatMap(({ rules, metadata: { namespace } }) =>
        rules.flatMap(
          ({ apiGroups: [group], resources, resourceNames = [''], verbs }: Record<string, string[]>) =>
            resources.flatMap((path) => {
              const [resource, subresource] = path.split('/');
              return resourceNames.flatMap((name) =>
                verbs.map((verb) =>
                  describePermissions([{ verb, group, resource, subresource, name, namespace }]),
                ),
              );
            }),
        ),
      );
      const settings = parsePlanSettings({ ...env, POD_NAMESPACE: objects.Deployment.metadata.namespace });
      assert.deepEqual(settings.workloads.kinds, kinds);
      const checked = [...permissionsFor(settings), ...doctorsPermissions(settings)].map((one) =>
        describePermissions([one]),
      );
      assert.deepEqual(granted.sort(), checked.sort());
    });
  }
});
