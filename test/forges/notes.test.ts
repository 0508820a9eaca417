import { join } from 'node:path';
import test from 'ava';
import { ForgeError } from '../../src/report/forges/forge.ts';
import { PLAIN_GIT, Repo, tempDir } from '../support/index.ts';
import { B, forgeOf, status, times } from './helpers.ts';

// No identity is configured anywhere.
Object.assign(process.env, PLAIN_GIT, { HOME: '/dev/null', XDG_CONFIG_HOME: '/dev/null' });

const notesIn = (dir: string) => forgeOf({ DROVER_FORGE: 'notes' }, dir);
const noteOn = (repo: Repo, sha: string) => repo.git('notes', '--ref=drover', 'show', sha);

test('a note has one line for each context, replaced when it changes', async (t) => {
  const repo = await Repo.init(tempDir(t));
  const [first, second] = [await repo.commit(), await repo.commit()];
  await repo.git('config', 'user.useConfigOnly', 'true');
  await repo.git('config', 'commit.gpgSign', 'true');
  await repo.git('notes', 'add', '-m', 'In the default notes', second);
  const notes = await notesIn(repo.dir);
  await notes.check();
  await notes.postStatus(status(first));
  await notes.postStatus(
    status(second, { context: 'drover/default/eu/default/café', state: 'pending', description: '' }),
  );
  await notes.postStatus(status(second, { state: 'pending' }));
  await repo.git('notes', '--ref=drover', 'append', '-m', 'Seen by the on-call', second);
  await notes.postStatus(status(second, { state: 'failure', description: 'café: failed\ndone\n# $(x)' }));
  const last = status(second, { context: 'drover/default/eu/default/café', state: 'failure', description: 'failed' });
  await notes.postStatus(last);
  t.is(await noteOn(repo, first), 'drover/default: success - fine');
  t.deepEqual((await noteOn(repo, second)).split('\n'), [
    'Seen by the on-call',
    'drover/default: failure - café: failed done # $(x)',
    'drover/default/eu/default/café: failure - failed',
  ]);

  const tip = await repo.git('rev-parse', 'refs/notes/drover');
  await notes.postStatus(last);
  t.is(await repo.git('rev-parse', 'refs/notes/drover'), tip);
  t.is(await repo.git('status', '--porcelain'), '');
});

test("concurrent writers lose none of each other's lines, in a bare repository too", async (t) => {
  const origin = await Repo.init(tempDir(t));
  const sha = await origin.commit();
  const repo = await origin.clone(join(tempDir(t), 'bare.git'), '--bare');
  const contexts = times(6, (number) => `drover/${number}`);
  await Promise.all(contexts.map(async (context) => (await notesIn(repo.dir)).postStatus(status(sha, { context }))));
  t.deepEqual(
    (await noteOn(repo, sha)).split('\n'),
    contexts.map((context) => `${context}: success - fine`),
  );
});

test('a note is replaced, not doubled, after `git notes` has spread the notes over folders', async (t) => {
  const repo = await Repo.init(tempDir(t));
  const sha = await repo.commit();
  const notes = await notesIn(repo.dir);
  await notes.postStatus(status(sha, { state: 'pending' }));
  const spread = await Repo.init(tempDir(t));
  const tip = await spread.commit({ [`${sha.slice(0, 2)}/${sha.slice(2)}`]: 'drover/default: pending - fine\n' });
  await repo.git('fetch', '-q', spread.dir, `+${tip}:refs/notes/drover`);
  await notes.postStatus(status(sha));
  t.is(await noteOn(repo, sha), 'drover/default: success - fine');
});

test('a commit that is not there, and a comment, are refused', async (t) => {
  const repo = await Repo.init(tempDir(t));
  await repo.commit();
  const notes = await notesIn(repo.dir);
  for (const attempt of [
    () => notes.postStatus(status(B)),
    () => notes.postStatus(status('--all')),
    () => notes.upsertComment(1, 'm', 'm'),
  ]) {
    t.is((await t.throwsAsync(attempt, { instanceOf: ForgeError })).kind, 'refused');
  }
  await t.throwsAsync((await notesIn(join(repo.dir, 'gone'))).check(), { instanceOf: ForgeError });
});
