// Gathers all that leaves Drover, for the judge to search. It also keeps logs on disk, for finding a cause.
import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { constants, gunzipSync } from 'node:zlib';
import type { FaultProxy, SeenRequest } from '../support/index.ts';
import type { Output } from './evidence.ts';

/** The ledger's index is gzip in base64. */
function unpacked(text: string): string[] {
  return (text.match(/H4sI[A-Za-z0-9+/]+/g) ?? []).map((run) =>
    gunzipSync(Buffer.from(run, 'base64'), { finishFlush: constants.Z_SYNC_FLUSH }).toString(),
  );
}

export class Outputs {
  /** How many texts have come from each place. */
  readonly counts = new Map<string, number>();
  private readonly fresh: Output[] = [];
  private readonly lines = new Map<string, string[]>();

  constructor(readonly folder: string) {}

  add(where: string, text: string): void {
    this.fresh.push({ where, text });
    this.counts.set(where, (this.counts.get(where) ?? 0) + 1);
  }

  log(name: string, line: string, at = Date.now()): void {
    if (!this.lines.has(name)) this.lines.set(name, []);
    this.lines.get(name)!.push(`${new Date(at).toISOString().slice(11, 23)} ${line}\n`);
  }

  /** Every write to the ledger passes the proxy, so what is later overwritten is searched too. */
  addNomadCalls(name: string, proxy: FaultProxy): void {
    for (const { path, body } of this.drain(name, proxy)) {
      if (!path.startsWith('/v1/var/drover/') || !body) continue;
      for (const text of [path + body, ...unpacked(body)]) this.add('the ledger', text);
    }
  }

  /** The token that a request is sent with is meant for its server. */
  addRequests(name: string, where: string, proxy: FaultProxy, ownPath = ''): void {
    for (const { path, query, headers, body } of this.drain(name, proxy)) {
      const { authorization: _token, ...others } = headers;
      this.add(where, `${path.replace(ownPath, '')}?${query} ${JSON.stringify(others)} ${body}`);
    }
  }

  /** All that has come since the last call. */
  take(): Output[] {
    for (const [name, lines] of this.lines) appendFileSync(join(this.folder, `${name}.log`), lines.splice(0).join(''));
    return this.fresh.splice(0);
  }

  private drain(name: string, proxy: FaultProxy): SeenRequest[] {
    const requests = proxy.requests.splice(0);
    for (const { at, method, path, query, body } of requests.filter(({ path }) => !path.includes('/leases/'))) {
      this.log(name, `${method} ${path}?${query} ${body.slice(0, 6000)}`, at);
    }
    return requests;
  }
}
