// Statuses that reach the forge without the ledger's knowledge: a killed sync's late post, or an unrecorded one.
import test, { type ExecutionContext } from 'ava';
import type { StatusState } from '../../src/model/outcome.ts';
import { startBitbucket, startGitHub, startGitLab, type StandIn } from '../support/forges/index.ts';
import { createWorld, idle, startOperator, type World } from '../support/index.ts';
import { forgeOf, status } from './helpers.ts';
import { variants } from '../support/quick.ts';

const SUMMARY = 'drover/default';
const rpc = (version = 1) => ({ 'rpc.nomad.hcl': idle('rpc', { version }) });

/** Gives the state and words of each status that a commit shows, by context. */
type Reader = (sha: string) => Promise<Record<string, string>>;

const byContext = (rows: { context: string; state: string; description: string }[]) =>
  Object.fromEntries(rows.map(({ context, state, description }) => [context, `${state} - ${description}`]));

function standIn(start: (t: ExecutionContext) => Promise<StandIn>) {
  return async (t: ExecutionContext, w: World): Promise<Reader> => {
    const server = await start(t);
    Object.assign(w.env, server.env);
    return async (sha) => {
      t.deepEqual(server.violations, []);
      return byContext(server.statuses(sha));
    };
  };
}

const FORGES: Record<string, (t: ExecutionContext, w: World) => Promise<Reader>> = {
  async Gitea(_, w) {
    const remote = await w.publish();
    return async (sha) => byContext(await remote.statuses(sha));
  },
  async 'Git notes'(_, w) {
    w.env.DROVER_FORGE = 'notes';
    return async (sha) => {
      const lines = (await w.repo.git('notes', '--ref=drover', 'show', sha)).split('\n');
      return Object.fromEntries(lines.map((line) => line.split(/: (.*)/, 2)));
    };
  },
  GitHub: standIn(startGitHub),
  GitLab: standIn(startGitLab),
  Bitbucket: standIn(startBitbucket),
};

async function strayPoster(w: World) {
  const forge = await forgeOf(w.env, w.dir);
  return (sha: string, context: string, state: StatusState) =>
    forge.postStatus(status(sha, { context, state, description: 'stray' }));
}

for (const [name, connect] of variants(Object.entries(FORGES))) {
  test(`${name}: the next sync repairs its own statuses, on earlier commits too, and no others`, async (t) => {
    const w = await createWorld(t);
    const shown = await connect(t, w);
    const post = await strayPoster(w);
    const [ofRpc, ofOther] = ['rpc', 'other'].map((id) => `${SUMMARY}/eu/${w.namespace}/${id}`);
    const broken = await w.commit({ ...rpc(), 'other.nomad.hcl': idle('other'), 'typo.nomad.hcl': 'job "typo" {' });
    t.is((await w.sync()).code, 1);
    const { commit: mended } = (await w.deploy({ ...rpc(2), 'typo.nomad.hcl': idle('typo') })).json;
    const foreign = [`${SUMMARY}/plan`, 'drover/staging', `${SUMMARY}-2`, `${SUMMARY}/eu/elsewhere/db`, 'ci/test'];
    for (const context of foreign) await post(mended, context, 'pending');
    const right = [await shown(broken), await shown(mended)];

    await post(broken, SUMMARY, 'success');
    await post(broken, ofRpc, 'pending');
    await post(mended, SUMMARY, 'error');
    await post(mended, ofRpc, 'pending');
    // The commit did not change this job, so the ledger has no status for it.
    await post(mended, ofOther, 'pending');
    t.is((await w.sync()).code, 0);

    const { [ofOther]: unlogged, ...logged } = await shown(mended);
    t.deepEqual([await shown(broken), logged], right);
    t.regex(unlogged, /^success/i);
  });
}

test('a forge that cannot be read fails no sync, and one that is right gets no post', async (t) => {
  const w = await createWorld(t, { files: rpc() });
  const github = await startGitHub(t);
  Object.assign(w.env, github.env);
  github.fail(() => (github.calls.at(-1)!.method === 'GET' ? { status: 500 } : undefined));
  const result = await w.sync();
  t.is(result.code, 0);
  t.regex(result.stderr, /could not be read back.*answered 500/);
  t.is(github.status(result.json.commit)?.state, 'success');

  github.recover();
  const before = github.calls.length;
  t.notRegex((await w.sync()).stderr, /warning/);
  t.deepEqual(
    github.calls.slice(before).map(({ method }) => method),
    ['GET'],
  );
});

test('the operator repairs statuses with no new commit', async (t) => {
  const w = await createWorld(t);
  const github = await startGitHub(t);
  Object.assign(w.env, github.env);
  const { commit: earlier } = (await w.deploy(rpc())).json;
  const newest = await w.commit({ 'typo.nomad.hcl': 'job "typo" {' });
  const operator = await startOperator(w);
  const states = () => [earlier, newest].map((sha) => github.status(sha)?.state).join();
  await operator.until(() => states() === 'success,failure');
  await operator.until(async () => (await operator.metric('drover_undelivered_statuses')) === 0);

  github.plant(earlier, SUMMARY, 'pending');
  github.plant(newest, SUMMARY, 'success');
  await operator.until(() => states() === 'success,failure', 'both commits to be repaired');
  t.regex(github.status(newest)!.description, /typo/);
});
