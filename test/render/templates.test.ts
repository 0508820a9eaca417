import { randomUUID } from 'node:crypto';
import test from 'ava';
import { parseJobText } from '../../src/render/formats/levant/job-text.ts';
import { freePort, sharedConsul } from '../support/index.ts';
import { bench, renderOnce, showing, summaries } from './setup.ts';

test('a template finds its files and levant.yaml in its own folder first, then at the top', async (t) => {
  const job = (id: string) => showing(id, '"[[ .v ]] [[ fileContents "a.txt" ]] [[ fileContents "near/a.txt" ]]"');
  const folder = await bench(t, {
    'near/j.nomad': job('near'),
    'near/levant.json': '{"v": "near"}',
    'near/a.txt': 'near',
    'far/j.nomad': job('far'),
    'levant.yml': 'v: top',
    'a.txt': 'top',
  });
  const first = await folder.render();
  t.deepEqual(
    [await first.meta('near'), await first.meta('far')],
    [{ value: 'near near near' }, { value: 'top top near' }],
  );
  folder.write({ 'far/a.txt': 'far', 'far/levant.tf': 'variable "v" { default = "far" }' });
  t.deepEqual(await (await folder.render({ known: first.jobs })).meta('far'), { value: 'far far near' });
});

test('a template may give JSON, or HCL with variables of its own', async (t) => {
  const result = await renderOnce(t, {
    'drover.toml': '[defaults]\nvars = { id = "json", v = "both" }',
    'a.json': '{"Job": {"ID": "[[ .id ]]", "Priority": [[ add 1 2 ]], "TaskGroups": []}}',
    'b.hcl': showing('hcl', '"[[ .v ]] ${var.v} ${file("a.txt")}"', 'variable "v" {}\n'),
    'a.txt': '[[ .kept ]]',
  });
  t.is((await result.job('json').load()).job.Priority, 3);
  t.is((await result.meta('hcl')).value, 'both both [[ .kept ]]');
});

test('format overrides what is detected', async (t) => {
  const result = await renderOnce(t, {
    'drover.toml': '[[jobs]]\npath = "a.hcl"\nformat = "hcl"\n[[jobs]]\npath = "b.hcl"\nformat = "levant"',
    'a.hcl': showing('a', '"[[ .v ]]"'),
    'b.hcl': showing('b', '[[ 5 ]]'),
  });
  t.deepEqual([await result.meta('a'), await result.meta('b')], [{ value: '[[ .v ]]' }, { value: '5' }]);
});

test('a template may write maps and shell expansions as HCL1 allowed', async (t) => {
  const result = await renderOnce(t, {
    'j.nomad': `job "j" {
  meta { "a.b" = "[[ add 1 1 ]]", c = "d" }
  group "g" {
    task "t" {
      driver = "docker"
      env {
        "QUOTED" = "1"
        with.dots = "\${A:-\${B}} \${#C} \${D[@]}"
      }
      config {
        labels {
          "com.example" = "3"
        }
      }
    }
  }
}`,
  });
  t.like((await result.job('j').load()).job, {
    Meta: { 'a.b': '2', c: 'd' },
    TaskGroups: [
      {
        Tasks: [
          {
            Env: { QUOTED: '1', 'with.dots': '${A:-${B}} ${#C} ${D[@]}' },
            Config: { labels: [{ 'com.example': '3' }] },
          },
        ],
      },
    ],
  });
});

test('a read that is not allowed is an error, never an empty value or the default', async (t) => {
  const result = await renderOnce(
    t,
    {
      'a.nomad': showing('a', '"[[ env "NOMAD_TOKEN" ]]"'),
      'b.nomad': showing('b', '"[[ expandenv "$NOMAD_TOKEN" ]]"'),
      'c.nomad': showing('c', '"[[ consulKeyOrDefault "private/a" "x" ]]"'),
      'd.nomad': showing('d', '"[[ consulKeyOrDefault "open/../private/a" "x" ]]"'),
    },
    { env: { NOMAD_TOKEN: 'hunter2' }, allowEnv: ['NOMAD'], allowConsul: ['open/'] },
  );
  t.deepEqual(
    result.problems.map(({ outcome }) => outcome),
    Array(4).fill('invalid'),
  );
  for (const summary of summaries(result)) t.regex(summary, /^.\.nomad:3:\d+: .*may not read/);
});

test('Consul keys are inputs and secrets, and a Consul that is down is not a missing key', async (t) => {
  const consul = await sharedConsul();
  const key = `${randomUUID()}/tag`;
  const files = { 'j.nomad': showing('j', `"[[ consulKeyOrDefault "${key}" "none" ]]"`) };
  const folder = await bench(t, files, { consulAddress: consul.address, allowConsul: [key.slice(0, -3)] });
  const unset = await folder.render();
  t.is((await unset.meta('j')).value, 'none');

  await consul.put(key, 'from-consul');
  const set = await folder.render({ known: unset.jobs });
  t.is((await set.meta('j')).value, 'from-consul');
  t.notRegex(JSON.stringify((await set.job('j').load()).submission), /from-consul/);
  folder.restart();
  const again = await folder.render({ known: set.jobs });
  t.deepEqual([again.parses, again.job('j').secrets], [0, ['from-consul']]);

  folder.restart({ allowConsul: [] });
  t.like((await folder.render({ known: set.jobs })).problems, [{ outcome: 'invalid', id: 'j' }]);
  const down = await bench(t, files, { consulAddress: `http://127.0.0.1:${await freePort()}`, allowConsul: [''] });
  t.like((await down.render({ known: set.jobs })).problems, [{ outcome: 'unknown', id: 'j' }]);
});

test('text outside a repository reads its files from the disk', async (t) => {
  const { dir, parse } = await bench(t, { 'conf/a': '1', 'conf/deep/b': '2' });
  const text = showing('j', 'join(",", [for f in fileset("conf", "**") : "${f}=${file("conf/${f}")}"])');
  const job = await parseJobText({ text, file: 'j.nomad', parse, namespace: 'default', folder: dir });
  t.deepEqual(job.Meta, { value: 'a=1,deep/b=2' });
});
