// The fixtures are what a real run stored: see capture.ts. If these tests fail, mend the code and not the fixtures.
import { execFileSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import test, { type ExecutionContext } from 'ava';
import { RECORD } from '../../src/ledger/formats/records.ts';
import { fieldOf, historyOf } from '../order/support.ts';
import { PLAIN_GIT, privateNomad, Repo, tempDir, World } from '../support/index.ts';
import { dump, type Items } from './support.ts';

const folderOf = (format: number) => join(import.meta.dirname, 'fixtures', `format-${format}`);

/** The checkout with its notes, and a Nomad that has the ledger and none of its jobs. */
async function restore(t: ExecutionContext, format: number) {
  const variables: Record<string, Items> = JSON.parse(readFileSync(join(folderOf(format), 'variables.json'), 'utf8'));
  const w = new World(t, await privateNomad(t), 'default', await Repo.init(tempDir(t)), tempDir(t));
  await Promise.all(Object.entries(variables).map(([path, Items]) => w.eu.put(`/v1/var/${path}`, { Items })));
  const input = readFileSync(join(folderOf(format), 'repository.fast-export'));
  execFileSync('git', ['fast-import', '--quiet'], { cwd: w.dir, input, env: { PATH: process.env.PATH, ...PLAIN_GIT } });
  await w.repo.git('reset', '-q', '--hard');
  return { w, variables };
}

test('the format that is written has its fixtures', (t) => t.true(existsSync(folderOf(RECORD.format))));

test('a ledger and notes of format 1 open whole, and a sync carries on from them', async (t) => {
  const { w, variables } = await restore(t, 1);
  const status = await w.drover('status --json');
  t.deepEqual([status.code, status.stderr, status.json.commit], [0, '', await w.repo.head()]);
  t.deepEqual(fieldOf(status), {
    'eu/api': 'rolled-back',
    'eu/migrate': 'completed',
    'eu/old': 'pruned',
    'eu/paused': 'waiting',
    'eu/unfinished': 'waiting',
    'eu/web': 'deployed',
  });
  t.like(status.job('api'), { held: true, version: 1, rolledBackTo: 0, owner: 'prod', file: 'api.nomad' });
  t.regex(status.job('api').reasons[0], /exit code 1/);
  t.regex(status.job('paused').suspended, /oncall \(under repair\)/);
  t.regex(status.job('web').suspended, /oncall \(outage\)/);

  const stored = (start: string) =>
    JSON.parse(Object.entries(variables).find(([path]) => path.startsWith(start))![1].json);
  const lines = (history) =>
    history.map((one) => [+new Date(one.at), one.event, one.summary, one.commit, one.by, one.reason]);
  for (const id of ['api', 'old', 'paused', 'unfinished']) {
    const expected = [...stored(`drover/jobs/${id}~`).history, ...stored('drover/control').history];
    t.deepEqual(lines(await historyOf(w, id)), lines(expected));
  }
  t.deepEqual(await dump(w.eu), variables);

  const noteOn = async (commit: string) => (await w.repo.git('notes', '--ref=drover', 'show', commit)).split('\n');
  const [first, held] = [await noteOn('HEAD~3'), await noteOn('HEAD~1')];
  await w.drover('resume --all');
  const sync = await w.sync('--forge', 'notes');
  t.regex(sync.job('api').summary, /^it is no longer in Nomad; before that: failed but rolled back to v0/);
  t.deepEqual(fieldOf(sync), {
    'eu/api': 'failed',
    'eu/migrate': 'unchanged',
    'eu/paused': 'deployed',
    'eu/unfinished': 'deployed',
    'eu/web': 'deployed',
  });
  t.deepEqual((await w.eu.jobs()).map((job) => job.ID).sort(), ['paused', 'unfinished', 'web']);
  t.deepEqual(await noteOn('HEAD~3'), first);
  // The head had a status that was never delivered, and it replaces one line of an old note.
  const [summary, api, paused] = await noteOn('HEAD~1');
  t.deepEqual([summary, api], held.slice(0, 2));
  t.regex(held[2], /\/paused: pending - suspended/);
  t.regex(paused, /\/paused: cancelled - superseded by/);
  t.true((await noteOn('HEAD')).some((line) => line.startsWith('drover/prod/eu/default/unfinished: success')));
});
