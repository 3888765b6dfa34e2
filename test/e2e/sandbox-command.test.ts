import assert from 'node:assert/strict';
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { mkdtemp, readdir, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Child, run } from '../../sandbox/child.ts';
import { CLI } from '../../sandbox/paths.ts';

describe('poolwright sandbox', function () {
  this.timeout(240_000);
  let root: string;
  let command: Child | undefined;
  before(async () => (root = await mkdtemp(join(tmpdir(), 'sandbox-command-'))));
  after(async () => {
    await command?.kill();
    await rm(root, { recursive: true });
  });

  it('serves a shell that sources its env file, and leaves nothing running after Ctrl-C', async () => {
    const dir = join(root, "somebody's folder");
    const args = [CLI, 'sandbox', '--dir', dir, '--cloud', 'aks', '--no-worker', '--without', 'jobset'];
    command = new Child({ path: process.execPath, args, env: process.env, log: join(root, 'output.log') });
    const uiUrl = await command.ready(async () => /Web UI +(\S+)/.exec(command!.logs())?.[1] ?? false);
    assert.equal((await fetch(uiUrl)).status, 200);

    const inShell = (line: string) => run('sh', ['-c', `. "$0" && ${line}`, join(dir, 'env')]);
    assert.match(await inShell('kubectl get crds --cache-dir= -o name'), /jobsets.*nodeclaims.*poolclasses/s);
    assert.match(await inShell('temporal operator cluster health'), /SERVING/);
    assert.match(await inShell('echo $PROVIDER && poolwright --version'), /^aks\n\d+\.\d+/);

    assert.match(
      await inShell('poolwright sandbox stockout --zone eastus2-1'),
      /no machines left in eastus2-1/,
    );
    await assert.rejects(inShell('poolwright sandbox preempt none'), /There is no pool or Node none/);

    const webhooks = await inShell('kubectl get mutatingwebhookconfigurations --cache-dir= -o name');
    assert.match(webhooks, /^\S+\/leader-worker-set-groups\n$/);
    const certificate = new X509Certificate(await inShell('cat "$SANDBOX_CERT_DIR/tls.crt"'));
    assert.ok(certificate.checkIP('127.0.0.1'));
    assert.ok(
      certificate.checkPrivateKey(createPrivateKey(await inShell('cat "$SANDBOX_CERT_DIR/tls.key"'))),
    );

    const programs = async () =>
      (await run('ps', ['-Aww', '-o', 'args='])).split('\n').filter((line) => line.includes(dir));
    assert.equal((await programs()).length, 6);
    process.kill(command.pid!, 'SIGINT');
    assert.equal(await command.exited, 0);
    assert.deepEqual(await programs(), []);
    assert.deepEqual(await readdir(dir), ['logs']);
  });
});
