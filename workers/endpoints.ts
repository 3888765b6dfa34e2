import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { messageOf } from '../domain/errors.ts';

export type Routes = Record<
  string,
  () => Promise<{ status: number; body: string }> | { status: number; body: string }
>;

/** `:8080`, `127.0.0.1:8080` or `[::1]:8080`, as Go programs take them. `0` turns the endpoint off. */
function parseBindAddress(flag: string, text: string): { host?: string; port: number } | undefined {
  if (text === '0') return undefined;
  const [, host, port] = /^\[?(.*?)\]?:(\d{1,5})$/.exec(text) ?? [];
  if (port === undefined || Number(port) > 65_535)
    throw new Error(`${flag} is "${text}"; it must be HOST:PORT, :PORT or 0`);
  return { host: host || undefined, port: Number(port) };
}

export async function serve(flag: string, text: string, routes: Routes): Promise<Server | undefined> {
  const address = parseBindAddress(flag, text);
  if (!address) return undefined;
  const server = createServer(({ url = '' }, response) => {
    const path = url.replace(/\?.*/, '');
    const route = Object.hasOwn(routes, path) ? routes[path] : undefined;
    void (async () => route?.() ?? { status: 404, body: 'not found\n' })()
      .catch((error: unknown) => ({ status: 500, body: `${messageOf(error)}\n` }))
      .then(({ status, body }) =>
        response.writeHead(status, { 'content-type': 'text/plain; version=0.0.4' }).end(body),
      );
  });
  await once(server.listen(address), 'listening').catch((error: unknown) => {
    throw new Error(`Cannot listen on ${text} (${flag}): ${messageOf(error)}`);
  });
  return server;
}

/** For the SDK's own exporter, which cannot say which port it was given. */
export async function freeLoopbackPort(): Promise<number> {
  const server = createServer();
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const address = server.address();
  await once(server.close(), 'close');
  return typeof address === 'object' && address ? address.port : 0;
}
