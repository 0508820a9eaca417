import test from 'ava';
import { describeError } from '../../src/model/errors.ts';
import { type PackData, renderPackTemplate } from '../../src/pack/template.ts';

const data = (name: string, path: string, variables, dependencies = {}): PackData => ({
  name,
  path,
  variables,
  metadata: { app: { url: `https://${name}.example` }, pack: { name, version: '1.2.0' } },
  dependencies: new Map(Object.entries(dependencies)),
});
const DISK = data('disk', '/pack/deps/db/deps/disk', { size: 9 });
const DB = data('db', '/pack/deps/db', { port: 5432 }, { disk: DISK });
const WEB = data(
  'web',
  '/pack',
  {
    count: 2,
    share: 0.5,
    zones: ['a', 'b "c"'],
    limits: { cpu: 100, note: null },
    ports: [{ name: 'http', to: 80 }],
    line: 'n=[[ var "count" . ]][[ template "tail" ]]',
    loop: '[[ tpl (var "loop" .) . ]]',
  },
  { main: DB, cache: data('db', '/pack/deps/db', { port: 6379 }) },
);
const HELPERS = [
  { file: 'deps/_a.tpl', source: '[[ define "tail" ]]lost[[ end ]][[ define "kept" ]]kept[[ end ]]' },
  {
    file: '_b.tpl',
    name: 'web/templates/_b.tpl',
    source:
      'whole[[ define "tail" ]]![[ end ]]\n[[ define "bad" ]]\n [[ fail "no" ]][[ end ]][[ define "kept" ]] [[ end ]]',
  },
];
const host = { env: (name) => `<${name}>`, readFile: async (path) => `(${path})` };
const render = (source: string, pack = WEB, helpers = HELPERS) =>
  renderPackTemplate({ source, file: 'j.tpl', helpers, pack, top: WEB, host });

const OUTPUTS: [template: string, output: string, pack?: PackData][] = [
  ['[[ var "count" . ]] [[ var "share" . ]] [[ var "limits.cpu" . ]]', '2 0.5 100'],
  ['<[[ var "nope" . ]][[ var "limits.nope" . ]][[ var "count.x" . ]][[ var "limits.note" . ]]>', '<>'],
  ['[[ eq (var "nope" .) "" ]] [[ gt (var "count" .) 1 ]] [[ kindOf (var "count" .) ]]', 'true true int'],
  ['[[ range $i, $p := var "ports" . ]][[ $p.name ]]:[[ .to ]]x[[ var "count" $ ]][[ .nope ]][[ end ]]', 'http:80x2'],
  ['[[ (var "limits" .).cpu ]] [[ must_var "count" . ]] [[ (vars .).count ]]', '100 2 2'],
  [
    '[[ var "zones" . | toStringList ]] [[ toStringList "a" ]] [[ list | toStringList ]]',
    '["a", "b \\"c\\""] ["a"] []',
  ],
  ['[[ var "limits" . | keys | toStringList ]] [[ dict | keys | toStringList ]]', '[["cpu" "note"]] [[]]'],
  ['[[ until 2 | toStringList ]] [[ deps_tree .main | toStringList ]]', `[['\\x00' '\\x01']] [[".disk"]]`],
  ['[[ splitList "," "a,,b" | compact | toStringList ]]', '["a", "b"]'],
  ['[[ var "limits" . | toJson ]] [[ var "limits" . | keys ]]', '{"cpu":100,"note":null} [cpu note]'],
  ['[[ coalesce (var "nope" .) (meta "pack.name" .) | quote ]]', '"web"'],
  ['[[ meta "app.url" . ]] [[ must_meta "pack.version" . ]] <[[ meta "pack" . ]]>', 'https://web.example 1.2.0 <>'],
  ['[[ (metas .).pack.name ]] [[ meta "pack.path" .main ]] [[ packPath ]]', 'web /pack/deps/db /pack'],
  ['[[ var "port" .main ]] [[ var "port" .cache ]] [[ var "size" .main.disk ]]', '5432 6379 9'],
  ['[[ with .cache ]][[ var "port" . ]][[ end ]] [[ var "port" (index . "main") ]]', '6379 5432'],
  ['[[ range $alias, $dep := deps . ]][[ $alias ]]=[[ $dep.Name ]] [[ end ]]', 'cache=db main=db '],
  ['[[ deps_tree . ]]', '[.cache .main .main.disk]'],
  ['[[ var "port" . ]] <[[ var "count" . ]]> [[ meta "pack.name" . ]]', '5432 <> db', DB],
  ['[[ fileContents "a" ]] [[ fileRelative "b" .main ]] [[ env "X" ]]', '(a) (/pack/deps/db/b) <X>'],
  ['[[ tpl (var "line" .) . ]] [[ tpl "[[ .a ]][[ .b ]]" (dict "a" 1) | len ]]', 'n=2! 1'],
  ['[[ template "tail" ]] [[ template "kept" ]] [[ template "web/templates/_b.tpl" ]]', '! kept whole\n'],
  ['[[ define "tail" ]]own[[ end ]][[ template "tail" ]]', 'own'],
  ['[[ if false ]][[ nomadRegions ]][[ end ]][[ spewDump 1 ]]', '(int) 1\n'],
  ['[[ .my.count ]] [[ .web.limits.cpu ]] [[ .main.port ]] <[[ .my.nope ]]>', '2 100 5432 <>'],
  ['[[ .nomad_pack.pack.name ]] [[ .nomad_pack.app.url ]] [[ len .my.zones ]]', 'web https://web.example 2'],
  ['[[ .my.port ]] [[ .db.port ]] <[[ .web ]][[ .disk ]]>', '5432 5432 <>', DB],
];

for (const [template, output, pack] of OUTPUTS) {
  test(`a pack's template: ${template}`, async (t) => t.is((await render(template, pack)).text, output));
}

const MISTAKES: [template: string, message: RegExp][] = [
  ['\n[[ must_var "nope" . ]]', /^j\.tpl:2:4: must_var: the pack has no "nope"/],
  ['[[ must_meta "pack" . ]]', /^j\.tpl:1:4: must_meta: the pack has no "pack"/],
  [
    '[[ range var "ports" . ]][[ var "count" . ]][[ end ]]',
    /^j\.tpl:1:29: var: its last argument .* `\$` inside range/,
  ],
  ['[[ var "count" . ]][[ .my.count ]]', /^j\.tpl:1:\d+: cannot read \.count/],
  ['[[ template "bad" ]]', /^_b\.tpl:3:5: fail: no/],
  ['\n\n[[ toStringLst 1 ]]', /^j\.tpl:3:4: .* Did you mean "toStringList"\?/],
  ['\n[[ "open ]]', /^j\.tpl:2:4: /],
  ['\n[[ tpl "a\\n\\n\\n[[ nope ]]" . ]]', /^j\.tpl:2:4: the function "nope" is not supported/],
  ['[[ tpl (var "loop" .) . ]]', /^j\.tpl:1:4: tpl: the nesting is past the limit of 100$/],
  ['[[ range 2000 ]][[ $_ := fileContents (print .) ]][[ end ]]', /number of files read is past the limit/],
  ['[[ nomadVariable "a" "b" ]]', /^j\.tpl:1:4: nomadVariable would copy .* with nomadVar/],
  ['[[ nomadNamespaces ]]', /nomadNamespaces reads the cluster/],
  ['[[ customSpew ]]', /Use spewDump/],
];

for (const [template, message] of MISTAKES) {
  test(`a mistake in a pack's template: ${template}`, async (t) => {
    t.regex(describeError(await t.throwsAsync(render(template))), message);
  });
}

test("a pack's helpers count towards the limits of a template", async (t) => {
  const helpers = (source: string) => [1, 2, 3].map((n) => ({ file: `_${n}.tpl`, source }));
  await t.throwsAsync(render('', WEB, helpers('x'.repeat(800_000))), { message: /^_3\.tpl:1:1: the length/ });
  await t.throwsAsync(render('', WEB, helpers('[[1]]'.repeat(25_000))), { message: /^_3\.tpl:1:1: the number of tok/ });
});

test("a pack's render tells which variables it read, and where its output came from", async (t) => {
  const present = await render('[[ var "count" . ]][[ var "size" .main.disk ]]\n[[ template "tail" ]]');
  t.deepEqual(present.usedVariables, ['count', 'main.disk.size']);
  t.like(present.sourcePosition(2, 1), { file: '_b.tpl', line: 1, column: 25 });
  t.deepEqual((await render('[[ .my.share ]][[ toJson .cache ]]')).usedVariables, ['share', 'cache.port']);
});
