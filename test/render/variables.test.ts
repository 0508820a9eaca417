import test from 'ava';
import { valuesOf, readVarFile } from '../../src/render/var-files.ts';
import { bench, keys, renderOnce, showing, summaries } from './setup.ts';

const declare = (...names: string[]) => names.map((name) => `variable "${name}" { default = "default" }\n`).join('');
const file = (path: string, text: string) => ({ path, bytes: Buffer.from(text) });

test('each source of variables overrides the ones before it', async (t) => {
  const names = [...'abcdefgh'];
  const from = (first: number, value: string) => Object.fromEntries(names.slice(first).map((name) => [name, value]));
  const lines = (first: number, value: string, sign = ' = ') =>
    names
      .slice(first)
      .map((name) => `${name}${sign}"${value}"\n`)
      .join('');
  const result = await renderOnce(
    t,
    {
      'hcl.nomad': showing('hcl', `"${names.map((name) => `\${var.${name}}`).join(' ')}"`, declare(...names, 'idle')),
      'levant.nomad': showing('levant', `"${names.map((name) => `[[ or .${name} "default" ]]`).join(' ')}"`),
      'drover.toml': `[defaults]\nvar_files = ["all.yaml"]\n[defaults.vars]\n${lines(3, 'vars')}[defaults.region.eu]\nvar_files = ["eu.toml"]\n[defaults.region.eu.vars]\n${lines(5, 'region')}`,
      'all.yaml': lines(2, 'file', ': '),
      'eu.toml': lines(4, 'region-file'),
    },
    {
      env: Object.fromEntries([...names.slice(1), 'idle'].map((name) => [`NOMAD_VAR_${name}`, 'env'])),
      varFiles: [file('v.json', JSON.stringify(from(6, 'flag-file')))],
      vars: from(7, 'flag'),
    },
  );
  for (const id of ['hcl', 'levant']) {
    t.is((await result.meta(id)).value, 'default env file vars region-file region flag-file flag');
    t.deepEqual(result.job(id).inputs.outside, ['b', 'g', 'h']);
    t.deepEqual([...new Set(result.job(id).secrets)].sort(), ['env', 'flag', 'flag-file']);
  }
});

test('the stored source holds no value from outside Git', async (t) => {
  const source = showing('hcl', '"${var.a} ${var.b} ${var.c} ${var.d}"', declare(...'abcd'));
  const result = await renderOnce(
    t,
    {
      'hcl.nomad': source,
      'inside.nomad': showing('inside', '"[[ .a ]]"'),
      'flag.nomad': showing('flag', '"[[ .a ]] [[ .c ]]"'),
      'env.nomad': showing('env', '"[[ env "CI_TAG" ]]"'),
      'drover.toml': '[defaults]\nvars = { a = "from-git" }',
    },
    {
      env: { NOMAD_VAR_b: 'outside-1', CI_TAG: 'outside-4' },
      vars: { c: 'outside-2' },
      varFiles: [file('v.hcl', 'd = "outside-3"')],
      allowEnv: ['CI_*'],
    },
  );
  const stored = async (id: string) => (await result.job(id).load()).submission;
  t.deepEqual(await stored('hcl'), { Source: source, Format: 'hcl2', Variables: 'a = "from-git"\n' });
  t.is((await stored('inside'))?.Source, showing('inside', '"from-git"'));
  for (const job of result.jobs) t.notRegex(JSON.stringify([job.inputs, await stored(job.key.id)]), /outside-/);
  t.is((await result.meta('env')).value, 'outside-4');
});

test('every format of variable file gives the same values', async (t) => {
  const formats = {
    'v.hcl':
      'text = "é \\"q\\" $${x}"\nn = -1.5 # note\nlist = [\n  1,\n  true,\n]\nmap = { a = "b", "c d" : [] }\nlong = <<-E\n  a\n   b\n  E',
    'v.tf':
      'variable "text" { default = "\\u00e9 \\"q\\" $${x}" }\nvariable "n" {\n  type = number\n  default = -1.5\n}\nvariable "list" { default = [1, true] }\nvariable "map" {\n  default = {\n    a = "b"\n    "c d" = []\n  }\n}\nvariable "long" { default = "a\\n b\\n" }\nvariable "unset" {}\nprovider "x" {}',
    'v.json':
      '{"text": "é \\"q\\" ${x}", "n": -1.5,\n"list": [1, true], "map": {"a": "b", "c d": []}, "long": "a\\n b\\n"}',
    'V.YML':
      '---\nlong: |\n  a\n   b\ntext: é "q" ${x}\nn: -1.5 # note\nlist: [1, yes]\nmap:\n  <<: { a: b }\n  c d: []',
    'v.toml':
      'text = \'é "q" ${x}\' # note\nn = -1.5\nlist = [1, true]\nlong = """\na\n b\n"""\n[map]\na = "b"\n"c d" = [] # end',
  };
  const expected = { text: 'é "q" ${x}', n: -1.5, list: [1, true], map: { a: 'b', 'c d': [] }, long: 'a\n b\n' };
  for (const [name, text] of Object.entries(formats)) {
    const windows = `\ufeff${text.replaceAll('\n', '\r\n')}\r\n`;
    for (const bytes of [Buffer.from(text), Buffer.from(windows), Buffer.from(windows, 'utf16le')]) {
      t.deepEqual(valuesOf(await readVarFile(name, bytes)), expected, name);
    }
  }
});

test('a string variable gets a YAML value as it was written', async (t) => {
  const result = await renderOnce(
    t,
    {
      'j.nomad': showing(
        'j',
        '"${var.tag} ${var.mode} ${var.country} ${var.id}"',
        declare('tag', 'mode', 'country', 'id'),
      ),
    },
    { varFiles: [file('v.yaml', 'tag: 1.10\nmode: 0644\ncountry: no\nid: 12345678901234567890')] },
  );
  t.is((await result.meta('j')).value, '1.10 0644 no 12345678901234567890');
});

test('a broken variable file is refused with its place, and is not quoted', async (t) => {
  const bomb = Array.from({ length: 12 }, (_, n) => `a${n + 1}: &a${n + 1} [${`*a${n},`.repeat(9)}]`).join('\n');
  const cases = [
    ['v.hcl', 'a = 1\nb = "hunter2', /^v\.hcl:2:5: this string is never closed/],
    ['v.hcl', 'a = 1\na = "hunter2"', /^v\.hcl:2:1: "a" is set twice/],
    ['v.hcl', 'variable "hunter2" {}', /^v\.hcl:1:1: a variable file has no blocks/],
    ['v.json', '{"a": "hunter2",\n}', /^v\.json:2:1: not valid JSON/],
    ['v.json', '["hunter2"]', /must be an object/],
    ['v.json', '['.repeat(100_000), /limit of 200 levels/],
    ['v.yaml', 'a: 1\nb: hunter2: x', /^v\.yaml:2:4: not valid YAML/],
    ['v.yaml', '- hunter2', /must be a mapping/],
    ['v.yaml', 'a: &x [*x]', /refers to itself/],
    ['v.yaml', `a0: &a0 x\n${bomb}`, /aliases expand/],
    ['v.yaml', `a: ${'['.repeat(20_000)}`, /not valid YAML/],
    ['v.toml', 'a = "hunter2"\nb = nope x', /^v\.toml:2:\d+: not valid TOML/],
    ['v.toml', 'x'.repeat(5 * 2 ** 20), /limit of 4 MiB/],
  ] as const;
  for (const [name, text, message] of cases) {
    t.notRegex((await t.throwsAsync(readVarFile(name, Buffer.from(text)), { message })).message, /hunter2/);
  }
});

test('required_vars must be given and not empty, whatever the default', async (t) => {
  const folder = await bench(t, {
    'j.nomad': showing('j', 'var.image', declare('image')),
    'drover.toml': '[defaults]\nrequired_vars = ["image"]',
  });
  for (const vars of [{}, { image: '' }] as Record<string, string>[]) {
    folder.restart({ vars });
    t.regex(summaries(await folder.render())[0], /required_vars: no value, or an empty one, for "image"/);
  }
  folder.restart({ vars: { image: 'web:2' } });
  t.deepEqual(keys(await folder.render()), ['eu/default/j']);
});

test('a --var that no selected job has is an error, unless a broken file may have it', async (t) => {
  const folder = await bench(
    t,
    { 'a.nomad': showing('a', 'var.image', declare('image')), 'b.nomad': showing('b') },
    { vars: { image: '1' } },
  );
  const { jobs: known } = await folder.render();
  folder.restart();
  await t.notThrowsAsync(folder.render({ known }));
  await t.throwsAsync(folder.render({ selects: ({ id }) => id === 'b' }), { message: /--var image: no selected job/ });
  folder.restart({ vars: { imgae: '1' } });
  t.like(await t.throwsAsync(folder.render()), { hint: 'Did you mean "image"?' });
  folder.write({ 'c.nomad': 'job "c" {' });
  t.is((await folder.render()).problems.length, 1);
});
