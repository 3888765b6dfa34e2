import { describeOffering, type Fault, type Offering } from '../pool.ts';
import type { Attempt } from '../protocol.ts';
import type { PoolRecord } from './state.ts';
import { eventOn, type Step } from './step.ts';

const ATTEMPTS_KEPT = 20;

const FAULTS: Record<Fault['kind'], string> = {
  Stockout: 'a stockout',
  Quota: 'a lack of quota',
  Invalid: 'a refusal',
  Blocked: 'an error that needs an operator',
  Transient: 'a passing error',
};

const isUnexplained = ({ kind, busy }: Fault): boolean => kind === 'Transient' && !busy;

const logged = ({ attempts }: PoolRecord, attempt: Attempt): Attempt[] =>
  [...attempts, attempt].slice(-ATTEMPTS_KEPT);

export const withSuccess = (record: PoolRecord, offering: Offering, now: number): PoolRecord => ({
  ...record,
  failures: [],
  attempts: logged(record, { at: now, offering, outcome: 'Created' }),
});

interface Failure {
  offering: Offering;
  signature: string;
  fault: Fault;
  /** Set when it was the call that failed, and not its operation. */
  lease?: number;
}

export function withFailure(record: PoolRecord, failure: Failure, now: number): Step {
  const { offering, signature, lease } = failure;
  const key = describeOffering(offering);
  const current = record.failures.filter((each) => each.signature === signature);
  const previous = current.find((each) => each.offering === key);
  // An error that we do not know has stopped being a passing one when it comes again.
  const repeats = isUnexplained(failure.fault) && (previous?.unexplained ?? false);
  const fault: Fault = repeats ? { ...failure.fault, kind: 'Blocked' } : failure.fault;
  const earlier = previous?.fault.kind === fault.kind ? previous : undefined;
  const unexplained = failure.fault.busy ? previous?.unexplained : isUnexplained(failure.fault);
  // Only a refusal's words are needed again.
  const kept = { kind: fault.kind, message: fault.kind === 'Invalid' ? fault.message : '' };
  const message = `Creating ${key} ended in ${repeats ? 'an error once more' : FAULTS[fault.kind]}: ${fault.message}`;
  return {
    record: {
      ...record,
      attempts: logged(record, { at: now, offering, outcome: fault.kind, message: fault.message }),
      failures: [
        ...current.filter((each) => each.offering !== key),
        {
          offering: key,
          signature,
          fault: kept,
          count: (earlier?.count ?? 0) + 1,
          at: now,
          unexplained,
          late: lease === undefined,
        },
      ],
    },
    effects: [
      { kind: 'news', news: { kind: 'failed', pool: record.name, offering, fault: failure.fault, lease } },
      // An impossible request is reported once, when no offering is left.
      ...(fault.kind === 'Invalid' ? [] : [eventOn(record, 'NodePoolCreationFailed', message)]),
    ],
  };
}
