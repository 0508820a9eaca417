/* eslint-disable @typescript-eslint/no-explicit-any -- request bodies are checked field by field */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import type { CommitStatus } from '../gitea.ts';
import type { Owner } from '../repo.ts';

export interface Call {
  method: string;
  /** As it was sent, still encoded. */
  path: string;
  query: URLSearchParams;
  headers: IncomingHttpHeaders;
  raw: string;
  body: any;
  at: number;
}

export interface Answer {
  status: number;
  body?: unknown;
  headers?: Record<string, string>;
}

/** `hang` never answers; `reset` drops the connection. */
type Trouble = Answer | 'hang' | 'reset';

/** A loopback HTTP server that records its calls and can be made to misbehave. */
export class Endpoint {
  url = '';
  readonly calls: Call[] = [];
  private trouble?: { answer: () => Trouble | undefined; times: number };

  async listen(t: Owner): Promise<this> {
    const server = createServer(async (request, response) => {
      const { pathname: path, searchParams: query } = new URL(request.url!, this.url);
      const raw = await text(request).catch(() => '');
      const isJson = raw && request.headers['content-type']?.startsWith('application/json');
      const call = {
        method: request.method!,
        path,
        query,
        headers: request.headers,
        raw,
        body: isJson ? JSON.parse(raw) : {},
        at: performance.now(),
      };
      this.calls.push(call);
      const trouble = this.trouble && this.trouble.times-- > 0 ? this.trouble.answer() : undefined;
      const answer = trouble ?? this.answer(call);
      if (answer === 'hang') return;
      if (answer === 'reset') return void request.socket.destroy();
      response.writeHead(answer.status, answer.headers);
      response.end(typeof answer.body === 'string' ? answer.body : JSON.stringify(answer.body));
    });
    await once(server.listen(0, '127.0.0.1'), 'listening');
    this.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    t.teardown(() => {
      server.close();
      server.closeAllConnections();
    });
    return this;
  }

  /** Misbehaves for the next `times` calls, or until `recover`. A function may return undefined to behave. */
  fail(
    trouble: Trouble | (() => Trouble | undefined) = { status: 503, body: '<h1>Down</h1>' },
    times = Infinity,
  ): void {
    this.trouble = { answer: typeof trouble === 'function' ? trouble : () => trouble, times };
  }

  recover(): void {
    this.trouble = undefined;
  }

  protected answer(_call: Call): Answer {
    return { status: 200, body: 'ok' };
  }
}

export interface StoredComment {
  id: number;
  pullRequest: number;
  author: number;
  body: string;
}

/** The account that the token belongs to, and someone else's. */
export const SELF = 7;
export const STRANGER = 8;

/** A forge with one repository. It reads back like `GiteaRepo`, in the forge's own words for states. */
export abstract class StandIn extends Endpoint {
  abstract readonly kind: 'github' | 'gitlab' | 'bitbucket';
  fullName = 'acme/jobs';
  token = `token-${randomUUID()}`;
  /** Until this is set, every full SHA counts as pushed. */
  commits?: Set<string>;
  /** Every status that was accepted, oldest first. */
  readonly posted: (CommitStatus & { sha: string })[] = [];
  /** Each time that it refused a request as malformed. A well-behaved client leaves this empty. */
  readonly violations: string[] = [];
  private stored: StoredComment[] = [];
  private lastId = 100;

  /** What makes `drover` report to this repository. */
  get env(): Record<string, string> {
    return {
      DROVER_FORGE: this.kind,
      DROVER_FORGE_URL: this.url,
      DROVER_FORGE_REPO: this.fullName,
      DROVER_FORGE_TOKEN: this.token,
    };
  }

  /** Every status ever posted on the commit, oldest first; or only those of one context. */
  statuses(sha: string, context?: string): CommitStatus[] {
    return this.posted
      .filter((row) => row.sha === sha && (context === undefined || row.context === context))
      .map(({ sha: _sha, ...status }) => status);
  }

  /** The status that the commit shows now. */
  status(sha: string, context = 'drover/default'): CommitStatus | undefined {
    return this.statuses(sha, context).at(-1);
  }

  /** Posts as some other process would, with a state in the forge's own words. */
  plant(sha: string, context: string, state: string, description = ''): void {
    this.posted.push({ sha, context, state, description, targetUrl: '' });
  }

  comments(pullRequest: number): StoredComment[] {
    return this.stored.filter((comment) => comment.pullRequest === pullRequest);
  }

  addComment(pullRequest: number, body: string, author = STRANGER): StoredComment {
    this.stored.push({ id: ++this.lastId, pullRequest, author, body });
    return this.stored.at(-1)!;
  }

  /** Refuses every call for this long, in the way of this forge's rate limit. */
  throttle(seconds: number): void {
    const until = Date.now() + seconds * 1000;
    this.fail(() => (Date.now() < until ? this.throttled(Math.ceil((until - Date.now()) / 1000)) : undefined));
  }

  /** Answers as for a repository that was renamed. */
  redirect(): void {
    this.fail({ status: 301, headers: { location: `${this.url}/moved` }, body: { message: 'Moved Permanently' } });
  }

  protected abstract throttled(seconds: number): Answer;

  protected hasCommit(sha: string): boolean {
    return this.commits ? this.commits.has(sha) : /^[0-9a-f]{40}$/.test(sha);
  }

  /** The latest status of each context, oldest first. */
  protected latest(sha: string): (CommitStatus & { id: number })[] {
    const rows = this.statuses(sha).map((status, index) => ({ ...status, id: index + 1 }));
    return [...new Map(rows.map((row) => [row.context, row])).values()].sort((a, b) => a.id - b.id);
  }

  /** What is wrong with the paging that a call asks for. Forges do not all refuse it, but none obeys it. */
  protected pagingComplaint({ query }: Call, parameter: string, filters: string[] = []): string | undefined {
    const isCount = (name: string) => /^[1-9]\d*$/.test(query.get(name) ?? '1');
    return this.complaint({
      [`${parameter} is not from 1 to 100`]: !isCount(parameter) || Number(query.get(parameter)) > 100,
      'page does not count from 1': !isCount('page'),
      'a parameter is unknown': [...query.keys()].some((name) => ![parameter, 'page', ...filters].includes(name)),
    });
  }

  /** `rules` maps a complaint to whether it applies. */
  protected complaint(rules: Record<string, unknown>): string | undefined {
    const broken = Object.keys(rules).find((rule) => rules[rule]);
    if (broken) this.violations.push(broken);
    return broken;
  }

  /** Edits or deletes a comment, whoever wrote it, as a maintainer's token may. */
  protected changeComment(id: string, body: string | null, wire: (comment: StoredComment) => object): Answer {
    const comment = this.stored.find((other) => other.id === Number(id));
    if (!comment) return { status: 404, body: { message: 'Not Found' } };
    if (body !== null) return { status: 200, body: wire(Object.assign(comment, { body })) };
    this.stored = this.stored.filter((other) => other !== comment);
    return { status: 204 };
  }

  /** One page, and the URL of the next. */
  protected paged<T>(rows: T[], { path, query }: Call, parameter: string, usual: number): { rows: T[]; next?: string } {
    const size = Math.min(100, Number(query.get(parameter) ?? usual));
    const page = Number(query.get('page') ?? 1);
    const next = page * size < rows.length ? `${this.url}${path}?${parameter}=${size}&page=${page + 1}` : undefined;
    return { rows: rows.slice((page - 1) * size, page * size), next };
  }
}

export function isWebUrl(value: unknown): boolean {
  return typeof value === 'string' && /^https?:\/\/\S+$/.test(value);
}
