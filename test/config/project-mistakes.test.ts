import test from 'ava';
import fc from 'fast-check';
import { describeError, FileError } from '../../src/model/errors.ts';
import { projectOf } from './support.ts';

const window = (changes) =>
  `[[windows]]\n${Object.entries({ name: 'night', kind: 'freeze', cron: '0 0 * * *', duration: '1h', ...changes })
    .map(([key, value]) => `${key} = "${value}"\n`)
    .join('')}`;

const check = (keys: string) => `[[jobs]]\npath = "a"\n[[jobs.verify]]\nname = "x"\n${keys}`;

const MISTAKES = [
  [check(''), '3: jobs[1].verify[1] needs either query or job'],
  [check('query = "up"'), '3: jobs[1].verify[1] needs min or max'],
  [check('job = "smoke"\nmax = 1'), '6: jobs[1].verify[1].max goes with a query'],
  [check('query = "up"\nmin = 2\nmax = 1'), '6: jobs[1].verify[1].min is more than max'],
  [
    check('query = "${alocs}"\nmax = 1'),
    '5: jobs[1].verify[1].query has the unknown placeholder "alocs". Did you mean ${allocs}?',
  ],
  ['\nprnue = true', '2: unknown key "prnue". Did you mean "prune"?'],
  ['address = "x"', '1: unknown key "address". The keys known here are: name, prune,'],
  ['[[job]]\npath = "a"', '1: unknown key "job". Did you mean "jobs"?'],
  ['[[jobs]]\npath = "a"\n[[jobs]]\n# paht = 1\npaht = "b"', '5: unknown key "paht" in jobs[2]. Did you mean "path"?'],
  [
    '[[jobs]]\npath = "a"\n[[jobs]]\npath = "b"\n[jobs.region."us"]\nvar = {}',
    '6: unknown key "var" in jobs[2].region.us. Did you mean "vars"?',
  ],
  [
    '[defaults]\nvars.a = """\nSoak = 1\n[[x]]"""\nSoak = "1m"',
    '5: unknown key "Soak" in defaults. Did you mean "soak"?',
  ],
  [
    'jobs = [\n{ path = "a", vars = { t = 1979-05-27 07:32:00 } },\n{ path = "b", protect = "yes" },\n]',
    '3: jobs[2].protect must be true or false',
  ],
  ['[jobs]\npath = "a"', '1: jobs must be written [[jobs]]'],
  ['\n[[jobs]]\nprotect = true', '2: jobs[1].path is missing'],
  ['\n\u00a0prune = true', '2:1: not valid TOML: Unknown character U+00A0'],
  ['\r\rprune = true', '3: prune needs a name'],
  ['prune = true', '1: prune needs a name'],
  ['name = "a/b"', '1: name must be 1 to 40 letters'],
  ['concurrency = 0', '1: concurrency must be at least 1'],
  ['concurrency = 1.5', '1: concurrency must be a whole number'],
  ['include = []', '1: include must not be empty'],
  [
    '[defaults]\nregion = "eu"',
    '2: defaults.region must be a table of variables by region; to choose regions, write regions = ["NAME"]',
  ],
  ['[defaults]\nregions = "eu"', '2: defaults.regions must be a list'],
  ['[defaults]\nregions = []', '2: defaults.regions must not be empty'],
  ['[defaults.region."a b"]', '1: defaults.region.a b must be the name of a region'],
  ['[defaults]\non_drift = "ignore"', '2: defaults.on_drift must be "heal" or "report"'],
  ['[defaults]\ntimeout = 60', '2: defaults.timeout must be a duration with a unit'],
  ['[defaults]\nsoak = "5 minutes"', '2: defaults.soak must be a duration with a unit'],
  ['[defaults]\ntimeout = "0"', '2: defaults.timeout must be longer than 0'],
  ['[defaults]\ntimeout = "25d"', '2: defaults.timeout must be at most 24d'],
  ['[defaults]\nvars = { a = [nan] }', '2: defaults.vars.a must not hold inf or nan'],
  ['[defaults]\nstages = [\n["eu"],\n["us", "eu"],\n]', '4: defaults.stages[2] repeats the region "eu"'],
  ['[defaults]\nregions = ["eu"]\nstages = [["eu"]]', '3: defaults.stages cannot stand beside regions'],
  ['[[jobs]]\npath = "../../*"', '2: jobs[1].path "../../*" is outside the repository'],
  [
    '[defaults.region.us]\nvar_files = ["/vars"]',
    '2: defaults.region.us.var_files[1] "/vars" is outside the repository',
  ],
  ['exclude = ["!a"]', '1: exclude[1] must not start with "!"'],
  [`exclude = ["${'a'.repeat(501)}"]`, '1: exclude[1] must be at most 500 characters long'],
  [window({ cron: '0 25 * * *' }), '4: windows[1].cron of the window "night" is not a cron line'],
  [window({ cron: '2030-01-01T00:00:00' }), '4: windows[1].cron of the window "night" is not a cron line'],
  [window({ cron: '0 0 30 2 *' }), '4: windows[1].cron of the window "night" names a day that never comes'],
  [window({ timezone: 'Europe/Berln' }), '6: windows[1].timezone of the window "night" is not a known time zone'],
  [window({ duration: 'long' }), '5: windows[1].duration must be a duration'],
  [window({}) + window({}), '7: windows[2].name of the window "night" is used by an earlier one'],
  [`a = ${'['.repeat(20_000)}${']'.repeat(20_000)}`, ' tables and lists are nested more than 32 deep'],
  [`#${'a'.repeat(3_000_000)}`, ' the file is larger than the limit of 2 MiB'],
];

test('each mistake is named with its file and line', async (t) => {
  for (const [toml, expected] of MISTAKES) {
    const message = describeError(await t.throwsAsync(projectOf(toml), { instanceOf: FileError }, expected));
    t.is(message.slice(0, 'env/drover.toml:'.length + expected.length), `env/drover.toml:${expected}`);
  }
});

test('a syntax error has its line, and quotes nothing', async (t) => {
  for (const line of ['b = hunter2', 'b = "hunter2', 'b =', 'b', '[b', 'a = "hunter2"', 'b = "hunter2" c']) {
    const error = await t.throwsAsync(projectOf(`a = "hunter2"\n${line}\nc = "hunter2"\n`), { instanceOf: FileError });
    t.regex(error.message, /^env\/drover.toml:2(:\d+)?: not valid TOML/, line);
    t.notRegex(describeError(error), /hunter2/);
  }
});

test('a drover.toml that cannot be told or read is never taken for absent', async (t) => {
  await t.throwsAsync(projectOf(null, ['env/drover.toml']), { message: /leads to no file/ });
  await t.throwsAsync(projectOf('', ['env/DROVER.toml']), { message: /there are two/ });
});

test('a project is refused while jobs could be in a submodule that is missing', async (t) => {
  const load = (toml, submodule) => projectOf(toml, [submodule, 'env/web.hcl']);
  const refusal = { message: /the submodule \S+ could hold jobs, and is missing/ };
  await t.throwsAsync(load(null, 'env/submodule'), refusal);
  await t.throwsAsync(load('include = ["**/*.hcl"]', 'env/submodule'), refusal);
  await t.throwsAsync(load('[[jobs]]\npath = "../submodule/web.hcl"', 'submodule'), refusal);
  await t.throwsAsync(load('[[jobs]]\npath = "../*/web.hcl"', 'submodule'), refusal);
  await t.throwsAsync(load('exclude = ["submodule"]\n[[jobs]]\npath = "submodule/a.hcl"', 'env/submodule'), {
    message: /:3: path "submodule\/a.hcl" points into the submodule env\/submodule/,
  });
  await t.notThrowsAsync(load('exclude = ["submodule"]', 'env/submodule'));
  await t.notThrowsAsync(load('include = ["web.hcl"]', 'env/submodule'));
  await t.notThrowsAsync(load('[[jobs]]\npath = "*.hcl"', 'theme/submodule'));
  await t.notThrowsAsync(load(null, 'theme/submodule'));
});

test('a path or an include that matches no file is an error', async (t) => {
  for (const toml of ['[[jobs]]\npath = "Web.hcl"', '[[jobs]]\npath = "*.nomad"', '\ninclude = ["web.hcl", "wbe"]']) {
    await t.throwsAsync(projectOf(toml, ['env/web.hcl']), { message: /^env\/drover.toml:2: .* matches no file$/ });
  }
});

test('a folder without a drover.toml is refused if one below or above it has settings for its jobs', async (t) => {
  await t.throwsAsync(projectOf(null, ['env/prod/drover.toml']), { message: /below it do: env\/prod\/drover.toml$/ });
  const under = (toml: string) => projectOf(toml, ['env/web.hcl'], 'env', '../drover.toml');
  await t.throwsAsync(under('name = "top"'), { message: /drover.toml above it covers its files/ });
  t.deepEqual((await under('exclude = ["env"]')).candidates, ['env/web.hcl']);
  await t.notThrowsAsync(projectOf(null, ['env2/drover.toml', 'env/web.hcl']));
});

test('however a file is mangled, it loads or gives a FileError', async (t) => {
  const sample = `name = "a"\nexclude = ["{a,b}/[cd]*"]\n[[jobs]]\npath = '*.hcl'\nvars = { a = [1, """x"""] }\n[jobs.region.us]\n${window({})}`;
  const edit = fc.tuple(
    fc.nat(sample.length),
    fc.nat(3),
    fc.string({ unit: fc.constantFrom(...'[]{}"\'\\\n#=.,*(a1 '), maxLength: 3 }),
  );
  await t.notThrowsAsync(
    fc.assert(
      fc.asyncProperty(fc.array(edit, { maxLength: 3 }), (edits) =>
        projectOf(
          edits.reduce((text, [at, cut, added]) => text.slice(0, at) + added + text.slice(at + cut), sample),
          ['env/a.hcl'],
        ).then(
          () => true,
          (error) => error instanceof FileError,
        ),
      ),
      { seed: 1, numRuns: 1500 },
    ),
  );
});
