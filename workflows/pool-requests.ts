import { ApplicationFailure, currentUpdateInfo, setHandler } from '@temporalio/workflow';
import { define } from 'superstruct';
import { isOwner, isWorkload, type WorkloadOwner } from '../domain/owner.ts';
import type { Request } from '../domain/pools/state.ts';
import type { Effect } from '../domain/pools/step.ts';
import * as messages from './messages.ts';
import { onSignal } from './signals.ts';

type Answer = Omit<Effect & { kind: 'answer' }, 'kind'>;

const Workload = define<WorkloadOwner>('workload', (value) => isOwner(value) && isWorkload(value));

/** With no stack trace, which the CLI would print under the message. */
const refusal = (message: string): ApplicationFailure =>
  Object.assign(ApplicationFailure.nonRetryable(message, 'Refused'), { stack: '' });

/** Passes people's requests to a pool's next pass, and keeps each update waiting for that pass's answer. */
export class PoolRequests {
  private readonly waiting = new Map<string, (answer: Answer) => void>();

  constructor(receive: (request: Request) => void) {
    onSignal(messages.replaceFor, Workload, (owner) => receive({ do: 'replace', for: owner }));
    for (const name of ['replace', 'delete', 'release'] as const) {
      const ask = (): Promise<string> =>
        new Promise((resolve, reject) => {
          const id = currentUpdateInfo()?.id ?? '';
          this.waiting.set(id, ({ refused, message }) =>
            refused ? reject(refusal(message)) : resolve(message),
          );
          receive({ do: name, id });
        });
      // An input such as {"dryRun":true} must not be taken for consent.
      const validator = (...input: unknown[]): void => {
        if (input.length > 0) throw refusal(`The update ${name} takes no input.`);
      };
      setHandler(messages.requests[name], ask, { validator });
    }
  }

  answer(answer: Answer): void {
    this.waiting.get(answer.id)?.(answer);
    this.waiting.delete(answer.id);
  }

  refuseAll(message: string): void {
    for (const id of this.waiting.keys()) this.answer({ id, refused: true, message });
  }
}
