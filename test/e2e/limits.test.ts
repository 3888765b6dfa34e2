import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { JobSet } from '../../domain/kubernetes.ts';
import { CLI, packagePath } from '../../sandbox/paths.ts';
import { capacityAt } from '../../workflows/ids.ts';
import { capacityKit, type Host } from '../support/capacity.ts';
import { poolwright } from '../support/cli.ts';
import { completeJobSet, concurrently, deleteJobSet, eventually, useSandbox } from '../support/index.ts';
import { poolsOf } from '../support/job-set-steps.ts';

/** Each case has an accelerator to itself. Its hosts have four chips. */
const LIMITS = {
  'tpu-v6e-slice': 8,
  '*/tpu-v5-lite-podslice': 4,
  'tpu-v5-lite-device': 8,
  'tpu-v5p-slice': 4,
  'tpu-v4-podslice': 4,
  'tpu-v3-device': 8,
  'tpu-v4-lite-device': 4,
  tpu7: 8,
};

const PRIORITY_CLASS = `
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: { name: urgent }
value: 1000
preemptionPolicy: Never
`;

describe('limits and pause', () => {
  const CHIP_LIMITS = Object.entries(LIMITS)
    .map(([scope, chips]) => `${scope}=${chips}`)
    .join(',');
  const rig = useSandbox({
    crds: ['JobSet'],
    // A JobSet that has got no machine for a whole cool-down stands aside, and none here is meant to.
    env: { CHIP_LIMITS, CLOUD_CALL_TIMEOUT: '5s', PARTIAL_CAPACITY_TIMEOUT: '8s', OFFERING_COOLDOWN: '10m' },
  });
  const { submit, running, lives, holdings, creates, ledger, leaveWarm, untilGone } = capacityKit(rig);

  const finish = (jobSet: JobSet) => completeJobSet(rig.kube, jobSet);
  const inLine = (jobSet: JobSet, place: number) =>
    rig.untilEvent(jobSet, 'WaitingForChipLimit', new RegExp(`number ${place} in line`));
  const peakOf = (host: Host) => rig.cloud.ledger.peakChips(({ machineType }) => machineType === host);

  describe('with two workers', () => {
    before(() => rig.startWorker());

    concurrently({
      "serves a burst without passing the cluster's limit": async () => {
        const names = ['burst1', 'burst2', 'burst3', 'burst4', 'burst5'];
        const burst = await Promise.all(names.map((name) => submit(name, 'ct6e-standard-4t')));
        await eventually(() => rig.cloud.pools(/^burst/).length === 2);
        await Promise.all(burst.map(async (jobSet) => finish(await running(jobSet))));
        assert.equal(peakOf('ct6e-standard-4t'), 8);
      },

      'holds a namespace to its limit, and no other with it': async () => {
        const host = 'ct5lp-hightpu-4t';
        const namespace = await rig.namespace('team');
        const first = await running(submit('ours1', host, { namespace }));
        const second = await submit('ours2', host, { namespace });
        const why = `number 1 in line for namespace ${namespace}'s limit of 4 tpu-v5-lite-podslice chips, and needs 4 with 0 free`;
        await rig.untilEvent(second, 'WaitingForChipLimit', new RegExp(why));
        await running(submit('theirs', host));
        await finish(first);
        await running(second);
        assert.equal(
          rig.cloud.ledger.peakChips(({ name }) => name.startsWith('ours')),
          4,
        );
      },

      'admits a JobSet whole or not at all, and lets no smaller one pass it': async () => {
        const host = 'ct5l-hightpu-4t';
        const holder = await running(submit('holder', host));
        const pair = await submit('pair', host, { slices: 2 });
        await rig.untilEvent(pair, 'WaitingForChipLimit', /needs 8 with 4 free/);
        const small = await submit('small', host, { namespace: pair.metadata.namespace });
        await inLine(small, 2);
        assert.deepEqual([creates('pair'), creates('small')], [[], []]);

        await finish(holder);
        await running(pair);
        await inLine(small, 1);
        assert.equal(peakOf(host), 8);
      },

      'goes by priority and then age': async () => {
        const host = 'ct5p-hightpu-4t';
        const namespace = await rig.namespace();
        await rig.sandbox.apply(PRIORITY_CLASS);
        const blocker = await running(submit('blocker', host));
        const older = await submit('older', host, { namespace });
        await inLine(older, 1);
        const younger = await submit('younger', host, { namespace });
        await inLine(younger, 2);
        const urgent = await submit('urgent', host, { podSpec: { priorityClassName: 'urgent' } });
        await inLine(urgent, 1);
        await inLine(younger, 3);

        for (const jobSet of [blocker, urgent, older]) await finish(await running(jobSet));
        await running(younger);
        assert.equal(peakOf(host), 4);
      },

      'tells a JobSet that it can never fit, and serves those behind it': async () => {
        const giant = await submit('giant', 'ct4p-hightpu-4t', { slices: 2 });
        await rig.untilEvent(
          giant,
          'WaitingForChipLimit',
          /needs 8 chips and can never fit the cluster's limit of 4/,
        );
        await running(submit('modest', 'ct4p-hightpu-4t'));
        assert.deepEqual(creates('giant'), []);
        await deleteJobSet(rig.kube, giant);
      },

      'has one of two warm slices give way to a JobSet that needs its share': async () => {
        const host = 'ct3-hightpu-4t';
        const [first, second] = await Promise.all([leaveWarm('idle1', host), leaveWarm('idle2', host)]);
        await running(submit('needy', host));
        const events = [...(await rig.events(first)), ...(await rig.events(second))];
        const deletes = events.filter(({ reason }) => reason === 'NodePoolDeletionStarted');
        assert.equal(deletes.length, 1);
        assert.match(deletes[0].message, /a waiting workload needs the chips that it kept warm/);
        assert.deepEqual([rig.cloud.pools(/^idle/).length, peakOf(host)], [1, 8]);
      },

      'passes on the share of a JobSet that is deleted while it waits for capacity': async () => {
        const host = 'ct4l-hightpu-4t';
        rig.cloud.capacity.setStock({ pool: poolsOf('quitter'), nodes: 0 });
        const quitter = await submit('quitter', host);
        await rig.untilEvent(quitter, 'WaitingForCapacity');
        const next = await submit('successor', host);
        await inLine(next, 1);
        await deleteJobSet(rig.kube, quitter);
        await finish(await running(next));
      },

      'frees two JobSets that each sit on half of the limit': async () => {
        const host = 'tpu7-standard-4t';
        await Promise.all([leaveWarm('left', host), leaveWarm('right', host)]);
        const namespace = await rig.namespace();
        const [elder, junior] = [
          await submit('elder', host, { namespace, lane: 'left', slices: 2 }),
          await submit('junior', host, { namespace, lane: 'right', slices: 2 }),
        ];
        await finish(await Promise.any([running(elder), running(junior)]));
        await Promise.all([deleteJobSet(rig.kube, elder), deleteJobSet(rig.kube, junior)]);
        assert.equal(peakOf(host), 8);
      },
    });
  });

  describe('one at a time', () => {
    it('counts what is held again after Temporal loses its database', async () => {
      const host = 'ct6e-standard-4t';
      const [first] = await Promise.all([running(submit('kept1', host)), running(submit('kept2', host))]);
      await rig.killWorkers();
      const late = await submit('late', host);
      await rig.sandbox.restartTemporal({ loseDatabase: true });
      await rig.startWorker();

      await rig.untilEvent(late, 'WaitingForChipLimit', /number 1 in line .* with 0 free/);
      assert.deepEqual(creates('late'), []);
      await finish(first);
      await running(late);
      assert.equal(peakOf(host), 8);
    });

    it('stays paused, and within its limits, through restarts while releases go on', async () => {
      const host = 'tpu7x-standard-1t';
      const leaving = await running(submit('leaving', host));
      assert.match(
        (await poolwright(rig.env, 'pause')).stdout,
        /^Creates are paused until `poolwright resume` \(by .+\)/,
      );
      const held = await submit('held', host);
      const overLimit = await submit('over', 'ct6e-standard-4t');
      await rig.untilEvent(held, 'ProvisioningPaused', /until `poolwright resume`/);

      await rig.worker.stop();
      await rig.sandbox.restartTemporal();
      await rig.startWorker();
      await finish(leaving);
      await untilGone('leaving');
      assert.equal((await ledger()).paused, true);
      assert.deepEqual(creates('held'), []);

      await rig.workflow(capacityAt).signal('resume');
      await running(held);
      await rig.untilEvent(overLimit, 'WaitingForChipLimit', /with 0 free/);
      assert.deepEqual(lives('over'), []);
    });

    it('pauses around the command that examples/while-paused.sh is given, even if it fails', async () => {
      const env = { ...rig.env, PATH: process.env.PATH, POOLWRIGHT: `${process.execPath} ${CLI}` };
      const script = packagePath('examples/while-paused.sh');
      await assert.rejects(promisify(execFile)('sh', [script, 'sh', '-c', 'echo working; exit 3'], { env }), {
        code: 3,
        stdout: /paused.*\nworking\n.*resumed/,
      });
      assert.equal((await ledger()).paused, false);

      await poolwright(rig.env, 'pause');
      await promisify(execFile)('sh', [script, 'true'], { env });
      assert.equal((await ledger()).paused, true);
      await poolwright(rig.env, 'resume');
    });

    it("counts a pool whose create's reply is lost just before a pause", async () => {
      const host = 'ct4l-hightpu-4t';
      rig.cloud.faults.loseReply({ verb: 'create', pool: poolsOf('unheard'), withhold: true, times: 1 });
      const unheard = await submit('unheard', host);
      await eventually(() => lives('unheard').length === 1);
      await rig.workflow(capacityAt).signal('pause');
      const urgent = await submit('overtaker', host, { podSpec: { priorityClassName: 'urgent' } });
      await rig.untilEvent(unheard, 'NodePoolCreationFailed');
      await eventually(async () => assert.equal((await ledger()).creating, 0));

      await rig.workflow(capacityAt).signal('resume');
      await rig.untilEvent(urgent, 'WaitingForChipLimit', /with 0 free/);
      await finish(unheard);
      await running(urgent);
      assert.equal(peakOf(host), 4);
    });

    it('pauses on a plain signal and resumes on the command', async () => {
      await rig.workflow(capacityAt).signal('pause');
      const jobSet = await submit('signalled', 'tpu7x-standard-1t');
      await rig.untilEvent(jobSet, 'ProvisioningPaused');
      const mistaken = await poolwright({ ...rig.env, CLUSTER_ID: 'typo' }, 'resume');
      assert.match(mistaken.stderr, /No worker has run for cluster typo/);
      assert.deepEqual(creates('signalled'), []);
      assert.match((await poolwright(rig.env, 'resume')).stdout, /Creates have resumed/);
      await running(jobSet);
      assert.deepEqual(holdings('signalled'), ['on-demand a']);
    });
  });
});
