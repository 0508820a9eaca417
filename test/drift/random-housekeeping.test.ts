// Seeded housekeeping on a real repository, synced to real Nomad. DROVER_TEST_STORIES sets how many stories there are.
import { mkdirSync, renameSync, rmSync, symlinkSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import test from 'ava';
import fc from 'fast-check';
import { createWorld, idle, type World } from '../support/index.ts';
import { standing } from './scenes.ts';
import { variants } from '../support/quick.ts';

/** What a commit has, kept apart from anything that Drover works out. */
interface Model {
  /** Where each job's text is, be it in a file that Drover does not look at or cannot read. */
  files: Record<string, string>;
  /** The jobs that this commit's history once had, and that somebody really removed. */
  removed: string[];
  paths: string[];
  exclude: string[];
}

interface Chore {
  w: World;
  model: Model;
  /** One of the model's jobs, its file, and a name that has not been used. */
  id: string;
  file: string;
  fresh: string;
}

function move({ w, model, id, file }: Chore, to: string, edit = (text: string) => text): void {
  w.repo.write({ [file]: null, [to]: edit(idle(id)) });
  model.files[id] = to;
}

function remove({ w, model, id, file }: Chore): void {
  w.repo.write({ [file]: null });
  delete model.files[id];
  model.removed.push(id);
}

function add({ w, model }: Chore, id: string, file = `apps/${id}.nomad.hcl`): void {
  w.repo.write({ [file]: idle(id) });
  model.files[id] = file;
  model.removed = model.removed.filter((one) => one !== id);
}

function link(w: World, target: string, path: string): void {
  mkdirSync(dirname(join(w.dir, path)), { recursive: true });
  symlinkSync(relative(dirname(path), target), join(w.dir, path));
}

const CHORES: Record<string, (chore: Chore) => unknown> = {
  'add a job': (chore) => add(chore, chore.fresh),
  'delete a job': remove,
  'delete another job': remove,
  'bring a job back': (chore) => add(chore, chore.model.removed[0] ?? chore.fresh),
  'rename a job': (chore) => [remove(chore), add(chore, chore.fresh, chore.file)],
  'rename a file': (chore) => move(chore, `apps/${chore.fresh}.nomad`),
  'move a file out of sight': (chore) => move(chore, `attic/${chore.fresh}.nomad.hcl`),
  'move a file to an excluded folder': (chore) => move(chore, `apps/old/${chore.fresh}.nomad.hcl`),
  'move a file and mistype its id': (chore) =>
    move(chore, `apps/${chore.fresh}.txt`, (text) => text.replace('job "', 'job ')),
  'move a file and mistype its keyword': (chore) =>
    move(chore, `infra/${chore.fresh}`, (text) => text.replace('job', 'jbo')),
  'move a file and comment it out': (chore) =>
    move(chore, `apps/${chore.fresh}.off`, (text) => text.replace(/^/gm, '# ')),
  'make a file prose': (chore) => move(chore, `apps/${chore.fresh}.md`),
  'copy a file, and delete it later': async (chore) => {
    await chore.w.commit({ [`attic/${chore.fresh}.hcl`]: idle(chore.id) });
    move(chore, `attic/${chore.fresh}.hcl`);
  },
  'put a file behind a link to a folder': (chore) => {
    move(chore, `attic/${chore.fresh}/job.nomad.hcl`);
    link(chore.w, `attic/${chore.fresh}`, `apps/${chore.fresh}`);
  },
  'replace a folder by a link': ({ w, model, fresh }) => {
    if (!Object.values(model.files).some((file) => file.startsWith('infra/core/'))) return;
    renameSync(join(w.dir, 'infra/core'), join(w.dir, fresh));
    link(w, fresh, 'infra/core');
    for (const [id, file] of Object.entries(model.files)) model.files[id] = file.replace('infra/core', fresh);
  },
  'exclude a file': ({ model, file }) => model.exclude.push(`../${file}`),
  'mistype a path': ({ model }) => (model.paths[1] = '../infr'),
  'mistype a path into one that matches less': ({ model }) => (model.paths[1] = '../infra/k*'),
  'mend the paths': ({ model }) => (model.paths = ['../apps', '../infra']),
};

const anyStep = fc.record({
  chore: fc.noBias(fc.constantFrom(...Object.keys(CHORES))),
  job: fc.nat(99),
  /** Goes back to an earlier commit first, on a new branch. */
  branchFrom: fc.oneof({ arbitrary: fc.constant(null), weight: 4 }, { arbitrary: fc.nat(99), weight: 1 }),
  clone: fc.noBias(
    fc.constantFrom('checkout', 'shallow', 'shallow with no origin', 'late and shallow', '--repo', 'none'),
  ),
});
const STORIES = Number(process.env.DROVER_TEST_STORIES ?? 6);
const stories = fc.sample(fc.array(anyStep, { minLength: 8, maxLength: 8 }), { seed: 20_261_229, numRuns: STORIES });
let prunes = 0;

async function commit(w: World, { paths, exclude }: Model): Promise<string> {
  const entries = paths.map((path) => `[[jobs]]\npath = "${path}"\n`).join('');
  return w.commit({
    'env/drover.toml': `name = "prod"\nprune = true\nexclude = ${JSON.stringify(exclude)}\n${entries}`,
  });
}

/** With every guard that a flag can lift lifted, so that only the proof stands between a job and its stop. */
async function sync(w: World, clone: string, sha: string): Promise<void> {
  const flags = ['sync', '--allow-mass-prune'];
  if (clone === 'checkout') return void (await w.drover([...flags, 'env']));
  const branch = await w.repo.git('branch', '--show-current');
  if (clone === '--repo') return void (await w.drover([...flags, '--repo', w.dir, '--ref', branch, '--path', 'env']));
  rmSync(join(w.tmp, 'ci'), { recursive: true, force: true });
  const ci = await w.repo.clone(join(w.tmp, 'ci'), '--depth=1');
  await ci.git('fetch', '-q', '--depth=1', 'origin', sha);
  await ci.git('checkout', '-q', sha);
  if (clone === 'shallow with no origin') await ci.git('remote', 'set-url', 'origin', `${ci.dir}-gone`);
  await w.drover([...flags, 'env'], { cwd: ci.dir });
}

for (const [number, steps] of variants(stories.entries())) {
  test(`housekeeping story ${number} stops no job that Git did not remove`, async (t) => {
    const w = await createWorld(t);
    w.repo.date = '2026-01-01T00:00:00Z';
    let model: Model = { files: {}, removed: [], paths: ['../apps', '../infra'], exclude: ['../apps/old'] };
    for (const id of ['web', 'api', 'core/db', 'core/dns']) {
      add({ w, model } as Chore, id.replace('core/', ''), `${id.includes('/') ? 'infra' : 'apps'}/${id}.nomad.hcl`);
    }
    w.repo.write({ 'apps/anchor.nomad.hcl': idle('anchor'), 'infra/keel.nomad.hcl': idle('keel') });
    const commits = [{ sha: await commit(w, model), model }];
    t.is((await w.sync('env')).code, 0);

    for (const [index, { chore, job, branchFrom, clone }] of steps.entries()) {
      if (branchFrom !== null) {
        const from = commits[branchFrom % commits.length];
        await w.repo.git('checkout', '-q', '-b', `branch-${index}`, from.sha);
        model = from.model;
      }
      model = structuredClone(model);
      const ids = Object.keys(model.files);
      const id = ids[job % ids.length];
      await CHORES[id ? chore : 'add a job']({ w, model, id, file: model.files[id], fresh: `new${index}` });
      commits.push({ sha: await commit(w, model), model });
      if (clone === 'none') continue;

      const synced = commits[clone === 'late and shallow' ? job % commits.length : index + 1];
      const before = await standing(w.eu);
      await sync(w, clone, synced.sha);
      const after = await standing(w.eu);
      const stopped = before.filter((one) => !after.includes(one));
      prunes += stopped.length;
      const wrongly = stopped.filter((one) => !synced.model.removed.includes(one));
      t.deepEqual(wrongly, [], JSON.stringify(steps.slice(0, index + 1), null, 1));
    }
  });
}

test.after('the stories do prune', (t) => t.true(prunes > 0));
