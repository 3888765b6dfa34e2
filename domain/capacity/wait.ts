import { describePause, type Pause } from '../controls/pause.ts';
import { clockTime } from '../time.ts';
import { describeCap, type Cap } from './limits.ts';

export interface Line {
  cap: Cap;
  place: number;
  needed: number;
  free: number;
  /** The first few owners in the line, and those that hold the most under the cap. */
  ahead?: string[];
  holders?: [owner: string, chips: number][];
}

function describeLine({ cap, place, needed, free, ahead = [], holders = [] }: Line): string {
  const more = place - 1 - ahead.length;
  const behind =
    ahead.length > 0 ? `, behind ${ahead.join(', ')}${more > 0 ? ` and ${more} other(s)` : ''}` : '';
  const held = holders.map(([owner, chips]) => `${owner} holds ${chips}`).join(', ');
  return `it is number ${place} in line for ${describeCap(cap)}, and needs ${needed} with ${free} free${behind}${held && ` (${held})`}`;
}

/** Why a pool has no lease yet. */
export type Wait =
  | { kind: 'Pause'; pause: Pause }
  | { kind: 'Count' }
  | { kind: 'Turn'; concurrency: number }
  | { kind: 'Line'; lines: Line[] }
  /** `alone` is false when only the pools already made for its owner take it over the cap. */
  | { kind: 'TooLarge'; cap: Cap; chips: number; alone: boolean }
  /** With no `until`, another pool is probing. `afterError` when no offering is known to be scarce. */
  | {
      kind: 'Capacity';
      needs: string[];
      until?: number;
      afterError?: boolean;
      /** The words of a limit that stops every offering, such as the one on a cluster's pools. */
      limit?: string;
    };

const ON = {
  Pause: { on: 'Pause', what: 'an operator', event: 'ProvisioningPaused' },
  Limit: { on: 'Limit', what: 'chips', event: 'WaitingForChipLimit' },
  Turn: { on: 'Turn', what: 'its turn', event: 'WaitingForTurn' },
  Capacity: { on: 'Capacity', what: 'capacity', event: 'WaitingForCapacity' },
  Error: { on: 'Error', what: 'another try after an error', event: 'WaitingAfterError' },
} as const;

export function describeWait(wait: Wait): (typeof ON)[keyof typeof ON] & { detail: string } {
  switch (wait.kind) {
    case 'Pause':
      return { ...ON.Pause, detail: describePause(wait.pause) };
    case 'Count':
      return { ...ON.Limit, detail: 'the chips already held are being counted' };
    case 'Turn':
      return {
        ...ON.Turn,
        detail: `${wait.concurrency} creates are under way, which is all that CONCURRENCY allows`,
      };
    case 'Line':
      return { ...ON.Limit, detail: wait.lines.map(describeLine).join('; ') };
    case 'TooLarge': {
      const { cap, chips, alone } = wait;
      const detail = alone
        ? `it needs ${chips} chips and can never fit ${describeCap(cap)} (CHIP_LIMITS)`
        : `with the pools already made for it, it would hold ${chips} chips, which is over ${describeCap(cap)}`;
      return { ...ON.Limit, detail };
    }
    case 'Capacity': {
      const when =
        wait.until === undefined
          ? ', which another pool is trying for now'
          : `; next try ${clockTime(wait.until)}`;
      return {
        ...(wait.afterError ? ON.Error : ON.Capacity),
        detail: `it needs ${wait.needs.join(' or ')}${wait.limit ? ` (${wait.limit})` : ''}${when}`,
      };
    }
  }
}
