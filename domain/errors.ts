export const messageOf = (error: unknown): string =>
  error instanceof Error ? error.message || error.name : String(error);

/** Temporal wraps a failure in layers that each say only that something below them failed. */
export function rootMessageOf(error: unknown): string {
  const wraps = error instanceof Error && /^(Workflow execution|Activity task) failed$/.test(error.message);
  return wraps && error.cause !== undefined ? rootMessageOf(error.cause) : messageOf(error);
}
