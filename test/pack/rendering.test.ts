// Packs through the renderer and Nomad's own parser. Nothing is registered.
import test from 'ava';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { withhold } from '../../src/model/withheld.ts';
import { openFolder } from '../../src/source/folder.ts';
import { tempDir, writeFiles } from '../support/index.ts';
import { bench, renderOnce, showing, summaries } from '../render/setup.ts';
import { entry, metadata, pack, variables } from './packs.ts';

const JOB = 'p/templates/j.nomad.tpl';
const SHOW = showing('j', '[[ var "x" . | toJson | toJson ]]');
const one = (declaration: string, ...lines: string[]) => ({
  ...pack('p', { 'variables.hcl': variables({ x: declaration }), 'templates/j.nomad.tpl': SHOW }),
  'drover.toml': entry('p', ...lines),
});
const inFile = (declaration: string, name: string, text: string) => ({
  ...one(declaration, `var_files = ["${name}"]`),
  [name]: text,
});
const reading = (expression: string, more = {}) => ({
  ...one('default = 1'),
  [JOB]: showing('j', expression),
  ...more,
});
const POSITIVE = 'type = number; validation {\ncondition = abs(var.x) == var.x\nerror_message = "No debts."\n}';

const VALUES: [title: string, files: object, value: unknown, options?: object][] = [
  ['a default is converted', one('type = list(string); default = [1]'), ['1']],
  ['an empty default stays so', one('type = object({ a = string }); default = {}'), {}],
  ['a heredoc', one('default = <<-E\n   a\n  E'), 'a\n'],
  ['an operator', one('type = number; default = 60 * (2 + 3)'), 300],
  ['a for', inFile('', 'v.hcl', 'x = { for i, n in ["a"] : n => "${n}-${i}" if true }'), { a: 'a-0' }],
  ['vars beat a file', { ...one('', 'var_files = ["v.json"]', 'vars = { x = 2 }'), 'v.json': '{"x": 1}' }, 2],
  ["a region's vars beat those", one('', 'vars = { x = 1 }', 'region.eu.vars = { x = 2 }'), 2],
  ['a YAML number keeps its spelling', inFile('type = string', 'v.yaml', 'x: 1.10'), '1.10'],
  ['the environment beats the default', one('type = bool; default = false'), true, { env: { NOMAD_VAR_x: 'true' } }],
  ["Nomad Pack's environment", one('default = 1'), '3', { env: { NOMAD_VAR_x: '2', NOMAD_PACK_VAR_x: '3' } }],
  ['Git beats the environment', one('', 'vars = { x = 1 }'), 1, { env: { NOMAD_VAR_x: '2' } }],
  ['a flag is text without a type', one('', 'vars = { x = 1 }'), '[2]', { vars: { x: '[2]' } }],
  ['a flag takes the type of a boolean default', one('default = true'), false, { vars: { x: 'false' } }],
  ['and of a list', one('default = ["a"]'), ['b'], { vars: { x: '["b"]' } }],
  ['a flag is HCL for a list', one('type = list(number)'), [2], { vars: { x: '["2"]' } }],
  ['a validation passes', one(POSITIVE, 'vars = { x = 1 }'), 1],
  ['[defaults] may give more', { ...one(''), 'drover.toml': `[defaults]\nvars = { x = 1, y = 2 }\n${entry('p')}` }, 1],
  ['a file beside drover.toml', reading('"[[ fileContents "a" ]]"', { a: '1', 'p/a': '2' }), 1],
  ['a file of the pack', reading('"[[ fileContents "a" ]]"', { 'p/a': '2' }), 2],
  ['packPath', reading('"[[ printf "%s/a" packPath | fileContents ]]"', { a: '1', 'p/a': '2' }), 2],
  ["HCL's file()", reading('file("templates/a.txt")', { 'p/templates/a.txt': '3' }), 3],
  [
    "HCL's own variables",
    { ...one('', 'vars = { x = 1 }'), [JOB]: showing('j', 'var.x', variables({ x: 'default = 4' })) },
    4,
  ],
  [
    "another job's define",
    reading('[[ template "n" ]]', { 'p/templates/k.nomad.tpl': '[[ define "n" ]]5[[ end ]]' }),
    5,
  ],
  ['auxiliary files', { ...one('default = 6'), 'p/templates/a.tpl': '[[ oops', 'p/outputs.tpl': '[[ oops' }, 6],
  [
    'files from Windows',
    Object.fromEntries(
      Object.entries(one('default = <<E\na\nE')).map(([path, text]) => [
        path,
        `\ufeff${text.replaceAll('\n', '\r\n')}`,
      ]),
    ),
    'a\n',
  ],
];

test('a pack gets its values', async (t) => {
  for (const [title, files, value, options] of VALUES) {
    const result = await renderOnce(t, files, options);
    t.deepEqual(summaries(result), [], title);
    t.deepEqual(JSON.parse((await result.meta('j')).value), value, title);
  }
});

const needs = (name: string) => ({ ...one('default = 1'), 'p/metadata.hcl': metadata('p', `dependency "${name}" {}`) });
const without = (path: string) =>
  Object.fromEntries(Object.entries(one('default = 1')).filter(([name]) => name !== path));
const PROBLEMS: [files: object, summary: RegExp, options?: object][] = [
  [reading('"[[ var "xx" . ]]"'), /j\.nomad\.tpl:3:\d+: the pack declares no variable "xx"\. Did you mean "x"/],
  [reading('"[[ .my.xx ]]"'), /j\.nomad\.tpl:3:\d+: the pack declares no variable "xx"\. Did you mean "x"/],
  [
    inFile('type = object({ a = number, b = optional(string) })', 'v.hcl', '\nx = { a = 5, bb = "real" }'),
    /v\.hcl:2:1: "x" has the attribute "bb", which its type lacks, and not "b"/,
  ],
  [
    {
      ...one('default = 1', 'vars = { db.port = 1 }'),
      'p/metadata.hcl': metadata('p', 'dependency "db" {\nenabled = false\n}'),
    },
    /drover\.toml:3: "db" is for the dependency "db", which is turned off/,
  ],
  [one('type = string'), /p\/variables\.hcl:1:1: no value for "x"/],
  [one('default = null'), /p\/variables\.hcl:1:1: no value for "x"/],
  [one('default = 1', '', 'vars = { xx = 1 }'), /drover\.toml:4: the pack declares no variable "xx"/],
  [inFile('default = 1', 'v.hcl', '\ndb.port = 1'), /v\.hcl:2:1: the pack declares no variable "db\.port"/],
  [one('type = number', 'vars = { x = "a" }'), /drover\.toml:3: "x" must be a number.* at p\/variables\.hcl:1:1/],
  [inFile('type = list(bool)', 'v.yaml', '\nx: [true, 3]'), /v\.yaml:2:\d+: "x\[1\]" must be true or false/],
  [inFile('type = number', 'v.json', '{\n "x": "a"}'), /v\.json:2:2: "x" must be a number/],
  [inFile('default = 1', 'v.toml', 'x = 1\n[other]'), /v\.toml:2: the pack declares no variable "other"/],
  [one('type = number; default = "a"'), /p\/variables\.hcl:3:3: "x" must be a number/],
  [one('type = number'), /--var: "x" must be a number(?!.*hunter2)/, { vars: { x: 'hunter2' } }],
  [
    one('type = list(string)'),
    /--var: the value of "x" is not a plain value(?!.*hunter2)/,
    { vars: { x: '[hunter2]' } },
  ],
  [one('default = uuidv4()'), /p\/variables\.hcl:2:3: the value of "x" is not a plain value/],
  [one('default = "${attr.kernel.name}"'), /p\/variables\.hcl:2:3: .* write \$\$\{/],
  [one('default = 1 + []'), /p\/variables\.hcl:2:3: Nomad cannot work out the value of "x": /],
  [one(POSITIVE, 'vars = { x = -1 }'), /drover\.toml:3: "x" fails the validation at p\/variables\.hcl:3:3\. No debts/],
  [
    reading('1\n[[ template "a" ]]', { 'p/templates/_h.tpl': '[[ define "a" ]]\n\n  = 1[[ end ]]' }),
    /p\/templates\/_h\.tpl:3:3: /,
  ],
  [reading('"[[ fileContents "nope" ]]"'), /j\.nomad\.tpl:3:\d+: there is no such file \(looked for nope, p\/nope\)/],
  [reading('"[[ fileContents "/etc/hostname" ]]"'), /j\.nomad\.tpl:3:\d+: this path leads outside the repository/],
  [reading('"[[ fileRelative "../../a" . ]]"'), /this path leads outside the repository/],
  [reading('"[[ env "HOME" ]]"'), /--allow-env HOME/],
  [{ ...one('default = 1'), 'drover.toml': entry('pp') }, /^drover\.toml:2: there is no pp\/metadata\.hcl/],
  [without('p/variables.hcl'), /p\/variables\.hcl: there is no such file/],
  [without(JOB), /^p: the pack has no job template/],
  [{ ...one('default = 1'), 'p/templates/k.Nomad.TPL': '' }, /k\.Nomad\.TPL: .* Name it k\.nomad\.tpl/],
  [needs('db'), /^p\/metadata\.hcl:9:1: the dependency "db" is not in deps\/db/],
  [{ 'j.nomad': showing('j'), 'drover.toml': '[defaults]\nvar_files = ["v"]', v: 'a.b = 1' }, /v:1:1: expected/],
];

test('a pack at fault is invalid, with the file and line', async (t) => {
  for (const [files, summary, options] of PROBLEMS) {
    const result = await renderOnce(t, files, options);
    t.deepEqual([result.jobs, result.problems.map(({ outcome }) => outcome)], [[], ['invalid']], String(summary));
    t.regex(summaries(result).join(), summary);
  }
});

const OBJECT = 'type = object({ a = number, may = optional(bool) }); default = { a = 1 }';
const LIST = 'type = list(object({ a = number })); default = [{ a = 1 }]';
const UNDECLARED: [action: string, names: string[] | undefined, declaration?: string][] = [
  ['var "other" .', ['other']],
  ['.my.other', ['other']],
  ['.x', ['.x']],
  ['(vars .).other', ['other']],
  ['var (print "hun" "ter2") .', ['(a computed name)']],
  ['var "x.b" .', ['x.b'], OBJECT],
  ['(var "x" .).b', ['x.b'], OBJECT],
  ['.my.x.b', ['x.b'], OBJECT],
  ['index (var "x" .) "b"', ['x.b'], OBJECT],
  ['range var "x" . ]][[ .b ]][[ end', ['x.*.b'], LIST],
  ['range var "x" . ]][[ .a ]][[ end', undefined, LIST],
  ['(var "x" .).may', undefined, OBJECT],
  ['(merge (var "x" .) (dict "b" 1)).a', undefined, OBJECT],
  ['(var "x" .).b', undefined, 'type = map(number); default = { a = 1 }'],
  ['var "x.b" .', undefined, 'type = map(number); default = { a = 1 }'],
  ['var "x" .', undefined],
];

test('a name that the pack does not declare still renders, and is noted', async (t) => {
  for (const [action, names, declaration = 'default = 1'] of UNDECLARED) {
    const job = (await renderOnce(t, { ...one(declaration), [JOB]: showing('j', `"[[ ${action} ]]"`) })).job('j');
    t.deepEqual([job.inputs.undeclared, (await job.load()).warnings.length], [names, names ? 1 : 0], action);
  }
});

test('no warning or error quotes a piece of a value from outside Git', async (t) => {
  const levant = { 'j.nomad': showing('j', '"[[ .x ]]${OWN}"') };
  for (const files of [reading('"[[ var "x" . ]]${OWN}"'), levant]) {
    for (const x of [
      'ab${ZQKRET}cd',
      'ab${ZQ}cd',
      'ab${zq(1)}cd',
      'ab${1 + var.zq}',
      'ab${file("zq")}',
      'a"\n}\nzq {\nb = "',
    ]) {
      const result = await renderOnce(t, files, { vars: { x } });
      const said = [...summaries(result), ...((await result.jobs[0]?.load())?.warnings ?? [])].join();
      t.regex(said, result.jobs.length > 0 ? /nothing fills in \$\{OWN\}/ : /j\.nomad/, x);
      t.notRegex(said, /zq/i, x);
    }
  }
});

test('dependencies deploy under each alias, also through a link, with their own variables and helpers', async (t) => {
  const name = (text: string) => `[[ define "name" ]]${text}[[ end ]]`;
  const aliases = ['main', 'cache'].map((alias) => `dependency "db" {\n alias = "${alias}"\n}\n`).join('');
  const b = await bench(t, {
    ...pack('web', {
      'metadata.hcl': metadata('web', `${aliases}dependency "gone" {\n enabled = false\n}\n`),
      'templates/_name.tpl': name('web'),
      'templates/web.nomad.tpl': showing(
        '[[ template "name" . ]]',
        '"[[ var "port" .main ]]/[[ var "size" .cache.disk ]]"',
      ),
    }),
    ...pack('lib/db', {
      'metadata.hcl': metadata('db', 'dependency "disk" {}'),
      'variables.hcl': variables({ id: 'type = string', port: 'type = number; default = 1' }),
      'templates/_name.tpl': name('[[ var "id" . ]]'),
      'templates/db.nomad.tpl': showing('[[ template "name" . ]]', '[[ var "port" . ]]'),
    }),
    ...pack('lib/db/deps/disk', { 'variables.hcl': variables({ size: 'default = 7' }) }),
    'v.hcl': 'main.id = "a", main.port = 2\ncache = { id = "b", port = 3 }',
    'drover.toml': `exclude = ["lib"]\n${entry('web', 'var_files = ["v.hcl"]', 'vars = { main.port = 4, "cache.disk.size" = 8 }')}`,
  });
  mkdirSync(join(b.dir, 'web/deps'));
  symlinkSync('../../lib/db', join(b.dir, 'web/deps/db'));
  b.restart({ vars: { 'cache.port': '5' } });
  const result = await b.render();
  t.deepEqual([summaries(result), result.warnings], [[], []]);
  const seen = result.jobs.map(async ({ key, file, inputs }) => [
    file,
    (await result.meta(key.id)).value,
    inputs.outside,
  ]);
  t.deepEqual(await Promise.all(seen), [
    ['web/templates/web.nomad.tpl', '4/8', []],
    ['web/deps/db/templates/db.nomad.tpl#main', '4', []],
    ['web/deps/db/templates/db.nomad.tpl#cache', '5', ['cache.port']],
  ]);

  b.restart({ vars: { 'cache.prot': '5' } });
  t.regex(
    summaries(await b.render())[0],
    /--var: the pack declares no variable "cache\.prot"\. Did you mean "cache\.port"/,
  );
  b.restart();
  symlinkSync('../../../../..', join(b.dir, 'lib/db/templates/out'));
  t.regex(summaries(await b.render()).join(), /templates\/out: a symbolic link in this path leads outside/);
  b.write({ 'lib/db/templates/out': null, 'lib/db/metadata.hcl': metadata('db', 'dependency "db" {}') });
  symlinkSync('..', join(b.dir, 'lib/db/deps/db'));
  t.regex(summaries(await b.render()).join(), /limit of 100 dependencies, 10 levels deep/);
});

test('a pack is parsed again only when something that it is made of changes', async (t) => {
  const files = reading('[[ template "n" . ]][[ fileContents "conf" ]]', {
    'p/templates/_h.tpl': '[[ define "n" ]][[ var "x" . ]][[ end ]]',
    'p/templates/off.nomad.tpl': '[[ if false ]]job[[ end ]]\n',
    conf: '0',
  });
  const b = await bench(t, files);
  let known = (await b.render()).jobs;
  t.is((await b.render()).parses, 0);
  b.restart();
  b.write({ 'p/README.md': 'Hello', 'p/templates/off.nomad.tpl': '' });
  t.is((await b.render({ known })).parses, 0);
  b.restart({ env: { NOMAD_PACK_VAR_x: '987654' } });
  const given = await b.render({ known });
  t.like(given.job('j'), { secrets: ['987654'], inputs: { outside: ['x'] } });
  b.restart();
  for (const [change, value] of [
    [{ 'p/variables.hcl': variables({ x: 'default = 2' }) }, '20'],
    [{ conf: '1' }, '21'],
    [{ 'drover.toml': entry('p', 'vars = { x = 3 }') }, '31'],
    [{ 'p/templates/_h.tpl': '[[ define "n" ]]4[[ end ]]' }, '41'],
    [{ 'p/templates/_i.tpl': '[[ define "n" ]]5[[ end ]]' }, '51'],
  ] as const) {
    b.write(change);
    const result = await b.render({ known });
    t.deepEqual([result.parses, (await result.meta('j')).value], [1, value]);
    known = result.jobs;
  }
});

test('shared variables are checked against what a pack declares', async (t) => {
  const shared = (vars: string) => ({
    ...pack('p', {
      'variables.hcl': variables({ image: 'default = 1', spare: 'default = 1' }),
      'templates/j.nomad.tpl': showing('j'),
    }),
    'drover.toml': `[defaults]\nvars = { ${vars} }\n${entry('p')}`,
  });
  t.regex(summaries(await renderOnce(t, shared('imgae = 2')))[0], /drover\.toml:2: .* Did you mean "image"/);
  const { warnings } = await renderOnce(t, shared('spare = 2, other = 3'));
  t.deepEqual(warnings, ['drover.toml: no job uses the variable "other"']);
  for (const name of ['NOMAD_VAR_imgae', 'NOMAD_PACK_VAR_imgae']) {
    const slip = await renderOnce(t, shared(''), { env: { [name]: '1', NOMAD_VAR_other: '1' } });
    t.deepEqual(slip.warnings, [`${name}: no job uses the variable "imgae". Did you mean "image"?`]);
  }
  await t.throwsAsync(renderOnce(t, shared(''), { vars: { imag: '1' } }), { message: /--var imag: no selected job/ });
});

test('a pack that renders differently each time stays the same job until one of its own inputs changes', async (t) => {
  const b = await bench(
    t,
    reading('"[[ template "id" ]]"', { 'p/templates/_h.tpl': '[[ define "id" ]][[ uuidv4 ]][[ end ]]' }),
  );
  const known = (await b.render()).jobs;
  const isSameWith = async (vars: string) => {
    b.write({ 'drover.toml': `[defaults]\nvars = { ${vars} }\n${entry('p')}` });
    b.restart();
    return (await b.render({ known, fresh: true })).job('j').specHash === known[0].specHash;
  };
  t.deepEqual([await isSameWith(''), await isSameWith('other = 1'), await isSameWith('x = 2')], [true, true, false]);
});

test("what stands only in a registry is kept from a forge's readers", async (t) => {
  const registry = tempDir(t);
  writeFiles(registry, {
    ...pack('packs/a', { 'variables.hcl': variables({ x: 'default = "hunter2"' }), 'templates/j.nomad.tpl': SHOW }),
    ...pack('packs/b', { 'templates/j.nomad.tpl': '[[ fail "hunter2" ]]' }),
    ...pack('packs/c', { 'metadata.hcl': 'hunter2 {}' }),
  });
  const entries = [...'abc'].map((name) => entry(name, 'registry = "https://h/r"', `ref = "${'a'.repeat(40)}"`));
  const result = await renderOnce(t, { 'drover.toml': entries.join('') }, { openRegistry: () => openFolder(registry) });
  const { job, publicText } = await result.job('j').load();
  t.deepEqual([job.Meta.value, publicText.has('hunter2')], ['"hunter2"', false]);
  const quotes = ({ summary }) => summary.includes('hunter2');
  t.deepEqual(result.problems.map(quotes), [true, true]);
  t.deepEqual(withhold(result.problems, result.withheld).map(quotes), [false, false]);
});

test('no error quotes a piece of a value from outside Git that the template has respelt', async (t) => {
  for (const pipeline of ['substr 1 11 | b64enc', 'trunc 11 | replace "-" "_"', 'substr 2 9 | printf "%x"']) {
    const job = showing('j', '1').replace('{', `{\nupdate {\nstagger = "[[ var "x" . | ${pipeline} ]]"\n}`);
    const result = await renderOnce(t, { ...one('default = "a"'), [JOB]: job }, { vars: { x: 'zq-kret-wald-77' } });
    t.regex(summaries(result).join(), /duration/, pipeline);
    t.notRegex(summaries(result).join(), /kret|cS1r|6b7265/, pipeline);
  }
});
