// Where a status lands when a CI system has its own idea of the commit, or the commit has several pipelines.
import test, { type ExecutionContext } from 'ava';
import type { Pipeline } from '../support/forges/gitlab.ts';
import { startBitbucket, startGitHub, startGitLab } from '../support/forges/index.ts';
import { createWorld, idle } from '../support/index.ts';
import { A, forgeOf, status } from './helpers.ts';

const PLAN = 'drover/default/plan';
const stateIn = ({ jobs }: Pipeline, name = 'drover/default') => jobs.get(name)?.status;

/** A checkout of the merge of a pull request, as CI makes it. */
async function mergedCheckout(t: ExecutionContext, files = {}) {
  const w = await createWorld(t);
  await w.repo.git('switch', '-c', 'change');
  const head = await w.commit({ 'web.nomad.hcl': idle('web'), ...files });
  await w.repo.git('commit', '--allow-empty', '-m', 'The merge');
  return { w, head, merge: await w.repo.head() };
}

test("on GitLab a plan joins its merge request's pipeline, and starts no other", async (t) => {
  const { w, head, merge } = await mergedCheckout(t);
  const gitlab = await startGitLab(t);
  const request = {
    ...gitlab.env,
    CI_MERGE_REQUEST_IID: '3',
    CI_MERGE_REQUEST_SOURCE_BRANCH_NAME: 'change',
    CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: head,
  };
  const start = (source: Pipeline['source']) => gitlab.addPipeline(merge, 'refs/merge-requests/3/merge', source);
  const planIn = async (pipeline: Pipeline) => {
    const plan = await w.drover('plan --comment', { env: { ...request, ...gitlab.ciEnv(pipeline) } });
    t.is(plan.code, 0, plan.output);
  };
  const [own, newer, child] = [start('merge_request_event'), start('merge_request_event'), start('parent_pipeline')];
  await planIn(own);
  t.deepEqual([stateIn(own, PLAN), stateIn(newer, PLAN)], ['success', undefined]);
  await planIn(child);
  t.is(stateIn(newer, PLAN), 'success');
  t.is(gitlab.pipelines.length, 3);
  t.is(gitlab.comments(3).length, 1);
});

test('on GitLab a verdict finishes its pending status, after a newer pipeline and a restart too', async (t) => {
  const gitlab = await startGitLab(t);
  const first = gitlab.addPipeline(A, 'main');
  await (await forgeOf(gitlab.env)).postStatus(status(A, { state: 'pending' }));
  const scheduled = gitlab.addPipeline(A, 'main');
  await (await forgeOf(gitlab.env)).postStatus(status(A, { state: 'failure' }));
  t.deepEqual([stateIn(first), stateIn(scheduled)], ['failed', undefined]);
  await (await forgeOf(gitlab.env)).postStatus(status(A));
  t.deepEqual([stateIn(first), stateIn(scheduled)], ['success', undefined]);
});

test("on GitLab a second run's verdict also finishes what the first left pending", async (t) => {
  const gitlab = await startGitLab(t);
  const runIn = (pipeline: Pipeline) => forgeOf({ ...gitlab.env, ...gitlab.ciEnv(pipeline) });
  const [killed, second] = [gitlab.addPipeline(A, 'main'), gitlab.addPipeline(A, 'main')];
  await (await runIn(killed)).postStatus(status(A, { state: 'pending' }));
  gitlab.plant(A, 'drover/default', 'success');
  const forge = await runIn(second);
  t.like(await forge.readStatuses(A), [{ state: 'pending' }]);
  await forge.postStatus(status(A));
  t.deepEqual([stateIn(killed), stateIn(second)], ['success', 'success']);
});

test('on GitLab a status arrives although its pipeline is full or gone', async (t) => {
  const gitlab = await startGitLab(t);
  const full = Object.assign(gitlab.addPipeline(A, 'main'), { isFull: true });
  for (const [pipeline, state] of [
    [full, 'failure'],
    [{ ...full, id: 9 }, 'success'],
  ] as const) {
    const forge = await forgeOf({ ...gitlab.env, ...gitlab.ciEnv(pipeline) });
    await forge.postStatus(status(A, { state }));
    t.like(await forge.readStatuses(A), [{ state }]);
  }
});

test('in Bitbucket Pipelines the status goes on the pushed commit, and the comment has no HTML', async (t) => {
  const { w, head } = await mergedCheckout(t, {
    'web.nomad.hcl': idle('web', { version: '<b>1.3</b>' }),
    'notes.hcl': 'variable "x" {}',
    'odd~$|.nomad.hcl': 'job "x" {',
  });
  await w.eu.run(idle('web'));
  const bitbucket = await startBitbucket(t);
  bitbucket.commits = new Set([head]);
  const env = { ...bitbucket.env, ...bitbucket.ciEnv(head, 'change', 5) };
  for (let run = 0; run < 2; run++) await w.drover('plan --adopt --comment', { env });
  t.deepEqual(bitbucket.violations, []);
  t.like(bitbucket.status(head, PLAN), {
    state: 'FAILED',
    targetUrl: 'https://bitbucket.org/acme/jobs/pipelines/results/17',
  });
  t.is(bitbucket.comments(5).length, 1);
  t.regex(bitbucket.comments(5)[0].body, /^```diff\n[^]*<b>1\.3<\/b>[^]*^- `notes\.hcl`/m);
});

test("in GitHub's merge queue the queued commit gets the plan's status, and nothing gets a comment", async (t) => {
  const { w, merge } = await mergedCheckout(t);
  const github = await startGitHub(t);
  const queue = { GITHUB_EVENT_NAME: 'merge_group', GITHUB_REF: 'refs/heads/gh-readonly-queue/main/pr-3-abc' };
  const plan = await w.drover('plan --comment', { env: { ...github.env, GITHUB_ACTIONS: 'true', ...queue } });
  t.is(plan.code, 0, plan.output);
  t.is(github.status(merge, PLAN)?.state, 'success');
  t.is(github.calls.length, 1);
});
