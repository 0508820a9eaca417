import { rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import http, { type IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { gated, type RunningOperator, type World } from '../support/index.ts';

export const TOKEN = 'correct-horse-battery';
export const WITH_TOKEN = { env: { DROVER_API_TOKEN: TOKEN } };
export const BEARER = { authorization: `Bearer ${TOKEN}` };

export interface Reply {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

/** A GET, or with a body a POST. Unlike `fetch`, it sends just the headers that it is given, Host included. */
export function ask(url: string, headers: Record<string, string> = {}, body?: string | object): Promise<Reply> {
  return new Promise((resolve, reject) => {
    const method = body === undefined ? 'GET' : 'POST';
    const request = http.request(url, { method, headers, agent: false }, (response) => {
      text(response).then((body) => resolve({ status: response.statusCode!, headers: response.headers, body }), reject);
    });
    request.on('error', reject).end(typeof body === 'object' ? JSON.stringify(body) : body);
  });
}

export function signIn(url: string, fields: Record<string, string> = {}, origin = url): Promise<Reply> {
  return ask(`${url}/sign-in`, { origin }, new URLSearchParams({ token: TOKEN, ...fields }).toString());
}

export async function sessionCookie(url: string): Promise<string> {
  return (await signIn(url)).headers['set-cookie']![0].split(';')[0];
}

/** The actions that a job's page offers to someone who is signed in. */
export async function buttonsOf({ url }: RunningOperator, w: World, id: string): Promise<string> {
  const { body } = await ask(`${url}/jobs/eu/${w.namespace}/${id}`, { cookie: await sessionCookie(url) });
  return [...body.matchAll(/data-action="(\w+)"/g)].map(([, action]) => action).join(' ');
}

/** Group options for a job whose new allocations do not start while the gate is closed. It starts out open. */
export function slowToStart(w: World) {
  const file = join(w.tmp, 'gate');
  const gate = { options: gated(file), open: () => writeFileSync(file, ''), close: () => rmSync(file) };
  gate.open();
  return gate;
}
