import { clockTime } from '../time.ts';

export interface FailingRun {
  workflowId: string;
  error: string;
  /** Set when it is not failing now, because it was rebuilt at that time. */
  rebuiltAt?: number;
}

export const describeFailing = ({ workflowId, error, rebuiltAt }: FailingRun): string =>
  rebuiltAt === undefined
    ? `Workflow ${workflowId} keeps failing its task: ${error}`
    : `Workflow ${workflowId} was rebuilt at ${clockTime(rebuiltAt)}, after it kept failing its task: ${error}`;

export interface FailingRuns {
  failing: FailingRun[];
  /** How many running workflows there was no time to look at, if any. */
  unchecked?: number;
}

export const describeUnchecked = (count: number): string =>
  `There was no time to check ${count} running workflows for failing tasks.`;
