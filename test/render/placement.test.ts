import test from 'ava';
import { bench, keys, renderOnce, showing, summaries } from './setup.ts';

const V = 'variable "v" {}\n';
const inRegion = (id: string, region: string, value = '"x"', head = '') =>
  showing(id, value, head, `region = ${region}\n`);

test('region and namespace come from the job, then the settings, then the defaults', async (t) => {
  const result = await renderOnce(t, {
    'drover.toml': '[[jobs]]\npath = "set/*"\nregions = ["eu", "us"]\nnamespace = "shop"',
    'free.nomad': showing('free'),
    'global.nomad': inRegion('global', '"global"'),
    'own.nomad': inRegion('own', '"us"'),
    'set/both.nomad': inRegion('both', '"global"'),
    'set/one.nomad': showing('one', '"x"', '', 'region = "us"\nnamespace = "shop"\n'),
    'set/computed.nomad': inRegion('computed', 'lower("US")'),
  });
  t.deepEqual(summaries(result), []);
  t.deepEqual(keys(result), [
    'eu/default/free',
    'eu/default/global',
    'eu/shop/both',
    'us/default/own',
    'us/shop/both',
    'us/shop/computed',
    'us/shop/one',
  ]);
  t.like((await result.job('both', 'us').load()).job, { Region: 'us', Namespace: 'shop' });
});

test('"global" is a region where one has that name', async (t) => {
  const folder = await bench(t, { 'j.nomad': inRegion('j', '"global"') });
  folder.write({ 'drover.toml': '[defaults]\nregions = ["global"]' });
  const { jobs: known } = await folder.render();
  t.is(known[0].key.region, 'eu');
  t.deepEqual(keys(await folder.render({ known, regions: ['eu', 'global'] })), ['global/default/j']);
});

test('a job that names its region gets the variables of that region', async (t) => {
  const folder = await bench(t, {
    'drover.toml':
      '[defaults.region.us]\nvars = { v = "of us", w = "of us" }\n[defaults.region.eu]\nvars = { w = "of eu" }',
    'plain.nomad': inRegion('plain', '"us"', 'var.v', V),
    'computed.nomad': inRegion('computed', 'lower("US")', 'var.v', V),
    'template.nomad': inRegion('template', '"us"', '"[[ .w ]]"'),
  });
  const first = await folder.render();
  for (const id of ['plain', 'computed', 'template']) t.deepEqual(await first.meta(id, 'us'), { value: 'of us' });
  folder.restart();
  t.is((await folder.render({ known: first.jobs })).parses, 0);
});

test('a region that is not listed, does not exist or does not settle is invalid', async (t) => {
  const result = await renderOnce(t, {
    'drover.toml': `
[[jobs]]
path = "a-unlisted.nomad"
regions = ["eu"]
[[jobs]]
path = "c-wanders.nomad"
regions = ["eu", "us"]
region = { eu = { vars = { v = "us" } }, us = { vars = { v = "eu" } } }`,
    'a-unlisted.nomad': inRegion('a', '"us"'),
    'b-unknown.nomad': inRegion('b', '"uss"'),
    'c-wanders.nomad': inRegion('c', 'var.v', '"x"', V),
  });
  t.deepEqual(result.jobs, []);
  t.true(result.problems.every(({ outcome }) => outcome === 'invalid'));
  const [unlisted, unknown, wanders] = summaries(result);
  t.regex(unlisted, /own region "us" is not among/);
  t.regex(unknown, /no region "uss"\. Did you mean "us"\?/);
  t.regex(wanders, /names "us" as its region, but not when/);
});

test('a failure in one region leaves the other', async (t) => {
  const result = await renderOnce(t, {
    'drover.toml': '[defaults]\nregions = ["eu", "us"]\n[defaults.region.us]\nvars = { v = "1" }',
    'j.nomad': showing('j', 'var.v', V),
  });
  t.deepEqual(keys(result), ['us/default/j']);
  t.like(result.problems, [{ outcome: 'invalid', region: 'eu', namespace: 'default', id: 'j' }]);
});
