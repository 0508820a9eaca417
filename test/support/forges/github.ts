import { generateKeyPair, randomUUID, verify, type KeyObject } from 'node:crypto';
import { promisify } from 'node:util';
import { isWebUrl, SELF, StandIn, type Answer, type Call, type StoredComment } from './stand-in.ts';

const BOT = 9;
const APP_ID = 4242;
const INSTALLATION = 77;

const refusal = (status: number, message: string): Answer => ({ status, body: { message } });
const invalid = (message: string): Answer => ({
  status: 422,
  body: { message: 'Validation Failed', errors: [{ resource: 'Status', code: 'custom', message }] },
});
const wire = ({ id, body, author }: StoredComment) => ({ id, body, user: { id: author } });

/** GitHub as an Enterprise Server lays it out, under /api/v3. */
export class GitHubStandIn extends StandIn {
  readonly kind = 'github';
  /** The installation tokens that are valid. Clear it to revoke them. */
  readonly installationTokens = new Set<string>();
  /** As on github.com. An Enterprise Server has them off unless told otherwise, and then sends no such header. */
  hasRateLimits = false;
  /** What the App's installation may do. */
  appPermissions = ['statuses', 'pull_requests', 'contents'];
  private appKey?: KeyObject;

  /** Installs an App, and returns the environment that makes `drover` act as it, with no token. */
  async installApp(): Promise<Record<string, string>> {
    const { publicKey, privateKey } = await promisify(generateKeyPair)('rsa', { modulusLength: 2048 });
    this.appKey = publicKey;
    const { DROVER_FORGE_TOKEN: _token, ...env } = this.env;
    const pem = privateKey.export({ type: 'pkcs1', format: 'pem' }).toString();
    return { ...env, DROVER_GITHUB_APP_ID: String(APP_ID), DROVER_GITHUB_APP_KEY: pem };
  }

  protected throttled(seconds: number): Answer {
    return { ...refusal(403, 'You have exceeded a secondary rate limit.'), headers: { 'retry-after': `${seconds}` } };
  }

  protected override answer(call: Call): Answer {
    if (this.complaint({ 'no User-Agent': !call.headers['user-agent'] })) return refusal(403, 'Request forbidden');
    const bearer = /^(?:Bearer|token) (.+)/.exec(call.headers.authorization ?? '')?.[1] ?? '';
    const repo = `/api/v3/repos/${this.fullName}`;
    const route = `${call.method} ${call.path.replace(repo, 'REPO')}`;
    if (route === 'GET REPO/installation' || route.startsWith('POST /api/v3/app/'))
      return this.asApp(route, call, bearer);

    const user = bearer === this.token ? SELF : this.installationTokens.has(bearer) ? BOT : undefined;
    if (!user) return refusal(401, 'Bad credentials');
    if (route === 'GET REPO') return { status: 200, body: { full_name: this.fullName } };
    if (route === 'POST /api/graphql') return { status: 200, body: { data: { viewer: { databaseId: user } } } };
    if (route === 'GET /api/v3/user') {
      return user === BOT
        ? refusal(403, 'Resource not accessible by integration')
        : { status: 200, body: { id: user } };
    }
    const listed = /^GET REPO\/commits\/([^/]+)\/status$/.exec(route)?.[1];
    if (listed) return this.combinedStatus(listed, call);
    const sha = /^POST REPO\/statuses\/([^/]+)$/.exec(route)?.[1];
    return sha ? this.addStatus(sha, call) : this.onComments(route, call, user);
  }

  private asApp(route: string, { body }: Call, jwt: string): Answer {
    const [header = '', claims = '', signature = ''] = jwt.split('.');
    const signed = Buffer.from(`${header}.${claims}`);
    if (!this.appKey || !verify('sha256', signed, this.appKey, Buffer.from(signature, 'base64url'))) {
      return refusal(401, 'A JSON web token could not be decoded');
    }
    const [{ alg }, { iat, exp, iss }] = [header, claims].map((part) =>
      JSON.parse(Buffer.from(part, 'base64url').toString()),
    );
    const now = Date.now() / 1000;
    const wrong = this.complaint({
      'the algorithm is not RS256': alg !== 'RS256',
      'iat is in the future': !(iat <= now),
      'exp is past, or more than ten minutes away': !(exp > now && exp <= now + 600),
      'iss is not the App': Number(iss) !== APP_ID,
    });
    if (wrong) return refusal(401, wrong);
    if (route === 'GET REPO/installation') return { status: 200, body: { id: INSTALLATION } };
    if (route !== `POST /api/v3/app/installations/${INSTALLATION}/access_tokens`) return refusal(404, 'Not Found');
    const foreign = body.repositories?.some((name: string) => name !== this.fullName.split('/')[1]);
    if (this.complaint({ 'a repository is not in the installation': foreign })) return refusal(422, 'Not accessible');
    if (Object.keys(body.permissions ?? {}).some((name) => !this.appPermissions.includes(name))) {
      return refusal(422, 'The permissions requested are not granted to this installation.');
    }
    const token = `installation-${randomUUID()}`;
    this.installationTokens.add(token);
    return { status: 201, body: { token, expires_at: new Date(Date.now() + 3_600_000).toISOString() } };
  }

  private combinedStatus(sha: string, call: Call): Answer {
    if (!this.hasCommit(sha)) return refusal(404, 'Ref not found');
    const wrong = this.pagingComplaint(call, 'per_page');
    if (wrong) return invalid(wrong);
    const all = this.latest(sha).map(({ id, context, state, description }) => ({
      id,
      context,
      state,
      description: description || null,
    }));
    const { rows, next } = this.paged(all, call, 'per_page', 30);
    const body = { sha, statuses: rows, total_count: all.length };
    return { status: 200, body, headers: next ? { link: `<${next}>; rel="next"` } : {} };
  }

  private addStatus(sha: string, { body }: Call): Answer {
    const { state, context = 'default', description = '', target_url: targetUrl = '' } = body;
    if (!this.hasCommit(sha)) return refusal(422, `No commit found for SHA: ${sha}`);
    const wrong = this.complaint({
      'state is not included in the list': !['pending', 'success', 'failure', 'error'].includes(state),
      'description is too long (maximum is 140 characters)': [...description].length > 140,
      "description doesn't accept 4-byte Unicode": /[\u{10000}-\u{10ffff}]/u.test(description + context),
      'context is too long (maximum is 255 characters)': context.length > 255,
      'target_url must use http(s) scheme': targetUrl && !isWebUrl(targetUrl),
      'this SHA and context has reached the maximum number of statuses': this.statuses(sha, context).length >= 1000,
    });
    if (wrong) return invalid(wrong);
    this.posted.push({ sha, context, state, description, targetUrl });
    const headers: Answer['headers'] = this.hasRateLimits ? { 'x-ratelimit-limit': '5000' } : {};
    return { status: 201, body: { id: this.posted.length, state }, headers };
  }

  private onComments(route: string, call: Call, user: number): Answer {
    const [, method, pullRequest, id] = /^(\w+) REPO\/issues\/(?:(\d+)\/comments|comments\/(\d+))$/.exec(route) ?? [];
    if (method === 'GET' && pullRequest) {
      const { rows, next } = this.paged(this.comments(Number(pullRequest)), call, 'per_page', 30);
      return { status: 200, body: rows.map(wire), headers: next ? { link: `<${next}>; rel="next"` } : {} };
    }
    if (method === 'DELETE' && id) return this.changeComment(id, null, wire);
    if (!((method === 'POST' && pullRequest) || (method === 'PATCH' && id))) return refusal(404, 'Not Found');
    const { body } = call.body;
    const wrong = this.complaint({ 'body is missing': !body, 'body is too long': body?.length > 65_536 });
    if (wrong) return invalid(wrong);
    return id
      ? this.changeComment(id, body, wire)
      : { status: 201, body: wire(this.addComment(Number(pullRequest), body, user)) };
  }
}
