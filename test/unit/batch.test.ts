import assert from 'node:assert/strict';
import { setImmediate as tick } from 'node:timers/promises';
import { batchedBy } from '../../activities/batch.ts';

describe('calls batched by key', () => {
  it('share only a call that starts after they came, and never wait for another key', async () => {
    const calls: string[] = [];
    const ends: (() => void)[] = [];
    const send = batchedBy<number, string>((key, items) => {
      const call = `${key}:${items.join()}`;
      calls.push(call);
      return new Promise((resolve) => ends.push(() => resolve(call)));
    });

    const first = send('a', 1);
    await tick();
    const later = [send('a', 2), send('b', 3), send('a', 4)];
    await tick();
    assert.deepEqual(calls, ['a:1', 'b:3']);
    while (ends.length > 0) {
      ends.shift()?.();
      await tick();
    }
    assert.deepEqual(await Promise.all([first, ...later]), ['a:1', 'a:2,4', 'b:3', 'a:2,4']);
  });

  it('do not pass a failure on to the next call', async () => {
    const send = batchedBy<boolean, string>(async (_, [works]) => (works ? 'done' : assert.fail('broken')));
    await assert.rejects(send('a', false), /broken/);
    assert.equal(await send('a', true), 'done');
  });
});
