import test from 'ava';
import { loadProject } from '../../src/config/project.ts';
import { resolveOrder } from '../../src/decide/order.ts';
import { withPackMeta } from '../../src/decide/pack-meta.ts';
import { Definitions } from '../../src/environments/definitions.ts';
import { withValue } from '../../src/environments/edit.ts';
import { neighboursOf, otherFolder } from '../../src/environments/neighbours.ts';
import { describeError } from '../../src/model/errors.ts';
import { packFile } from '../../src/model/pack.ts';
import { outsideGit } from '../../src/model/snapshot.ts';
import { withhold } from '../../src/model/withheld.ts';
import { registryMatcher } from '../../src/wiring/registries.ts';
import { entry, pack } from './packs.ts';

const REF = 'a'.repeat(40);
const WEB = pack('packs/web', { 'templates/web.nomad.tpl': '', 'examples/a.nomad': '' });
const remote = (url: string, ref = REF, name = 'web') => entry(name, `registry = "${url}"`, `ref = "${ref}"`);

const snapshotOf = (files: Record<string, string>) => ({
  ...outsideGit(''),
  files: Object.keys(files).sort(),
  stamp: (path) => files[path],
  read: async (path) => (path in files ? Buffer.from(files[path]) : undefined),
});

function project(toml: string | null, more: Record<string, string> = WEB) {
  return loadProject(snapshotOf({ ...more, ...(toml !== null && { 'drover.toml': toml }) }));
}

const BAD_ENTRIES: [toml: string, message: RegExp][] = [
  [entry('packs/web', 'path = "a"'), /:2: jobs\[1\]\.pack cannot stand beside path/],
  [entry('packs/web', 'format = "hcl"'), /:3: jobs\[1\]\.format has no effect/],
  [entry('packs/web', `ref = "${REF}"`), /:3: jobs\[1\]\.ref goes with registry/],
  [entry('../web'), /:2: .* is outside the repository/],
  ['[[jobs]]\npath = "a"\nregistry = "https://h/a"', /:3: jobs\[1\]\.registry goes with pack/],
  ['[[jobs]]\npath = "packs/web"', /:2: path .* only the files of a pack\. Write pack = "packs\/web"/],
  [`${entry('packs/web')}[[jobs]]\npath = "nope"`, /:4: path "nope" matches no file/],
  [entry('web', 'registry = "https://h/a"'), /:1: jobs\[1\]\.ref is missing/],
  ...['main', '9f2c41d', `--upload-pack=${'a'.repeat(26)}`].map((ref): [string, RegExp] => [
    remote('https://h/a', ref),
    /:4: jobs\[1\]\.ref must be a whole commit id/,
  ]),
  [remote('https://h/a', REF, 'a/b'), /:2: .* is not the name of a pack/],
  ...[
    ...['/srv/packs', '../packs', 'file:///srv/packs', 'ext::sh -c id', '--upload-pack=id', 'ssh://-oX=y/a'],
    ...['https://me:hunter2@h/a', 'https://hunter2@h/a', 'https://h/a/../b', 'https://h/a/%2e%2e/b', 'https://h/a?b'],
    ...['git@h:-a', 'git@h:x.example.com:a', 'git@h:a/../b', 'h:a', `https://h/${'a'.repeat(400)}!`],
  ].map((url): [string, RegExp] => [
    remote(url),
    /^drover\.toml:3: jobs\[1\]\.registry is not the address(?!.*hunter2)/,
  ]),
];

for (const [toml, message] of BAD_ENTRIES) {
  test(`a pack's entry is refused: ${JSON.stringify(toml.slice(9, 130))}`, async (t) => {
    t.regex(describeError(await t.throwsAsync(project(toml))), message);
  });
}

test("a pack's files are no candidates, and one that no entry names is pointed out", async (t) => {
  const files = { ...WEB, ...pack('packs/web/deps/db', { 'templates/db.nomad.tpl': '' }), 'a.nomad': '' };
  for (const toml of [null, '', '[[jobs]]\npath = "."']) {
    const { candidates, warnings } = await project(toml, files);
    t.deepEqual(candidates, ['a.nomad']);
    t.regex(warnings.join('\n'), /^packs\/web is a pack that no entry names.* pack = "packs\/web" to drover\.toml.*$/);
  }
  for (const toml of ['exclude = ["packs"]', entry('packs/web/'), `include = ["a.nomad"]\n${entry('packs\\\\web')}`]) {
    t.like(await project(toml, files), { candidates: ['a.nomad'], warnings: { length: 0 } }, toml);
  }
  t.regex((await project(`exclude = ["packs"]\n${entry('packs/web')}`)).warnings[0], /:3: exclude drops this pack/);
  const atTop = { 'metadata.hcl': '', 'templates/a.nomad.tpl': '', 'jobs/b.nomad': '' };
  t.deepEqual((await project(entry('.'), atTop)).candidates, ['jobs/b.nomad']);
  const notPack = { 'a/metadata.hcl': '', 'b/templates/c.nomad.tpl': '' };
  t.deepEqual((await project('', notPack)).candidates, Object.keys(notPack));
});

test("each job of a pack has a file that leads back to its own entry's settings", async (t) => {
  const entries = [
    ...['packs/web', 'packs/web', 'packs/web/deps/db', '.'].map((folder) => entry(folder)),
    ...['https://h:3000/acme/packs.git', 'git@h:acme/packs.git', 'ssh://git@h/acme/packs'].map((url) => remote(url)),
  ];
  const toml = entries.map((text, n) => `${text}vars = { n = ${n} }\n`).join('');
  const found = await project(`[defaults]\nvars = { all = 1 }\n[[jobs]]\npath = "."\nvars = { no = 1 }\n${toml}`, {
    ...WEB,
    'a.nomad': '',
  });
  t.deepEqual(
    found.packs.map((one) => packFile(one, 'templates/a.nomad.tpl').replace('templates/a.nomad.tpl', '…')),
    [
      ...['packs/web/…', 'packs/web/…#2', 'packs/web/deps/db/…', '…'],
      ...['h:3000/acme/packs:packs/web/…', 'h/acme/packs:packs/web/…', 'h/acme/packs:packs/web/…#2'],
    ],
  );
  for (const [n, one] of found.packs.entries()) {
    const files = [
      packFile(one),
      packFile(one, 'templates/x/a.nomad.tpl'),
      packFile(one, 'deps/db/templates/a.nomad.tpl', ['db']),
    ];
    for (const file of files) t.deepEqual(found.settingsFor(file).vars, { all: 1, n }, file);
  }
  t.deepEqual(found.settingsFor('a.nomad').vars, { all: 1, no: 1 });
});

const ALLOWED: [glob: string, url: string, allowed: boolean][] = [
  ['https://h/acme/packs', 'https://h/acme/packs.git', true],
  ['https://h/acme/packs.git', 'https://h/acme/packs/', true],
  ['https://h/acme/*', 'https://h/acme/packs.git', true],
  ['https://h/acme/*', 'https://h/acme/a/b.git', false],
  ['https://h/acme/*', 'http://h/acme/packs.git', false],
  ['https://h/acme/packs', 'https://h/acme/packs-2', false],
  ['https://h/**', 'https://h/acme/a/b.git', true],
  ['https://h/**', 'https://h.evil.example/a', false],
  ['https://*.example.com/**', 'https://evil.example/a.example.com/b', false],
  ['git@h:acme/*', 'git@h:acme/packs.git', true],
  ['**', 'ssh://git@h/a', true],
];

for (const [glob, url, allowed] of ALLOWED) {
  test(`--allow-registry ${glob} ${allowed ? 'allows' : 'refuses'} ${url}`, (t) => {
    t.is(registryMatcher([glob])(url), allowed);
  });
}

test("only a pack's job keeps Nomad Pack's stamps, and only those that it does not set", (t) => {
  const job = { ID: 'a', Meta: { 'pack.version': 'git' } };
  const live = { ID: 'a', Meta: { 'pack.path': '/x', 'pack.version': 'live', 'pack.other': 'x', team: 'x' } };
  t.deepEqual(withPackMeta(job, live, { pack: '' }).Meta, { 'pack.path': '/x', 'pack.version': 'git' });
  t.is(withPackMeta(job, live, {}), job);
  t.is(withPackMeta(job, null, { pack: 'a' }), job);
});

test("a pack's depends_on can put its own jobs in order", (t) => {
  const settings = { dependsOn: ['db', 'migrate'], stages: null, pack: { folder: 'a', registry: null } };
  const jobs = ['db', 'migrate', 'web'].map((id) => ({
    key: { region: 'eu', namespace: 'n', id },
    file: id,
    settings,
  }));
  t.deepEqual(
    [...resolveOrder(jobs, []).values()].map((all) => all.map(({ name }) => name)),
    [[], ['eu/n/db'], ['eu/n/db', 'eu/n/migrate']],
  );
});

test("set finds a dependency's variable in its strongest place, however that spells it", async (t) => {
  const files = {
    'drover.toml': entry('packs/web', 'var_files = ["a.hcl", "b.yaml"]', 'vars = { db.user = "me" }'),
    'a.hcl': 'db.port = 1, db.tag = "x",\n',
    'b.yaml': 'db:\n  port: 2\n',
    'other/drover.toml': entry('../packs/web', 'var_files = ["../a.hcl"]'),
  };
  const snapshot = snapshotOf({ ...WEB, ...files });
  const definitions = await Definitions.in(snapshot);
  const reader = {
    file: 'packs/web/templates/web.nomad.tpl',
    region: 'eu',
    reads: ['override:db.port', 'override:db.tag'],
  };
  t.like(await definitions.of(reader, 'db.port'), { file: 'b.yaml', path: ['db', 'port'], text: '2' });
  const { file, path } = await definitions.of(reader, 'db.tag');
  t.is(String(await withValue(file, Buffer.from(files[file]), path, 'y')), 'db.port = 1, db.tag = "y",\n');

  const neighbours = await neighboursOf(snapshot, () => Promise.reject(new Error('no job calls a file function')));
  const guard = { isHere: (found) => found?.file === file, real: (one) => one };
  t.is(await otherFolder(neighbours, { file, name: 'db.tag' }, guard), 'other');
});

const PUBLISHED: [summary: string, published: RegExp][] = [
  ['deployed v3', /^deployed v3$/],
  ['v3 failed: group "hunter2": exit 1', /^v3 failed: the rest could quote the pack's registry/],
  ['it waits for volume/eu/n/hunter2', /^failed: the rest could/],
  ['h/r:packs/a/templates/a.nomad.tpl: Nomad refuses hunter2', /^failed: the rest could/],
];

for (const [summary, published] of PUBLISHED) {
  test(`what a forge or a chat is told of a registry's job: ${summary}`, (t) => {
    const partIn = (file: string) => ({
      entry: { file },
      headline: summary,
      result: { file, outcome: 'failed', summary, reasons: ['hunter2'], warnings: ['hunter2'] },
    });
    const parts = [partIn('h/r:packs/a/templates/a.nomad.tpl#2'), partIn('packs/a/templates/a.nomad.tpl')];
    const [remote, local] = withhold(parts, new Map());
    t.regex(remote.headline, published);
    t.notRegex(JSON.stringify(remote), /hunter2/);
    t.is(local, parts[1]);
  });
}
