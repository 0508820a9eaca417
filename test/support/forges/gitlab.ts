import { isWebUrl, SELF, StandIn, type Answer, type Call, type StoredComment } from './stand-in.ts';

const FORBIDDEN = ['pending>pending', 'running>pending', 'running>running', 'running>skipped'];

const refusal = (status: number, message: unknown): Answer => ({ status, body: { message } });
const wire = ({ id, body, author }: StoredComment) => ({ id, body, author: { id: author } });

export class GitLabStandIn extends StandIn {
  readonly kind = 'gitlab';
  override fullName = 'acme/platform/jobs';

  protected throttled(seconds: number): Answer {
    return { status: 429, body: 'Retry later\n', headers: { 'retry-after': `${seconds}` } };
  }

  protected override answer(call: Call): Answer {
    const { authorization, 'private-token': token } = call.headers;
    if (token !== this.token && authorization !== `Bearer ${this.token}`) return refusal(401, '401 Unauthorized');
    const route = `${call.method} ${call.path.replace(`/api/v4/projects/${encodeURIComponent(this.fullName)}`, 'PROJECT')}`;
    if (route === 'GET /api/v4/user') return { status: 200, body: { id: SELF } };
    if (route === 'GET PROJECT') return { status: 200, body: { path_with_namespace: this.fullName } };
    const listed = /^GET PROJECT\/repository\/commits\/([^/]+)\/statuses$/.exec(route)?.[1];
    if (listed) return this.listStatuses(listed, call);
    const sha = /^POST PROJECT\/statuses\/([^/]+)$/.exec(route)?.[1];
    return sha ? this.addStatus(sha, call) : this.onNotes(route, call);
  }

  private listStatuses(sha: string, call: Call): Answer {
    if (!this.hasCommit(sha)) return refusal(404, '404 Commit Not Found');
    const wrong = this.pagingComplaint(call, 'per_page');
    if (wrong) return refusal(400, wrong);
    const { rows, next } = this.paged(this.latest(sha), call, 'per_page', 20);
    const body = rows.map((row) => ({
      id: row.id,
      name: row.context,
      status: row.state,
      description: row.description || null,
    }));
    return { status: 200, body, headers: { 'x-next-page': next ? new URL(next).searchParams.get('page')! : '' } };
  }

  private addStatus(sha: string, { body }: Call): Answer {
    const { state, name: context = 'default', ref = '', description = '', target_url: targetUrl = '' } = body;
    if (!this.hasCommit(sha)) return refusal(404, '404 Commit Not Found');
    const wrong = this.complaint({
      'state does not have a valid value': !['pending', 'running', 'success', 'failed', 'canceled'].includes(state),
      'a field is too long (maximum is 255 characters)': [context, ref, description, targetUrl].some(
        (text) => text.length > 255,
      ),
      'target_url is blocked': targetUrl && !isWebUrl(targetUrl),
    });
    if (wrong) return refusal(400, { base: [wrong] });
    const from = this.status(sha, context)?.state;
    if (FORBIDDEN.includes(`${from}>${state}`)) {
      return refusal(400, `Cannot transition status via :${state === 'pending' ? 'enqueue' : 'run'} from :${from}`);
    }
    this.posted.push({ sha, context, state, description, targetUrl });
    return { status: 201, body: { id: this.posted.length, status: state } };
  }

  private onNotes(route: string, call: Call): Answer {
    const [, method, iid, id] = /^(\w+) PROJECT\/merge_requests\/(\d+)\/notes(?:\/(\d+))?$/.exec(route) ?? [];
    if (method === 'GET' && !id) {
      const notes = this.comments(Number(iid));
      const { rows, next } = this.paged(
        call.query.get('sort') === 'asc' ? notes : notes.reverse(),
        call,
        'per_page',
        20,
      );
      return { status: 200, body: rows.map(wire), headers: next ? { link: `<${next}>; rel="next"` } : {} };
    }
    if (method === 'DELETE' && id) return this.changeComment(id, null, wire);
    if (method !== (id ? 'PUT' : 'POST')) return refusal(404, '404 Project Not Found');
    const { body } = call.body;
    const wrong = this.complaint({
      'body is missing': !body,
      'note is too long': body?.length > 1_000_000,
      // The real one would run it.
      'the note holds a quick action': /^\/[a-z]/m.test(body),
    });
    if (wrong) return refusal(400, wrong);
    return id
      ? this.changeComment(id, body, wire)
      : { status: 201, body: wire(this.addComment(Number(iid), body, SELF)) };
  }
}
