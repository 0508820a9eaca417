// An operator carries unchanged jobs from pass to pass. Whatever changes, it must see what a new process would.
import test from 'ava';
import fc from 'fast-check';
import { bench, type Result, showing } from './setup.ts';

const variable = (name: string) => `variable "${name}" { default = "none" }\n`;
const settings = (team: number, protect: boolean) =>
  `[defaults]\nvar_files = ["all.vars"]\n[[jobs]]\npath = "team.nomad"\nvars = { team = "t${team}" }\nprotect = ${protect}\n`;
const FILES = {
  'drover.toml': settings(0, false),
  'all.vars': 'tag = "0"',
  'conf/a.txt': '0',
  'plain.nomad': showing('plain'),
  'team.nomad': showing('team', 'var.team', variable('team')),
  'tag.nomad': showing('tag', 'var.tag', variable('tag')),
  'file.nomad': showing('file', 'file("conf/a.txt")'),
  'set.nomad': showing('set', 'join(",", fileset("conf", "*"))'),
};
const CHANGES = [
  () => ({}),
  (n: number) => ({ 'drover.toml': settings(n, false) }),
  (n: number) => ({ 'drover.toml': settings(0, n % 2 === 0) }),
  (n: number) => ({ 'all.vars': n % 3 === 0 ? 'tag = ' : `tag = "${n}"` }),
  (n: number) => ({ 'conf/a.txt': n % 3 === 0 ? null : `${n}` }),
  (n: number) => ({ 'conf/b.txt': n % 2 === 0 ? null : 'b' }),
  (n: number) => ({ 'plain.nomad': showing('plain', `"${n}"`) }),
  (n: number) => ({ 'twin.nomad': n % 2 === 0 ? null : showing('plain') }),
];

const recordsOf = ({ jobs }: Result) =>
  jobs.map(({ key, file, inputs, specHash }) => ({ key, file, inputs, specHash }));
const essence = ({ jobs, problems, warnings }: Result) => ({
  jobs: jobs.map(({ key, specHash, settings }) => ({ key, specHash, settings })),
  problems,
  warnings,
});

test('an unchanged job is the same object in the next pass, and can still be rendered', async (t) => {
  const b = await bench(t, FILES);
  const known = recordsOf(await b.render());
  const first = await b.render({ known });
  b.write({ 'plain.nomad': showing('plain', '"y"') });
  const second = await b.render({ known });
  t.not(second.job('plain'), first.job('plain'));
  t.is(second.job('file'), first.job('file'));
  t.deepEqual(await second.meta('file'), { value: '0' });
});

test('after any run of changes, a renderer that kept its jobs agrees with a new one', async (t) => {
  const b = await bench(t, FILES);
  const step = fc.tuple(fc.constantFrom(...CHANGES), fc.nat(9), fc.boolean());
  let known = recordsOf(await b.render());
  for (const [change, n, deploys] of fc.sample(step, { seed: 5, numRuns: 40 })) {
    await b.render({ known });
    const files = change(n);
    // A file must be there to be deleted.
    b.write(Object.fromEntries(Object.keys(files).map((name) => [name, ''])));
    b.write(files);
    const kept = await b.render({ known });
    const fresh = await (await bench(t, {}, { dir: b.dir })).render({ known });
    t.deepEqual(essence(kept), essence(fresh), `${change} with ${n}`);
    if (deploys) known = recordsOf(kept);
  }
});
