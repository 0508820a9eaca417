import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import test from 'ava';
import { runDrover, sharedConsul, tempDir, writeFiles } from '../support/index.ts';

function folder(t, files) {
  const cwd = tempDir(t);
  writeFiles(cwd, files);
  return { cwd, levant: (args, env?) => runDrover(t, ['levant', ...args], { cwd, env }) };
}

test('the lone *.nomad file and the first default variable file are found', async (t) => {
  const { levant } = folder(t, {
    'web.nomad': '[[ .a ]] [[ .b ]]',
    'levant.yaml': 'a: 1',
    'levant.tf': 'variable "b" { default = 2 }',
  });
  const result = await levant(['render']);
  t.like(result, { code: 0, stdout: '1 <no value>' });
  t.regex(result.stderr, /WARN +web\.nomad:1:10: a variable has no value/);
});

test('later files beat earlier ones, -var beats all, and flags come in every spelling', async (t) => {
  const { levant } = folder(t, {
    'job.tpl': '[[ .a ]] [[ .b ]] [[ .c ]] [[ .d ]] [[ .e.f ]] [[ .e.g ]] [[ .unloaded | default "-" ]]',
    'levant.yaml': 'unloaded: yes',
    'one.yaml': 'a: yaml\nb: yaml\nc: yaml\nd: yaml',
    'two.json': '{"b": "json", "c": "json"}',
    'three.tf': 'variable "c" {\n  default = "tf"\n}',
  });
  const args = '-var d=x=y -var-file=one.yaml --var-file two.json --var-file=three.tf job.tpl -var=e.f=1 --var e.g=2';
  t.like(await levant(['render', ...args.split(' ')]), { code: 0, stdout: 'yaml json tf x=y 1 2 -', stderr: '' });
});

test('a BOM, CRLF and an odd path change nothing', async (t) => {
  const { levant } = folder(t, {
    'é b/j.nomad': '\ufeffa [[ .a -]]\r\n b\r\n[[ fileContents "é b/x" ]]',
    'é b/x': '\ufeffx\r\n',
    'é b/V.YAML': '\ufeffa: 1\r\n',
  });
  t.like(await levant(['render', '-var-file', 'é b/V.YAML', 'é b/j.nomad']), { code: 0, stdout: 'a 1b\nx\n' });
});

test('a template may read the environment and Consul, and no value is logged', async (t) => {
  const consul = await sharedConsul();
  const key = randomUUID();
  await consul.put(key, 'from-consul');
  const { levant } = folder(t, { 'a.nomad': `[[ env "TAG" ]] [[ consulKey "${key}" ]][[ env "toString" ]]` });
  const result = await levant(['render', '-log-level=debug', `-consul-address=${consul.address}`], { TAG: 'from-env' });
  t.is(result.stdout, 'from-env from-consul');
  t.true(result.stderr.includes(key));
  t.notRegex(result.stderr, /from-/);
});

test('-out writes the file, and a failed render leaves it alone', async (t) => {
  const { cwd, levant } = folder(t, { 'a.nomad': '[[ .a | upper ]]' });
  t.like(await levant(['render', '-out=out.hcl', '-var', 'a=x']), { code: 0, stdout: '' });
  t.is((await levant(['render', '-out=out.hcl'])).code, 1);
  t.is(readFileSync(join(cwd, 'out.hcl'), 'utf8'), 'X');
});

test('an error is a JSON line when asked, with secrets masked', async (t) => {
  const { levant } = folder(t, { 'a.nomad': '[[ fail .password ]]' });
  const result = await levant(['render', '-log-format=JSON', '-var', 'password=hunter22']);
  t.like(JSON.parse(result.stderr), {
    level: 'error',
    message: 'a.nomad:1:4: fail: (masked). Add -show-secrets to see what is masked.',
  });
});

test('-help lists the flags of a command', async (t) => {
  const result = await folder(t, {}).levant(['deploy', '-help']);
  t.is(result.code, 0);
  t.regex(result.stdout, /^Usage: drover levant deploy[^]*-canary-auto-promote=SECONDS/);
});

test("version names the release of Levant, and Drover's own", async (t) => {
  for (const word of ['version', '-version']) {
    const result = await folder(t, {}).levant([word]);
    t.is(result.code, 0);
    t.regex(result.stdout, /^Levant v0\.4\.0 \(Drover \d+\.\d+\.\d+\)\n$/);
  }
});

const REFUSED = [
  ['render', /2 \*\.nomad files here\. Name the template/],
  ['render gone.nomad', /cannot read gone\.nomad: there is no such file/],
  ['render down.nomad', /Cannot read the key "k" from Consul/],
  ['render -var-file=bad.yaml a.nomad', /bad\.yaml:\d/],
  ['render -var novalue a.nomad', /-var has no key/],
  ['render -var a=1 -var a.b=2 a.nomad', /both a value and keys/],
  ['render -log-level=loud a.nomad', /Choose from DEBUG, INFO/],
  ['render a.nomad -out', /-out needs a value/],
  ['deploy -force-cuont a.nomad', /Did you mean -force-count\?/],
  ['deploy -force=maybe a.nomad', /-force takes true or false/],
  ['deploy -vault-token=abcdef a.nomad', /Set VAULT_TOKEN/],
  ['scale-out web', /either -count or -percent/],
  ['scale-in -count=-1 web', /-count takes a whole number/],
  ['deplyo', /Did you mean "deploy"\?/],
];

test('bad input gives exit code 1 and one line that names the cause', async (t) => {
  const { levant } = folder(t, {
    'a.nomad': 'x',
    'down.nomad': '[[ consulKeyOrDefault "k" "d" ]]',
    'bad.yaml': 'a: [',
  });
  for (const [args, message] of REFUSED) {
    const result = await levant(args.split(' '));
    t.like(result, { code: 1, stdout: '' }, args);
    t.regex(result.stderr, message);
    t.is(result.stderr.trim().split('\n').length, 1, result.stderr);
  }
});
