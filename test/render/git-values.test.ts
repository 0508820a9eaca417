import test from 'ava';
import { Repo, tempDir } from '../support/index.ts';
import { bench, showing } from './setup.ts';

test('what Git gives an overridden variable is remembered, whatever is ignored or given from outside', async (t) => {
  const repo = await Repo.init(tempDir(t));
  const job = (fallback: string) => showing('web', 'var.tag', `variable "tag" { default = "${fallback}" }\n`);
  await repo.commit({
    '.gitignore': 'local.yaml',
    'drover.toml': '[defaults]\nvar_files = ["vars.yaml", "local.yaml"]\n',
    'vars.yaml': 'other: 1',
    'web.nomad': job('1'),
  });
  const b = await bench(t, { 'local.yaml': 'tag: secret' }, { dir: repo.dir, vars: { tag: 'flag' } });
  const after = async (files: Record<string, string>) => {
    b.write(files);
    return (await b.render()).job('web').inputs.overridden?.tag;
  };
  const first = await after({});
  t.truthy(first);
  t.is(await after({ 'local.yaml': 'tag: other' }), first);
  const second = await after({ 'web.nomad': job('2') });
  t.not(second, first);
  t.is(await after({ 'web.nomad': job('1'), 'vars.yaml': 'tag: 2' }), second);

  b.restart({ vars: {} });
  const plain = (await b.render()).job('web');
  t.false('overridden' in plain.inputs);
  t.is((await plain.load()).gitDigest('tag'), second);
});
