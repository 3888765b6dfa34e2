import type { Client } from '@temporalio/client';
import { messageOf } from '../../domain/errors.ts';
import { failed, ok, skipped, warning, type Check } from '../../domain/insight/check.ts';
import { describeFailing, describeUnchecked } from '../../domain/insight/failing.ts';
import { checkServerVersion } from '../../domain/insight/server-version.ts';
import { nameSome } from '../../domain/list.ts';
import type { Settings } from '../../domain/settings/settings.ts';
import { SEARCH_ATTRIBUTES } from '../../workflows/search-attributes.ts';
import { Inventory } from '../inventory.ts';
import { unsearchable } from '../search-attributes.ts';

const CALL_TIMEOUT = 10_000;

export type WithTemporal = <T>(use: (client: Client) => Promise<T>) => Promise<T>;

export async function checkTemporal(withTemporal: WithTemporal, settings: Settings): Promise<Check[]> {
  try {
    return await withTemporal(async (client) => {
      const reached = checkServerVersion(await serverVersion(client));
      const namespace = await checkNamespace(client);
      if (namespace.result === 'failed') return [reached, namespace, ...skip('Needs the namespace.')];
      const inventory = new Inventory(client, settings);
      const [workers, workflows] = await Promise.all([
        checkWorkers(inventory, settings),
        checkWorkflows(inventory),
      ]);
      return [reached, namespace, workers, ...workflows, await checkSearchAttributes(client)];
    });
  } catch (error) {
    const fix = 'Check TEMPORAL_ADDRESS, and TEMPORAL_API_KEY or TEMPORAL_TLS_* if the server needs them.';
    return [failed('Temporal', messageOf(error), fix), ...skip('Needs Temporal.', 'Namespace')];
  }
}

const skip = (why: string, ...more: string[]): Check[] =>
  [...more, 'Workers', 'Workflows', 'Search attributes'].map((name) => skipped(name, why));

const serverVersion = (client: Client): Promise<string> =>
  client
    .withDeadline(Date.now() + CALL_TIMEOUT, () => client.workflowService.getSystemInfo({}))
    .then(
      (info) => info.serverVersion,
      () => '',
    );

async function checkNamespace(client: Client): Promise<Check> {
  const { namespace } = client.options;
  try {
    await client.withDeadline(Date.now() + CALL_TIMEOUT, () =>
      client.workflowService.describeNamespace({ namespace }),
    );
    return ok('Namespace', `Temporal has namespace ${namespace}.`);
  } catch (error) {
    const fix = `Correct TEMPORAL_NAMESPACE, or run: temporal operator namespace create --namespace ${namespace}`;
    return failed('Namespace', messageOf(error), fix);
  }
}

/** Temporal goes on listing a dead worker for a while, so one of them has to answer as well. */
async function checkWorkers(inventory: Inventory, settings: Settings): Promise<Check> {
  const workers = await inventory.workers();
  if (workers.length > 0 && (await inventory.workerAnswers())) {
    return ok('Workers', `Polled lately: ${nameSome(workers)}.`);
  }
  return failed(
    'Workers',
    `No worker answers on task queue ${settings.taskQueue}.`,
    'Start `poolwright worker`. If one is running, read its log and compare its CLUSTER_ID with this one.',
  );
}

async function checkWorkflows(inventory: Inventory): Promise<Check[]> {
  const name = 'Workflows';
  try {
    const { failing, unchecked } = await inventory.failing();
    const checks = failing.map((run) =>
      run.rebuiltAt === undefined
        ? failed(
            name,
            describeFailing(run),
            'A worker rebuilds it, unless a newer release wrote it. If it stays, upgrade the workers or terminate it.',
          )
        : warning(name, describeFailing(run), 'Nothing, unless it recurs. Then report the error.'),
    );
    if (unchecked)
      checks.push(warning(name, describeUnchecked(unchecked), "Look for failed tasks in the workers' logs."));
    return checks.length > 0 ? checks : [ok(name, 'None was found to keep failing its task.')];
  } catch (error) {
    return [failed(name, messageOf(error), 'Let these credentials list and describe workflows.')];
  }
}

async function checkSearchAttributes(client: Client): Promise<Check> {
  const missing = await unsearchable(client);
  if (missing.length === 0) return ok('Search attributes', `Registered: ${SEARCH_ATTRIBUTES.join(', ')}.`);

  const flags = missing.map((name) => `--name ${name} --type Keyword`).join(' ');
  return warning(
    'Search attributes',
    `Workflows cannot be listed by ${missing.join(', ')}. Nothing else depends on them.`,
    `A worker registers them if it may. Else restart the workers after: temporal operator search-attribute create --namespace ${client.options.namespace} ${flags}`,
  );
}
