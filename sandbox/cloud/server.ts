import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { text } from 'node:stream/consumers';
import { close, listen, LOOPBACK } from '../ports.ts';
import type { Fleet } from './fleet.ts';
import { Refusal, type Api, type Reply, type Route } from './model.ts';
import { inBackground } from './timers.ts';

type Outcome = Reply & { error?: string };

/** Serves an API on loopback, with the faults of the network in front of it and every call in the ledger. */
export async function serve(api: Api, fleet: Fleet): Promise<{ url: string; close: () => Promise<void> }> {
  const server = createServer((request, response) => {
    inBackground(
      handle(api, fleet, request, response).catch((error: unknown) => {
        response.destroy();
        // A caller that dies while sending is no fault of ours.
        if (request.complete) throw error;
      }),
    );
  });
  // Closing idle connections would now and then reset a request: a fault that nobody asked for.
  server.keepAliveTimeout = 0;
  return { url: `http://${LOOPBACK}:${await listen(server)}`, close: () => close(server) };
}

async function handle(
  api: Api,
  fleet: Fleet,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<void> {
  const { faults, ledger } = fleet;
  const at = Date.now();
  const { method = 'GET', headers } = request;
  const url = new URL(request.url ?? '/', `http://${headers.host ?? '127.0.0.1'}`);
  const body = await text(request);

  const route = orRefusal(() => api.route({ method, url, headers, body }));
  if ('status' in route) {
    send(response, route);
    return;
  }
  const call = { type: 'call', at, verb: route.verb, pool: route.pool } as const;

  const hang = faults.hangs.strike(route);
  if (hang) {
    ledger.record({ ...call, status: 0, lost: true });
    await hang.lifted;
    response.destroy();
    return;
  }

  const outcome: Outcome = injectedError(api, fleet, route) ?? orRefusal(() => route.apply());
  const loss = faults.lostReplies.strike(route);
  ledger.record({ ...call, status: outcome.status, error: outcome.error, lost: loss && true });
  if (loss?.spec.withhold) await loss.lifted;
  if (loss) response.destroy();
  else send(response, outcome);
}

function injectedError(api: Api, { faults }: Fleet, route: Route): Outcome | undefined {
  const fault = faults.errors.strike(route)?.spec;
  if (!fault) return undefined;
  const { reply, message } = api.refusal(fault.status, fault.message);
  const wait = fault.retryAfterSeconds;
  return { ...reply, error: message, headers: wait === undefined ? {} : { 'retry-after': String(wait) } };
}

function orRefusal<T>(work: () => T): T | Outcome {
  try {
    return work();
  } catch (error) {
    if (error instanceof Refusal) return { ...error.reply, error: error.message };
    throw error;
  }
}

function send(response: ServerResponse, { status, headers, body }: Reply): void {
  response.writeHead(status, { ...(body && { 'content-type': 'application/json' }), ...headers });
  response.end(body && JSON.stringify(body));
}

export function parseJson(body: string, refuse: (message: string) => Refusal): object {
  try {
    const value: unknown = JSON.parse(body);
    if (typeof value === 'object' && value !== null) return value;
  } catch (error) {
    throw refuse(`Invalid JSON payload received. ${String(error)}`);
  }
  throw refuse('Invalid JSON payload received. Expected an object.');
}
