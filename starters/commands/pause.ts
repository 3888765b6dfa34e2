import type { Messenger } from '../../activities/messenger.ts';
import {
  describePauseScope,
  endOf,
  extended,
  isWholeCluster,
  pauseFrom,
  PauseInput,
  sameScope,
  type Pause,
} from '../../domain/controls/pause.ts';
import { pausePatch } from '../../domain/controls/stored.ts';
import type { CapacityMemo } from '../../domain/insight/memos.ts';
import { providerOf } from '../../domain/providers/index.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import * as messages from '../../workflows/messages.ts';
import { print, printJson, type OutputFormat } from './output.ts';
import { formatPause } from './status-text.ts';
import { checked, tellCapacity, warnUnprotected } from './tell-capacity.ts';

/** A pause's end is set by Temporal's clock. */
const CLOCK_SKEW = 30_000;

export type PauseOptions = PauseInput & { output: OutputFormat };

/** A misspelt scope would pause nothing, and say that it had. */
function checkScope({ zone, accelerator }: PauseInput, settings: Settings): void {
  const provider = providerOf(settings);
  const problem = zone && provider.zoneProblem(zone, settings.cloud);
  if (problem) throw new Error(`--zone: ${problem}`);
  if (accelerator && !provider.acceleratorTypes.includes(accelerator))
    throw new Error(
      `--accelerator is "${accelerator}"; it must be one of ${provider.acceleratorTypes.join(', ')}`,
    );
}

/** A worker of format 1 publishes only the switch. */
const pausesIn = ({ paused, pauses }: CapacityMemo): Pause[] => pauses ?? (paused ? [{}] : []);

/** The exit code is 1 while a freeze is not saved. */
export async function runPause(
  { output, ...options }: PauseOptions,
  messenger: Messenger,
  settings: Settings,
): Promise<number> {
  const input = checked(options, PauseInput);
  checkScope(input, settings);
  const asked = pauseFrom(input, Date.now());
  const isAsAsked = (pause: Pause): boolean => {
    const { deletes, by, reason } = extended(pause, asked);
    const lastsAsLong = endOf(pause) >= endOf(asked) - CLOCK_SKEW;
    return (
      sameScope(pause, asked) &&
      Boolean(deletes) === Boolean(pause.deletes) &&
      by === pause.by &&
      reason === pause.reason &&
      lastsAsLong
    );
  };
  const saved = await tellCapacity(
    messenger,
    settings,
    'pause',
    (handle) => handle.signal(messages.pause, input),
    (memo) => (memo.pauses ? memo.pauses.some(isAsAsked) : memo.paused),
  );
  if (!saved && asked.deletes) return warnUnprotected(pausePatch({}, asked, Date.now()), settings);

  const pauses = saved ? pausesIn(saved) : [asked];
  if (output === 'json')
    printJson({ cluster: settings.clusterId, paused: pauses.some(isWholeCluster), pauses });
  else print(pauses.map(formatPause).join('\n'));
  return 0;
}

export async function runResume(
  { output, ...options }: PauseOptions,
  messenger: Messenger,
  settings: Settings,
): Promise<number> {
  const input = checked(options, PauseInput);
  const saved = await tellCapacity(
    messenger,
    settings,
    'resume',
    (handle) => handle.signal(messages.resume, input),
    (memo) => !pausesIn(memo).some((pause) => input.all ?? sameScope(pause, input)),
  );
  const pauses = saved ? pausesIn(saved) : [];
  const scope = describePauseScope(input);
  if (output === 'json')
    printJson({ cluster: settings.clusterId, paused: pauses.some(isWholeCluster), pauses });
  else if (pauses.length === 0) print(`Creates have resumed in ${settings.clusterId}.`);
  else {
    print(
      `No pause is left on ${scope || 'the whole cluster'}. These stand until they are resumed by scope, or with --all:`,
    );
    print(pauses.map(formatPause).join('\n'));
  }
  return 0;
}
