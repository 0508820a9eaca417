// A commit that only edits or adds jobs starts them ahead of its pass. Holding the list of all jobs holds that pass.
import test from 'ava';
import { createWorld, type Files, idle, REGISTER, type SeenRequest, startOperator } from '../support/index.ts';
import { addWebhook, statusIs, WEBHOOK } from './helpers.ts';

const WHOLE_LIST = ({ path, query }: SeenRequest) => path === '/v1/jobs' && query.get('namespace') === '*';
const SETTINGS = '[[jobs]]\npath = "app.nomad.hcl"\ndepends_on = ["db"]\n';

test('an edit is registered before the cluster is listed, and only the whole pass judges its commit', async (t) => {
  const w = await createWorld(t);
  const remote = await w.publish();
  const files = Object.fromEntries(['app', 'db', 'web'].map((id) => [`${id}.nomad.hcl`, idle(id)]));
  const first = await w.commit({ 'drover.toml': SETTINGS, ...files });
  const proxy = await w.proxy();
  const operator = await startOperator(w, ['--repo', remote.cloneUrl, '--interval', '1h'], { env: WEBHOOK });
  await statusIs(operator, remote, first, 'success');
  await addWebhook(remote, operator);

  /** Gives the versions, and the commit's status, by the time that the pass asks for the list. */
  const push = async (change: Files, awaited?: string) => {
    const before = proxy.count(WHOLE_LIST);
    const held = proxy.hold(WHOLE_LIST);
    const sha = await w.commit(change);
    await operator.until(() => proxy.count(WHOLE_LIST) > before && operator.process.stderr.includes(sha));
    if (awaited) await operator.until(async () => (await w.eu.job(awaited))?.Version >= (awaited === 'web' ? 1 : 0));
    const versions = Object.fromEntries(
      await Promise.all(['app', 'db', 'web'].map(async (id) => [id, (await w.eu.job(id)).Version])),
    );
    const status = await remote.status(sha);
    held.lift();
    await statusIs(operator, remote, sha, 'success');
    return { ...versions, state: status?.state };
  };

  const edit = (id: string, version: number) => ({ [`${id}.nomad.hcl`]: idle(id, { version }) });
  t.deepEqual(await push(edit('web', 2), 'web'), { app: 0, db: 0, web: 1, state: undefined });
  t.is((await w.eu.job('web')).Version, 1);
  t.like(await push({ ...edit('app', 2), ...edit('db', 2) }), { app: 0, db: 0 }, 'A dependant waits for the pass.');
  t.like(
    await push({ ...edit('web', 3), 'notes.txt': '' }),
    { web: 1 },
    'So does a commit that adds a file with no job.',
  );
  t.like(
    await push({ ...edit('web', 4), 'drover.toml': `${SETTINGS}\n` }),
    { web: 2 },
    'And one that edits another file.',
  );
  t.like(await push(edit('new', 1), 'new'), { state: undefined });

  for (const [change, why] of [
    [{ 'twin.nomad.hcl': idle('web', { version: 9 }) }, 'a second file with a known id'],
    [{ 'twin.nomad.hcl': null, 'late.nomad.hcl': idle('late') }, 'a commit that also removes a file'],
  ] as [Files, string][]) {
    const [lists, registers] = [proxy.count(WHOLE_LIST), proxy.count(REGISTER)];
    const held = proxy.hold(WHOLE_LIST);
    const sha = await w.commit(change);
    await operator.until(() => proxy.count(WHOLE_LIST) > lists && operator.process.stderr.includes(sha));
    t.is(proxy.count(REGISTER), registers, why);
    held.lift();
    await operator.until(async () => /success|failure/.test((await remote.status(sha))?.state));
  }
});
