import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import type { Files } from '../support/index.ts';
import { bench, type BenchOptions, renderOnce, showing, summaries } from './setup.ts';

const NUMBER = 'variable "n" { type = number }\n';
const LINES = 'one\ntwo\nthree é\n';

test('the error of a template is withheld only if it had read a value from outside Git', async (t) => {
  const files = { 'a.nomad': showing('a', '"[[ fail "no" ]]"'), 'b.nomad': showing('b', '"[[ fail .pw ]]"') };
  const { withheld } = await renderOnce(t, files, {
    varFiles: [{ path: 'v.hcl', bytes: Buffer.from('pw = "sesame"') }],
  });
  t.deepEqual(
    [...withheld.values()].map((text) => text.split(':')[0]),
    ['b.nomad'],
  );
});

const INVALID: Record<string, [job: string, summary: RegExp, files?: Files, options?: BenchOptions]> = {
  'an unknown argument': [showing('j', '1', '', '  nope = 1\n'), /^j\.nomad:2:3: Unsupported argument/],
  'a mistake after an included file': [
    showing('j', '"é${file("a.txt")}${nope(1)}"'),
    /^j\.nomad:3:33: Call to unknown function/,
    { 'a.txt': LINES },
  ],
  'a mistake inside a computed path': [showing('j', 'file(nope(1))'), /^j\.nomad:3:18: Call to unknown function/],
  'a mistake after a template that added lines': [
    showing('j', '1', '[[ range loop 5 ]]# line\n[[ end ]]\n', '  nope = 1\n'),
    /^j\.nomad:4:3: Unsupported argument/,
  ],
  'a mistake in a template': [showing('j', '"[[ nope .a ]]"'), /^j\.nomad:3:\d+: .*nope/],
  'a missing file': [showing('j', 'file("a.txt")'), /^j\.nomad:3:13: file\(\): there is no file "a\.txt"/],
  'a missing computed file': [showing('j', 'upper(file("${1}.txt"))'), /^j\.nomad:3:19: .*no file "1\.txt"/],
  'a missing file behind other locals': [
    showing('j', 'local.c', 'locals {\n  a = file("a.txt")\n  b = local.a\n  c = local.b\n}\n'),
    /^j\.nomad:2:7: file\(\): there is no file "a\.txt"/,
  ],
  'a binary file as text': [showing('j', 'file("b")'), /not UTF-8 text\. Use filebase64/, { b: Buffer.from([255]) }],
  'a path that climbs out': [showing('j', 'file("../x")'), /^j\.nomad:3:13: .*outside the repository/],
  'an absolute path, even in try': [showing('j', 'try(file("/${"x"}"), "")'), /outside the repository/],
  'a pattern that climbs out': [showing('j', 'length(fileset(".", "../*"))'), /outside the repository/],
  'a look into .git': [showing('j', 'fileexists("sub/.git/config")'), /into \.git/],
  'a path of this machine': [showing('j', 'abspath(".")'), /^j\.nomad:3:13: abspath\(\) would give/],
  'a random path': [showing('j', 'fileexists(uuidv4())'), /limit of 200 parses/],
  'a large included file': [showing('j', 'file("b")'), /limit of 4 MiB/, { b: 'x'.repeat(5 * 2 ** 20) }],
  'a space after a heredoc marker': [showing('j', '<<E \nx\nE'), /^j\.nomad:3:13: .*not even a space/],
  'a merge conflict': [showing('j', '1', '<<<<<<< HEAD\n'), /^j\.nomad:1:1: this marks a merge conflict/],
  'curly quotes': ['job \u201cj\u201d {}', /^j\.nomad:1:5: this is a curly quote/],
  'a given value that HCL misreads': [
    showing('j', 'var.b', 'variable "b" {}\n'),
    /^j\.nomad:1:1: "b" from v\.hcl:1:1: (?!.*sesame).*"\(masked\)" is not a valid template control keyword/,
    {},
    { varFiles: [{ path: 'v.hcl', bytes: Buffer.from('b = "aa%{sesame}bb"') }] },
  ],
  'a no-break space': [showing('j', '\u00a01'), /^j\.nomad:3:13: an invisible character \(U\+00A0\)/],
  'deep nesting': [showing('j', '['.repeat(100_000)), /^j\.nomad:3:\d+: nested deeper than the limit/],
  'a variable without a value': [showing('j', 'var.n', `\n${NUMBER}`), /^j\.nomad:2:1: no value for "n"/],
  'a value of the wrong type': [
    showing('j', 'var.n', `variable "a" {}\n${NUMBER}`),
    /^j\.nomad:2:1: "n" from v\.hcl:4:1: .*a number is required/,
    { 'drover.toml': '[defaults]\nvar_files = ["v.hcl"]', 'v.hcl': 'a = <<E\nx\nE\nn = "many"' },
  ],
  'a flag that would set a second variable': [
    showing('j', '1', 'variable "l" { type = list(number) }\n'),
    /--var: the value of "l" is not an expression/,
    {},
    { vars: { l: '1)\nother = (2' } },
  ],
  'a missing variable file': [
    showing('j'),
    /^j\.nomad: v\.yaml: there is no such variable file/,
    { 'drover.toml': '[defaults]\nvar_files = ["v.yaml"]' },
  ],
  'JSON with a stray comma': ['{\n  "ID": "j",\n}', /^j\.nomad:3:1: not valid JSON/],
  'JSON of the wrong shape': ['{"ID": "j", "TaskGroups": [{"Count": "2"}]}', /TaskGroups\[0\]\.Count must be a number/],
};

for (const [name, [job, summary, files, options]] of Object.entries(INVALID)) {
  test(`invalid: ${name}`, async (t) => {
    const result = await renderOnce(t, { 'j.nomad': job, ...files }, options);
    t.like(result.problems, [{ outcome: 'invalid', file: 'j.nomad' }]);
    t.regex(result.problems[0].summary, summary);
  });
}

test('a link cannot lead file() out of the repository', async (t) => {
  const elsewhere = await bench(t, { 'secret.txt': 'hunter2' });
  const folder = await bench(t, {
    'a.nomad': showing('a', 'try(file("out/secret.txt"), "")'),
    'b.nomad': showing('b', '"[[ fileContents "out/secret.txt" ]]"'),
  });
  symlinkSync(elsewhere.dir, join(folder.dir, 'out'));
  const result = await folder.render();
  t.is(summaries(result).filter((summary) => /outside the repository/.test(summary)).length, 2);
});

test('secrets are masked in errors, unless they are asked for', async (t) => {
  const folder = await bench(
    t,
    {
      'a.nomad': showing('a', 'parseint(var.v, 10)', 'variable "v" {}\n'),
      'b.nomad': showing('b', '"[[ fail .v ]]"'),
      'c.nomad': showing('c', 'file(var.db_password)', 'variable "db_password" {}\n'),
    },
    { env: { NOMAD_VAR_v: 'hunter"2' }, vars: { db_password: 'hunter3' } },
  );
  const masked = summaries(await folder.render());
  t.deepEqual(
    masked.map((summary) => summary.includes('(masked)') && !summary.includes('hunter')),
    [true, true, true],
  );
  folder.restart({ showSecrets: true });
  t.true(summaries(await folder.render()).every((summary) => summary.includes('hunter')));
});

test('warns of what nothing will fill in, and of nothing else', async (t) => {
  const result = await renderOnce(t, {
    'j.nomad': `variable "tag" { default = "1" }
job "j" {
  group "g" {
    task "t" {
      driver = "docker"
      config {
        image = "web:\${tag}"
        args  = ["\${NOMAD_PORT_http}", "\${meta.rack}", "\${MODE}", "$\${shell}", "\${TYPO}", "[[ .blank ]]"]
      }
      env { MODE = "\${node.class}" }
      template {
        destination = "local/run.sh"
        data        = "echo \${in_script}"
      }
    }
  }
}`,
  });
  t.deepEqual((await result.job('j').load()).warnings, [
    'j.nomad:8:92: "<no value>" is in the output: a variable has no value',
    'j.nomad:7:22: nothing fills in ${tag}; for the variable, write ${var.tag}',
    'j.nomad:8:81: nothing fills in ${TYPO}',
  ]);
});

test('Nomad fills in the address of its socket for a storage plugin, and for no other job', async (t) => {
  const job = (id: string, block: string) => `job "${id}" {
  group "g" {
    task "t" {
      driver = "docker"
      config { args = ["\${CSI_ENDPOINT}"] }
      ${block}
    }
  }
}`;
  const result = await renderOnce(t, { 'a.nomad': job('a', 'csi_plugin { id = "disks" }'), 'b.nomad': job('b', '') });
  t.deepEqual((await result.job('a').load()).warnings, []);
  t.deepEqual((await result.job('b').load()).warnings, ['b.nomad:5:25: nothing fills in ${CSI_ENDPOINT}']);
});
