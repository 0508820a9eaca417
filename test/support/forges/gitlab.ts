import { isWebUrl, SELF, StandIn, type Answer, type Call, type StoredComment } from './stand-in.ts';

const FORBIDDEN = ['pending>pending', 'running>pending', 'running>running', 'running>skipped'];

const refusal = (status: number, message: unknown): Answer => ({ status, body: { message } });
const wire = ({ id, body, author }: StoredComment) => ({ id, body, author: { id: author } });

/** A status, as a job of the `external` stage. */
interface ExternalJob {
  id: number;
  name: string;
  status: string;
  description: string;
}

export interface Pipeline {
  id: number;
  sha: string;
  ref: string;
  /** `external` if a status made it. The API finds no `parent_pipeline`, which is a child. */
  source: 'push' | 'merge_request_event' | 'parent_pipeline' | 'external';
  /** The latest job of each name. */
  jobs: Map<string, ExternalJob>;
  /** It takes no further job. */
  isFull?: boolean;
}

const isUnfinished = (job?: ExternalJob) => job?.status === 'pending' || job?.status === 'running';

export class GitLabStandIn extends StandIn {
  readonly kind = 'gitlab';
  override fullName = 'acme/platform/jobs';
  /** Oldest first. */
  readonly pipelines: Pipeline[] = [];
  private lastJob = 0;

  addPipeline(sha: string, ref: string, source: Pipeline['source'] = 'push'): Pipeline {
    this.pipelines.push({ id: 501 + this.pipelines.length, sha, ref, source, jobs: new Map() });
    return this.pipelines.at(-1)!;
  }

  /** What a job of the pipeline finds in its environment. */
  ciEnv({ id, sha, source }: Pipeline): Record<string, string> {
    const server = { GITLAB_CI: 'true', CI_SERVER_URL: this.url, CI_PROJECT_PATH: this.fullName };
    return { ...server, CI_PIPELINE_ID: `${id}`, CI_PIPELINE_SOURCE: source, CI_COMMIT_SHA: sha };
  }

  override plant(sha: string, context: string, state: string, description = ''): void {
    super.plant(sha, context, state, description);
    const pipeline = this.pipelinesOf(sha).at(-1) ?? this.addPipeline(sha, 'main', 'external');
    this.setJob(pipeline, { name: context, status: state, description });
  }

  private pipelinesOf(sha: string): Pipeline[] {
    return this.pipelines.filter((one) => one.sha === sha && one.source !== 'parent_pipeline');
  }

  /** An unfinished job is updated. A finished one is replaced by a new job. */
  private setJob({ jobs }: Pipeline, fields: Omit<ExternalJob, 'id'>): ExternalJob {
    const before = jobs.get(fields.name);
    const job = { ...fields, id: isUnfinished(before) ? before!.id : ++this.lastJob };
    jobs.set(job.name, job);
    return job;
  }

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
    const wrong = this.pagingComplaint(call, 'per_page', ['name']);
    if (wrong) return refusal(400, wrong);
    const jobs = this.pipelinesOf(sha)
      .flatMap(({ id, ref, jobs }) => [...jobs.values()].map((job) => ({ ...job, ref, pipeline_id: id })))
      .filter(({ name }) => name === (call.query.get('name') ?? name))
      .sort((a, b) => a.id - b.id);
    const { rows, next } = this.paged(jobs, call, 'per_page', 20);
    const body = rows.map((row) => ({ ...row, description: row.description || null }));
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
    const found = this.pipelinesOf(sha).findLast(
      (one) => one.ref === (ref || one.ref) && one.id === (body.pipeline_id ?? one.id),
    );
    const hasRoom = found && (!found.isFull || isUnfinished(found.jobs.get(context)));
    if (body.pipeline_id && !found) return refusal(404, '404 Pipeline for pipeline_id, sha and ref Not Found');
    if (body.pipeline_id && !hasRoom) return refusal(422, 'The number of jobs has exceeded the limit');
    // The real one would take it, and older versions would then show it in place of the merge request's own.
    const hidesTests =
      !found && ref !== 'main' && this.pipelinesOf(sha).some((one) => one.source === 'merge_request_event');
    if (this.complaint({ 'a second pipeline for a merge request': hidesTests })) return refusal(400, 'Second pipeline');
    const pipeline = hasRoom ? found : this.addPipeline(sha, ref || (found?.ref ?? 'main'), 'external');
    const from = pipeline.jobs.get(context)?.status;
    if (FORBIDDEN.includes(`${from}>${state}`)) {
      return refusal(400, `Cannot transition status via :${state === 'pending' ? 'enqueue' : 'run'} from :${from}`);
    }
    this.posted.push({ sha, context, state, description, targetUrl });
    const job = this.setJob(pipeline, { name: context, status: state, description });
    return { status: 201, body: { ...job, ref: pipeline.ref, pipeline_id: pipeline.id } };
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
