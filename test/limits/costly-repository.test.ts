import test from 'ava';
import { bench, keys, showing } from '../render/setup.ts';
import { createWorld, idle, startOperator } from '../support/index.ts';
import { spinningJob } from './inputs.ts';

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
  const ids = Array.from({ length: 10 }, (_, index) => `large-${index}`);
  const folder = await bench(t, {
    ...Object.fromEntries(ids.map((id) => [`${id}.nomad`, large(id)])),
    'small.nomad': showing('small'),
  });

  const first = await folder.render();
  t.true(keys(first).includes('eu/default/small'));
  t.true(first.problems.length > 0 && first.problems.length < ids.length);
  for (const { summary } of first.problems)
    t.regex(summary, /this pass are past the limit of \d+ MiB together\. Sync again/);

  folder.restart();
  const second = await folder.render({ known: first.jobs });
  t.deepEqual(second.problems, []);
  t.is(second.parses, first.problems.length);
  t.deepEqual((await folder.render({ known: second.jobs, fresh: true })).problems, []);
});

test('hundreds of templates with ordinary loops fit into one pass', async (t) => {
  const looping = (id: string) =>
    `# ${'The rest of an ordinary job. '.repeat(70)}\n${showing(id, '"[[ range 4000 ]][[ $_ := add 1 1 ]][[ end ]]"')}`;
  const ids = Array.from({ length: 120 }, (_, index) => `loop-${index}`);
  const { jobs, problems } = await (
    await bench(t, Object.fromEntries(ids.map((id) => [`${id}.nomad`, looping(id)])))
  ).render();
  t.deepEqual([jobs.length, problems], [120, []]);
});

test('hundreds of jobs that include one bundle of certificates fit into one pass', async (t) => {
  const ids = Array.from({ length: 200 }, (_, index) => `tls-${index}`);
  const files = Object.fromEntries(ids.map((id) => [`${id}.nomad`, showing(id, 'file("ca.pem")')]));
  const { jobs, problems } = await (
    await bench(t, { ...files, 'ca.pem': `${'A'.repeat(64)}\n`.repeat(3400) })
  ).render();
  t.deepEqual([jobs.length, problems], [200, []]);
});
