import test from 'ava';
import { bench, keys, showing } from '../render/setup.ts';
import { createWorld, idle, startOperator } from '../support/index.ts';
import { spinningJob } from './inputs.ts';
import { slowTest, variants } from '../support/quick.ts';

test('an operator answers /healthz and SIGTERM while its pass works through costly templates', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad.hcl': idle('web') } });
  const proxy = await w.proxy();
  const costly = Array.from({ length: 40 }, (_, index) => [`spin-${index}.nomad`, spinningJob(`spin-${index}`)]);
  await w.commit({ 'a.nomad.hcl': idle('a'), ...Object.fromEntries(costly) });
  const operator = await startOperator(w);
  await operator.until(() => proxy.count(/POST \/v1\/jobs\/parse/) > 0, 'the pass to start rendering');

  for (let asked = 0; asked < 5; asked++) t.is((await operator.fetch('/healthz')).status, 200);
  t.is(await operator.metric('drover_passes_total'), 0, 'the answers came during the pass');
  t.is((await operator.stop()).code, 0);
});

test('large jobs past the allowance of a pass are refused, small ones are not, and the next pass goes on', async (t) => {
  // A comment costs Nomad next to nothing.
  const large = (id: string) => showing(id, '1', `#${'x'.repeat(4_000_000)}\n`);
  const ids = Array.from({ length: 6 }, (_, index) => `large-${index}`);
  const folder = await bench(t, {
    ...Object.fromEntries(ids.map((id) => [`${id}.nomad`, large(id)])),
    'small.nomad': showing('small'),
  });

  const first = await folder.render();
  t.true(keys(first).includes('eu/default/small'));
  t.true(first.problems.length > 0 && first.problems.length < ids.length);
  for (const { summary } of first.problems)
    t.regex(summary, /this pass are past the limit of what it may render, \d+ MiB together\. Sync again/);

  folder.restart();
  const second = await folder.render({ known: first.jobs });
  t.deepEqual(second.problems, []);
  t.is(second.parses, first.problems.length);
  t.deepEqual((await folder.render({ known: second.jobs, fresh: true })).problems, []);
});

const LOOP = '[[ range 4000 ]][[ $_ := add 1 1 ]][[ end ]]';
const ids = Array.from({ length: 120 }, (_, index) => `j${index}`);
const filesOf = (make: (id: string) => string) => Object.fromEntries(ids.map((id) => [`${id}.nomad`, make(id)]));

const SHARING = {
  'a loop': (version: number) =>
    filesOf((id) => `# ${'The rest of an ordinary job. '.repeat(70)}\n${LOOP}\n${idle(id, { version })}`),
  'a bundle of certificates': (version: number) => ({
    ...filesOf((id) => idle(id).replace('{', '{\nmeta { ca = md5(file("ca.pem")) }')),
    'ca.pem': `${String(version).repeat(64)}\n`.repeat(3900),
  }),
  'a pack': (version: number) => ({
    'drover.toml': ids.map((id) => `[[jobs]]\npack = "p"\nvars = { id = "${id}" }\n`).join(''),
    'p/metadata.hcl': 'pack { name = "p" }',
    'p/variables.hcl': 'variable "id" {}',
    'p/templates/j.nomad.tpl': `${LOOP.replace('4000', '1000')}\n${idle('ID', { version }).replace('ID', '[[ var "id" . ]]')}`,
    'p/templates/unused.nomad.tpl': LOOP.replace('4000', '1000'),
  }),
};

slowTest.serial(
  'entries that are switched off stop counting once a sync has seen them, and so does a moved pack',
  async (t) => {
    const entries = (pack: string) => ids.map((id) => `[[jobs]]\npack = "${pack}"\nvars = { id = "${id}" }\n`).join('');
    const template = `${LOOP.replace('4000', '1500')}\n[[ if hasSuffix "9" (var "id" .) ]]${idle('ID').replace('ID', '[[ var "id" . ]]')}[[ end ]]`;
    const w = await createWorld(t, {
      files: {
        'drover.toml': entries('p'),
        'p/metadata.hcl': 'pack { name = "p" }',
        'p/variables.hcl': 'variable "id" {}',
        'p/templates/j.nomad.tpl': template,
      },
    });
    const codes = [];
    while (codes.at(-1) !== 0 && codes.length < 8) codes.push((await w.sync()).code);
    t.deepEqual([codes[0], codes.at(-1), (await w.sync()).code], [1, 0, 0]);
    t.is((await w.drover('render')).code, 0);
    await w.repo.git('mv', 'p', 'q');
    await w.commit({ 'drover.toml': entries('q') });
    t.is((await w.sync()).code, 0);
  },
);

for (const [what, files] of variants(Object.entries(SHARING))) {
  test.serial(
    `many jobs that share ${what} need a larger allowance while they are new, and none once deployed`,
    async (t) => {
      const w = await createWorld(t, { files: files(1) });
      const refused = await w.drover('render');
      t.is(refused.code, 1);
      t.regex(refused.stderr, /past the limit .* --render-allowance/);
      const synced = await w.drover('sync --render-allowance 10');
      t.is(synced.code, 0, synced.output);
      await w.commit(files(2));
      t.is((await w.drover('render')).code, 0);
      const plan = await w.drover('plan --json');
      t.deepEqual([...new Set(plan.json.jobs.map(({ action }) => action))], ['update']);
    },
  );
}

slowTest.serial(
  'a change cannot make the deployed jobs of a pack much costlier, and a typo does not cost them their room',
  async (t) => {
    const files = SHARING['a pack'](1);
    const path = 'p/templates/j.nomad.tpl';
    const w = await createWorld(t, { files });
    t.is((await w.drover('sync --render-allowance 10')).code, 0);
    await w.commit({ [path]: files[path].replace('1000', '9000') });
    t.regex((await w.drover('render')).stderr, /past the limit .* --render-allowance/);
    await w.commit({ [path]: '[[ end ]]', 'p/templates/unused.nomad.tpl': '[[ end ]]' });
    t.is((await w.sync()).code, 1);
    await w.commit(SHARING['a pack'](2));
    const mended = await w.sync();
    t.is(mended.code, 0, mended.output);
  },
);

slowTest.serial('costly jobs keep their room when their folder moves', async (t) => {
  const files = SHARING['a pack'](1);
  const w = await createWorld(t, { files });
  t.is((await w.drover('sync --render-allowance 10')).code, 0);
  await w.commit(
    Object.fromEntries(
      Object.entries(files).flatMap(([path, text]) => [
        [path, null],
        [`prod/${path}`, text],
      ]),
    ),
  );
  const moved = await w.drover('sync prod --adopt');
  t.is(moved.code, 0, moved.output.slice(-500));
});
