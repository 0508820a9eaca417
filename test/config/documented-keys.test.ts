import test from 'ava';
import { readFileSync } from 'node:fs';
import { jsonSchemaText } from '../../src/config/json-schema.ts';
import { projectOf } from './support.ts';

const read = (path) => readFileSync(new URL(`../../${path}`, import.meta.url), 'utf8');
const manual = read('docs/configuration.md');

test('drover.schema.json is current (npm run schema)', (t) => {
  t.is(read('drover.schema.json'), jsonSchemaText());
});

test('each section of the manual lists exactly the keys of its table, and each key has a description', (t) => {
  const { properties } = JSON.parse(jsonSchemaText());
  const tables = {
    'Top level': properties,
    'Job settings': properties.jobs.items.properties,
    Resources: properties.resources.items.properties,
    Windows: properties.windows.items.properties,
  };
  for (const [heading, keys] of Object.entries(tables)) {
    const section = manual.split(/^#{2,3} /m).find((text) => text.startsWith(`${heading}\n`));
    t.deepEqual([...section.matchAll(/^\| `(\w+)` \|/gm)].map(([, key]) => key).sort(), Object.keys(keys).sort());
    for (const key of Object.keys(keys)) t.truthy(keys[key].description, key);
  }
});

test("the manual's examples load", async (t) => {
  for (const [, toml] of manual.matchAll(/```toml\n([^`]*)```/g))
    await t.notThrowsAsync(projectOf(toml, ['envs/prod/web/a.nomad.hcl', 'jobs/a.nomad.hcl'], 'envs/prod'));
});
