import { isWebUrl, SELF, StandIn, type Answer, type Call, type StoredComment } from './stand-in.ts';

const refusal = (status: number, message: string): Answer => ({ status, body: { type: 'error', error: { message } } });
const wire = ({ id, body, author }: StoredComment) => ({ id, content: { raw: body }, user: { uuid: `{${author}}` } });

/** Bitbucket Cloud. `token` works as an access token, and as the API token of `email`. */
export class BitbucketStandIn extends StandIn {
  readonly kind = 'bitbucket';
  readonly email = 'drover@example.com';
  private readonly keys = new Map<string, string>();

  /** What a step of Pipelines finds in its environment. A pull request's has a shortened hash. */
  ciEnv(sha: string, branch: string, pullRequest: number): Record<string, string> {
    return {
      BITBUCKET_BUILD_NUMBER: '17',
      BITBUCKET_REPO_FULL_NAME: this.fullName,
      BITBUCKET_BRANCH: branch,
      BITBUCKET_COMMIT: sha.slice(0, 12),
      BITBUCKET_PR_ID: `${pullRequest}`,
    };
  }

  /** It does not say for how long. */
  protected throttled(): Answer {
    return { status: 429, body: 'Rate limit for this resource has been exceeded' };
  }

  protected override answer(call: Call): Answer {
    const isUser = call.headers.authorization === `Basic ${btoa(`${this.email}:${this.token}`)}`;
    if (!isUser && call.headers.authorization !== `Bearer ${this.token}`) return refusal(401, 'Token is invalid');
    const route = `${call.method} ${call.path.replace(`/2.0/repositories/${this.fullName}`, 'REPO')}`;
    if (route === 'GET /2.0/user') {
      return isUser ? { status: 200, body: { uuid: `{${SELF}}` } } : refusal(403, 'Not accessible by this token');
    }
    if (route === 'GET REPO') return { status: 200, body: { full_name: this.fullName } };
    const start = /^GET REPO\/commit\/([0-9a-f]{7,40})$/.exec(route)?.[1];
    if (start) {
      const hash = [...(this.commits ?? [])].find((sha) => sha.startsWith(start));
      return hash ? { status: 200, body: { hash } } : refusal(404, 'Commit not found');
    }
    const listed = /^GET REPO\/commit\/([^/]+)\/statuses$/.exec(route)?.[1];
    if (listed) return this.listStatuses(listed, call);
    const sha = /^POST REPO\/commit\/([^/]+)\/statuses\/build$/.exec(route)?.[1];
    return sha ? this.addStatus(sha, call) : this.onComments(route, call);
  }

  /** A planted status has its name for a key, unless it overwrites one that was posted. */
  private listStatuses(sha: string, call: Call): Answer {
    if (!this.hasCommit(sha)) return refusal(404, 'Commit not found');
    const wrong = this.pagingComplaint(call, 'pagelen');
    if (wrong) return refusal(400, wrong);
    const { rows, next } = this.paged(this.latest(sha), call, 'pagelen', 10);
    const keyOf = (name: string) =>
      [...this.keys].find(([key, context]) => key.startsWith(sha) && context === name)?.[0].slice(sha.length + 1);
    const values = rows.map(({ context: name, state, description }) => ({
      key: keyOf(name) ?? name,
      name,
      state,
      description,
    }));
    return { status: 200, body: { values, next } };
  }

  private addStatus(sha: string, { body }: Call): Answer {
    const { key = '', state, name: context = '', description = '', url: targetUrl } = body;
    if (!this.hasCommit(sha)) return refusal(404, 'Commit not found');
    const known = this.keys.get(`${sha} ${key}`);
    const wrong = this.complaint({
      'key is missing or longer than 40 characters': !key || key.length > 40,
      'state is not a valid choice': !['INPROGRESS', 'SUCCESSFUL', 'FAILED', 'STOPPED'].includes(state),
      'name is longer than 255 characters': context.length > 255,
      'url is not valid': !isWebUrl(targetUrl) || targetUrl.length > 450 || !new URL(targetUrl).hostname.includes('.'),
      // The real one would overwrite it.
      "the key is another status's": known !== undefined && known !== context,
    });
    if (wrong) return refusal(400, wrong);
    this.keys.set(`${sha} ${key}`, context);
    this.posted.push({ sha, context, state, description, targetUrl });
    return { status: known === undefined ? 201 : 200, body: { key, state } };
  }

  private onComments(route: string, call: Call): Answer {
    const [, method, pullRequest, id] = /^(\w+) REPO\/pullrequests\/(\d+)\/comments(?:\/(\d+))?$/.exec(route) ?? [];
    if (method === 'GET' && !id) {
      const { rows, next } = this.paged(this.comments(Number(pullRequest)), call, 'pagelen', 10);
      return { status: 200, body: { values: rows.map(wire), next } };
    }
    if (method === 'DELETE' && id) return this.changeComment(id, null, wire);
    if (method !== (id ? 'PUT' : 'POST')) return refusal(404, 'Repository not found');
    const raw = call.body.content?.raw;
    const prose = raw?.replace(/^(`{3,}).*\n[^]*?\n\1$/gm, '').replace(/(`+)[^\n]*?\1/g, '');
    const wrong = this.complaint({
      'content is missing': !raw,
      'content is too long': raw?.length > 200_000,
      // The real one would take these, and show them as they are written.
      'content has HTML': /<[a-z!/]/i.test(prose),
      'a code block is indented': /^ +```/m.test(raw),
      'a backslash escapes nothing': /\\[|~$]/.test(prose?.replaceAll('\\\\', '')),
    });
    if (wrong) return refusal(400, wrong);
    return id
      ? this.changeComment(id, raw, wire)
      : { status: 201, body: wire(this.addComment(Number(pullRequest), raw, SELF)) };
  }
}
