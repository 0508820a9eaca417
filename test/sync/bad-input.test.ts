import test from 'ava';
import { ANY, createWorld, deadAddress, type Files, idle, REGISTER, WRITE } from '../support/index.ts';
import { defaults, expectRefusal, explanation } from './expect.ts';
import { variants } from '../support/quick.ts';

const fine = { 'fine.nomad.hcl': idle('fine') };

const brokenJobs: Record<string, [string, RegExp]> = {
  'a syntax error': ['job "broken" {\n  group "app" {\n    count = = 1\n  }\n}\n', /broken\.nomad\.hcl:3\b/],
  'an unknown argument': ['job "broken" {\n  colour = "red"\n}\n', /broken\.nomad\.hcl:2\b.*colour/s],
  'a variable without a value': [`variable "image" {}\n${idle('broken')}`, /broken\.nomad\.hcl.*image/s],
  'no groups': ['job "broken" {}\n', /task groups/i],
  'an unknown namespace': [idle('broken', { namespace: 'nowhere' }), /nowhere/],
};
for (const [what, [text, message]] of Object.entries(brokenJobs)) {
  test(`a job with ${what} is invalid, and the other jobs still deploy`, async (t) => {
    const w = await createWorld(t, { files: { ...fine, 'broken.nomad.hcl': text } });
    const result = await w.sync();
    expectRefusal(t, result);
    const broken = result.json.jobs.find((job) => job.file === 'broken.nomad.hcl');
    t.is(broken.outcome, 'invalid', result.output);
    t.regex(explanation(broken), message);
    t.is(result.job('fine').outcome, 'deployed');
    t.deepEqual(
      (await w.eu.jobs()).map((job) => job.ID),
      ['fine'],
    );
  });
}

test('two files with one identity are both invalid', async (t) => {
  const w = await createWorld(t, { files: { 'a.nomad': idle('twin'), 'b.nomad': idle('twin', { version: 2 }) } });
  const result = await w.sync();
  expectRefusal(t, result);
  t.deepEqual(result.json.jobs.map(({ file, outcome }) => `${file} ${outcome}`).sort(), [
    'a.nomad invalid',
    'b.nomad invalid',
  ]);
  t.deepEqual(await w.eu.jobs(), []);
});

const refusals: Record<string, { files: Files; flags?: string[]; says: RegExp[] }> = {
  'a wrong key in drover.toml': {
    files: { ...fine, ...defaults('promote_afer = "1m"') },
    says: [/drover\.toml/, /promote_afer/, /promote_after/],
  },
  'a drover.toml that is not TOML': { files: { ...fine, 'drover.toml': '\nname = = 1\n' }, says: [/drover\.toml:2/] },
  'an unknown region in drover.toml': {
    files: { ...fine, ...defaults('regions = ["mars"]') },
    says: [/mars/, /eu, us/],
  },
  'an unknown --region': { files: fine, flags: ['--region', 'mars'], says: [/mars/, /eu, us/] },
  'a folder without job files': { files: { 'README.md': 'Nothing yet.' }, says: [/no job files/i] },
  'a folder that does not exist': { files: fine, flags: ['missing-folder'], says: [/missing-folder/] },
  'a --var that no job uses': { files: fine, flags: ['--var', 'imgae=1'], says: [/imgae/] },
  'a --concurrency that is no number': { files: fine, flags: ['--concurrency', 'many'], says: [/concurrency/, /many/] },
};
for (const [what, { files, flags = [], says }] of variants(Object.entries(refusals))) {
  test(`${what} is refused with a clear message and no write`, async (t) => {
    const w = await createWorld(t, { files });
    const proxy = await w.proxy();
    expectRefusal(t, await w.drover(['sync', ...flags]), ...says);
    t.deepEqual(
      proxy.seen(WRITE).map(({ path }) => path),
      [],
    );
  });
}

test('an unreachable Nomad gives one message with its address and the setting to check', async (t) => {
  const w = await createWorld(t, { files: { ...fine, 'other.nomad.hcl': idle('other') } });
  const address = await deadAddress();
  const result = await w.drover('sync', { env: { NOMAD_ADDR: address } });
  expectRefusal(t, result, new RegExp(new URL(address).host));
  t.is(result.output.match(/NOMAD_ADDR/g)?.length, 1, result.output);
});

test('a Nomad that never answers is given up on', async (t) => {
  const w = await createWorld(t, { files: fine });
  (await w.proxy()).hold(ANY);
  expectRefusal(t, await w.drover('sync --nomad-timeout 200ms'), /--nomad-timeout|NOMAD_ADDR/);
});

test('a server that is not Nomad is refused', async (t) => {
  const w = await createWorld(t, { files: fine });
  const proxy = await w.proxy();
  proxy.answer(ANY, 200, '<html>Please sign in</html>');
  expectRefusal(t, await w.drover('sync'), /NOMAD_ADDR|JSON/);
  t.is(proxy.count(WRITE), 0);
});

test('nothing is registered when the ledger cannot be written', async (t) => {
  const w = await createWorld(t, { files: fine });
  const proxy = await w.proxy();
  proxy.answer(/^(PUT|POST) \/v1\/var\//, 403, 'Permission denied');
  expectRefusal(t, await w.drover('sync'), /ledger|variables/i);
  t.is(proxy.count(REGISTER), 0);
});

test('a ledger namespace that does not exist is refused before any write', async (t) => {
  const w = await createWorld(t, { files: fine });
  const proxy = await w.proxy();
  const result = await w.sync('--ledger-namespace', 'typo');
  expectRefusal(t, result);
  t.regex(result.stderr, /no namespace "typo" for the ledger/);
  t.is(proxy.count(WRITE), 0);
});
