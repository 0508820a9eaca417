import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { GiteaRepo, Owner, RunningOperator, World } from '../support/index.ts';

export const WEBHOOK = { DROVER_WEBHOOK_SECRET: 'a-secret-for-the-hook' };

export function addWebhook(remote: GiteaRepo, operator: RunningOperator) {
  const config = { url: `${operator.url}/webhook`, content_type: 'json', secret: WEBHOOK.DROVER_WEBHOOK_SECRET };
  return remote.api('POST', '/hooks', { type: 'gitea', active: true, events: ['push'], config });
}

export function statusIs(operator: RunningOperator, remote: GiteaRepo, sha: string, state: string, context?: string) {
  return operator.until(async () => {
    const status = await remote.status(sha, context);
    if (status?.state !== state) throw new Error(`It is ${JSON.stringify(status)}`);
    return status;
  }, `the status of ${sha} to be ${state}`);
}

/** Writes operator settings outside the checkout, and returns the flag that names them. */
export function config(w: World, toml: string): string[] {
  const file = join(w.tmp, 'operator.toml');
  writeFileSync(file, toml);
  return ['--config', file];
}

/** A receiver of notifications. */
export async function startInbox(t: Owner) {
  const messages: { event: string; jobs: { id: string }[]; signed: boolean }[] = [];
  const server = createServer(async (request, response) => {
    messages.push({ ...JSON.parse(await text(request)), signed: 'x-drover-signature' in request.headers });
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void server.close().closeAllConnections());
  const events = () => messages.map(({ event }) => event);
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/secret-path`, messages, events };
}
