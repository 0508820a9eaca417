import test from 'ava';
import { pathsIn } from '../../src/config/project.ts';
import { DEFAULT_JOB_SETTINGS } from '../../src/model/project.ts';
import { projectOf } from './support.ts';

const FULL = `name = "prod" # the owner
prune = true
concurrency = 3
region_concurrency = 2

[defaults]
regions = ["ap"]
var_files = ["a.yaml", "../common/b.yaml"]
vars = { image = "old", size = { cpu = 1 }, kept = "é" }
region.us = { vars = { count = 1, zone = "a" }, var_files = ["us.yaml"] }

[[jobs]]
path = "web/*.hcl"
format = "Levant"
namespace = "shop"
var_files = ["a.yaml"]
vars = { image = "new", size = { memory = 2 }, day = 2024-05-01, note = """
two
lines""" }
depends_on = ["migrate"]
stages = [["eu"], ["us"]]
soak = "90s"
on_unplaceable = "fail"
placement_timeout = "1m"
promote_after = "0"
on_drift = "report"
heal_after = "2m"
required_vars = ["image"]
keep_count = []
timeout = "1h30m"
protect = true
verify_for = "5m"
verify = [{ name = "smoke", job = "web-smoke" }]

[jobs.region.us]
vars = { count = 6 }
`;

const WEB = {
  format: 'levant',
  namespace: 'shop',
  varFiles: ['common/b.yaml', 'env/a.yaml'],
  vars: { image: 'new', size: { memory: 2 }, kept: 'é', day: '2024-05-01', note: 'two\nlines' },
  byRegion: { us: { varFiles: ['env/us.yaml'], vars: { count: 6, zone: 'a' } } },
  dependsOn: ['migrate'],
  regions: ['eu', 'us'],
  stages: [['eu'], ['us']],
  soak: 90_000,
  onUnplaceable: 'fail',
  placementTimeout: 60_000,
  promoteAfter: 0,
  onDrift: 'report',
  healAfter: 120_000,
  requiredVars: ['image'],
  keepCount: [],
  timeout: 5_400_000,
  protect: true,
  verifyFor: 300_000,
  // Records store it, so it must stay the same in every release.
  checksMark: 'ou-fpEorD3i4',
  verify: [{ name: 'smoke', job: 'web-smoke' }],
};

test('without a drover.toml, or with an empty one, every file in the folder has the defaults', async (t) => {
  for (const toml of [null, '']) {
    const project = await projectOf(toml, ['env/a', 'env/b/c', 'env2/d', 'e']);
    t.like(project, { name: null, prune: false, concurrency: 8, regionConcurrency: null });
    t.deepEqual([project.candidates, project.warnings], [['env/a', 'env/b/c'], []]);
    t.deepEqual(project.settingsFor('env/a'), DEFAULT_JOB_SETTINGS);
  }
});

test('every key is read, however the file was saved', async (t) => {
  const crlf = `\ufeff${FULL.replaceAll('\n', '\r\n')}`;
  for (const saved of [FULL, FULL.trim(), crlf, Buffer.from(crlf, 'utf16le'), Buffer.from(crlf, 'utf16le').swap16()]) {
    const project = await projectOf(saved, ['env/web/a.hcl']);
    t.like(project, { file: 'env/drover.toml', name: 'prod', prune: true, concurrency: 3, regionConcurrency: 2 });
    t.deepEqual(project.regions, ['ap', 'eu', 'us']);
    t.deepEqual(project.settingsFor('env/web/a.hcl'), WEB);
  }
  t.is((await projectOf(FULL, ['env/web/a.hcl'], 'env', 'Drover.TOML')).name, 'prod');
});

test('a later entry wins, and files with the same matches share one object', async (t) => {
  const { settingsFor } = await projectOf(
    `${FULL}[[jobs]]\npath = "web/b.hcl"\nregions = ["eu", "eu"]\nprotect = false`,
    ['env/web/b.hcl'],
  );
  t.deepEqual(settingsFor('env/web/b.hcl'), { ...WEB, regions: ['eu'], stages: null, protect: false });
  t.is(settingsFor('env/web/a.hcl'), settingsFor('env/web/c.hcl'));
  t.like(settingsFor('env/other.hcl'), { regions: ['ap'], vars: { image: 'old' }, protect: false });
});

test('names that JavaScript gives a meaning are only names', async (t) => {
  const { settingsFor } = await projectOf('[defaults.region.constructor]\nvars = { toString = 1 }');
  t.deepEqual(Object.entries(settingsFor('a').byRegion), [['constructor', { varFiles: [], vars: { toString: 1 } }]]);
});

const TREE = [
  '[p]/a.hcl',
  '[p]/.b.hcl',
  '[p]/c (1).hcl',
  '[p]/[d].hcl',
  '[p]/web/e.hcl',
  '[p]/web/f/g.json',
  '[p]/web2',
  'p/a.hcl',
  'top',
];
const PATHS = {
  'a.hcl': ['[p]/a.hcl'],
  './web/': ['[p]/web/e.hcl', '[p]/web/f/g.json'],
  'web\\e.hcl': ['[p]/web/e.hcl'],
  'web/*': ['[p]/web/e.hcl'],
  'we*/': ['[p]/web/e.hcl', '[p]/web/f/g.json'],
  '**/{a,g}.*': ['[p]/a.hcl', '[p]/web/f/g.json'],
  '*b.hcl': ['[p]/.b.hcl'],
  '* (1).hcl': ['[p]/c (1).hcl'],
  '[d].hcl': ['[p]/[d].hcl'],
  '../p': ['p/a.hcl'],
  '../t?p': ['top'],
  '..': TREE,
};

test('a path is a file, a folder or a glob, relative to a folder whose own name is no glob', async (t) => {
  for (const [path, expected] of Object.entries(PATHS)) {
    const project = await projectOf(`[[jobs]]\npath = '${path}'\nprotect = true`, TREE, '[p]');
    t.deepEqual(
      TREE.filter((file) => project.settingsFor(file).protect),
      expected,
      path,
    );
    t.true(
      expected.every((file) => project.candidates.includes(file)),
      path,
    );
  }
});

test('include and exclude drop files, whether or not they exist', async (t) => {
  const toml = 'include = ["web", "../lib"]\nexclude = ["**/*.test.hcl"]\n[[jobs]]\npath = "../lib/a.hcl"';
  const project = await projectOf(toml, ['env/web/a.hcl', 'env/web/a.test.hcl', 'env/b.hcl', 'lib/a.hcl', 'lib/b.hcl']);
  t.deepEqual(project.candidates, ['env/web/a.hcl', 'lib/a.hcl']);
  t.deepEqual(['env/web/gone.hcl', 'env/web/gone.test.hcl', 'env/gone.hcl'].map(project.drops), [false, true, true]);
});

test('an idle exclude, an excluded path and a drover.toml that is not read are warned of', async (t) => {
  const project = await projectOf('exclude = ["tmp", "old"]\n\n[[jobs]]\npath = "old"', [
    'env/old/a.hcl',
    'env/sub/drover.toml',
    'other/drover.toml',
  ]);
  t.deepEqual(project.warnings, [
    'env/drover.toml:1: exclude "tmp" matches no file',
    'env/drover.toml:4: path "old" matches no file that include and exclude leave',
    'env/sub/drover.toml is not read: only the drover.toml in the folder that Drover is given applies',
  ]);
});

test('a window covers the jobs and regions that it names', async (t) => {
  const toml =
    '[[windows]]\nname = "w"\nkind = "allow"\ncron = "@daily"\nduration = "1h"\njobs = ["shop/*"]\nregions = ["us"]';
  const [window] = (await projectOf(toml)).windows;
  t.like(window, { name: 'w', kind: 'allow', duration: 3_600_000, timezone: 'UTC' });
  const job = { region: 'us', namespace: 'shop', id: 'web', file: 'web.hcl' };
  t.deepEqual([job, { ...job, region: 'eu' }, { ...job, namespace: 'default' }].map(window.appliesTo), [
    true,
    false,
    false,
  ]);
});

test('the paths of the entries can be had from any drover.toml, valid or not', async (t) => {
  const toml = '[[jobs]]\npath = "./a.nomad"\n[[jobs]]\npath = "../jobs"\n';
  t.deepEqual((await projectOf(toml, ['env/a.nomad', 'jobs/b.nomad'])).paths, ['./a.nomad', '../jobs']);
  t.deepEqual(await pathsIn(Buffer.from(`odd = 1\n${toml}[[jobs]]\npath = 3\n`)), ['./a.nomad', '../jobs']);
  for (const text of ['[[jobs', 'jobs = 3', 'jobs = [1]', '']) t.deepEqual(await pathsIn(Buffer.from(text)), []);
});
