import type { Messenger } from '../../activities/messenger.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import * as messages from '../../workflows/messages.ts';
import { print, printJson, type OutputFormat } from './output.ts';
import { tellCapacity } from './tell-capacity.ts';

export async function runPause(
  paused: boolean,
  output: OutputFormat,
  messenger: Messenger,
  settings: Settings,
): Promise<number> {
  const { clusterId } = settings;
  const signal = paused ? messages.pause : messages.resume;
  await tellCapacity(
    messenger,
    settings,
    signal.name,
    (handle) => handle.signal(signal),
    (memo) => memo.paused === paused,
  );
  if (output === 'json') printJson({ cluster: clusterId, paused });
  else if (paused) print(`New creates are paused in ${clusterId}. Releases, drains and collection carry on.`);
  else print(`Creates have resumed in ${clusterId}.`);
  return 0;
}
