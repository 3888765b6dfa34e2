import { setTimeout as sleep } from 'node:timers/promises';
import { isGrpcServiceError, type Client } from '@temporalio/client';
import type { Context } from '../activities/context.ts';
import { messageOf } from '../domain/errors.ts';
import { SEARCH_ATTRIBUTES } from '../workflows/search-attributes.ts';

const KEYWORD = 2;
const GRPC = { deadlineExceeded: 4, alreadyExists: 6, unavailable: 14 };
const SEARCH_TIMEOUT = 10_000;

/** Tries each in a search, since Temporal Cloud lets no client list them. */
export async function unsearchable(client: Client): Promise<string[]> {
  const searches = await Promise.allSettled(
    SEARCH_ATTRIBUTES.map((name) =>
      client.withDeadline(Date.now() + SEARCH_TIMEOUT, () => client.workflow.count(`${name} = "none"`)),
    ),
  );
  return SEARCH_ATTRIBUTES.filter((_, index) => searches[index]?.status === 'rejected');
}

/** Registers our search attributes if it may, and resolves to whether they can be used. */
export async function ensureSearchAttributes({ messenger, log }: Context): Promise<boolean> {
  try {
    await messenger.withDeadline(() => register(messenger.client));
  } catch (error) {
    if (codeOf(error) === GRPC.unavailable || codeOf(error) === GRPC.deadlineExceeded) throw error;
    if (codeOf(error) !== GRPC.alreadyExists)
      log.debug({ error: messageOf(error) }, 'Could not register the search attributes');
  }
  for (let attempt = 0; attempt < 10; attempt++) {
    if ((await unsearchable(messenger.client)).length === 0) return true;
    // A new attribute takes a moment to reach the server's caches.
    await sleep(200);
  }
  log.warn(
    `Carrying on without search attributes. To list by them, register ${SEARCH_ATTRIBUTES.join(', ')} as Keyword`,
  );
  return false;
}

async function register({ connection: { operatorService }, options: { namespace } }: Client): Promise<void> {
  const { customAttributes } = await operatorService.listSearchAttributes({ namespace });
  const missing = SEARCH_ATTRIBUTES.filter((name) => !(name in customAttributes));
  if (missing.length === 0) return;
  const searchAttributes = Object.fromEntries(missing.map((name) => [name, KEYWORD]));
  await operatorService.addSearchAttributes({ namespace, searchAttributes });
}

const codeOf = (error: unknown): number | undefined => (isGrpcServiceError(error) ? error.code : undefined);
