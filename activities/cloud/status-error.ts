import type { Fault } from '../../domain/pool.ts';
import { CloudError } from './cloud.ts';

/** A fault that remembers the status the cloud gave it: a gRPC name on GKE, an HTTP status on ARM. */
export class StatusError extends CloudError {
  constructor(
    fault: Fault,
    readonly status?: string | number,
  ) {
    super(fault);
  }
}

/** A `catch` handler that turns one expected refusal into undefined. */
export const unless =
  (status: string | number) =>
  (error: unknown): undefined => {
    if (error instanceof StatusError && error.status === status) return undefined;
    throw error;
  };
