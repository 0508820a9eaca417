import http, { type IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';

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
