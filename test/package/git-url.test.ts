import { packagePath } from '../../sandbox/paths.ts';
import { assertGoodDemo, useInstall } from '../support/install.ts';

describe('the latest commit, installed from a git URL', function () {
  this.timeout(600_000);
  const installed = useInstall(async () => `git+file://${packagePath('.')}`);

  it('runs the demo to its end, with no pool duplicated or leaked', async () => {
    assertGoodDemo(await installed.poolwright('demo'));
  });
});
