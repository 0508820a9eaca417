import { once } from 'node:events';
import http from 'node:http';
import type { AddressInfo } from 'node:net';
import type { ExecutionContext } from 'ava';
import { eventually, type World } from '../support/index.ts';

/** What service checks call. It answers with `status` and `body`, which the test changes as it goes. */
export async function checkTarget(t: ExecutionContext, status = 200) {
  const target = { url: '', status, body: 'out of sorts' };
  const server = http.createServer((request, response) =>
    response.writeHead(Number(request.url!.slice(1)) || target.status).end(target.body),
  );
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close().closeAllConnections());
  target.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return target;
}

/** An update block whose checks count, and that no deployment watches. */
export const UNWATCHED = { max_parallel: 0, health_check: 'checks' };

export function untilSoaking(w: World): Promise<number> {
  return eventually(async () => {
    const { Path } = (await w.eu.variables()).find((one) => one.Path.startsWith('drover/jobs/'));
    return JSON.parse((await w.eu.get(`/v1/var/${Path}`)).Items.json).rollout.clock.healthyAt;
  });
}
