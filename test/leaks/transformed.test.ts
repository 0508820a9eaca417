import test from 'ava';
import fc from 'fast-check';
import { entry, pack, variables } from '../pack/packs.ts';
import { renderOnce, showing, summaries } from '../render/setup.ts';
import { batch, createWorld, idle, sharedConsul, startProxy } from '../support/index.ts';

const SEED = Number(process.env.DROVER_TEST_SEED ?? 13);
const VALUE = 'zebra-orchid-walnut-4821';
const PIECES = /zebra|orchid|walnut|4821/i;
const HINT = /--show-secrets to see what is masked\.$/;

/** Each place where a message quotes `X`, and what must be left of the message. */
const FAULTS: [inside: string, kept: RegExp][] = [
  ['update { stagger = "X" }', /time: .*duration/],
  ['X = 1', /Unsupported argument|definition|Invalid|Extraneous/],
  ['X {}', /Unsupported block type|definition|Invalid|Extraneous/],
  ['name = a_X()', /Call to unknown function|Missing newline/],
  ['name = file("X")', /there is no file/],
  ['region = "X"', /there is no region/],
  ['namespace = "X!"', /cannot be the name of a namespace/],
];

test('no error shows what a chain of template functions has made of a value', async (t) => {
  const step = fc.constantFrom(
    ...['replace "-" " "', 'replace "-" ""', 'replace "a" "o"', 'trunc 9', 'substr 3 15', 'swapcase', 'title'],
    ...[
      'splitList "-" | reverse | join "_"',
      'splitList "" | reverse | join ""',
      'sha1sum',
      'b32enc | lower | trunc 12',
    ],
    ...['camelcase', 'repeat 2', 'cat "the"', 'adler32sum'],
  );
  const chain = fc.array(step, { minLength: 1, maxLength: 3 }).map((steps) => `[[ .v | ${steps.join(' | ')} ]]`);
  const faults = [...FAULTS, ['FAIL', /fail: /], ['READ', /there is no such file/]] satisfies typeof FAULTS;
  const cases = fc.sample(chain, { seed: SEED, numRuns: 4 * faults.length }).map((action, n) => {
    const [inside, kept] = faults[n % faults.length];
    const piped = (name: string) => action.replace(' ]]', ` | ${name} ]]`);
    const line = { FAIL: piped('fail'), READ: piped('fileContents') }[inside] ?? inside.replace('X', action);
    return { id: `j${n}`, action, line, kept };
  });
  const files = cases.flatMap(({ id, action, line }) => [
    [`${id}.nomad`, showing(id, '1', '', `${line}\n`)],
    [`made-${id}.nomad`, showing(`made-${id}`, `"${action}"`)],
  ]);
  const result = await renderOnce(t, Object.fromEntries(files), { vars: { v: VALUE } });
  for (const { id, line, kept } of cases) {
    const summary = result.problems.find(({ file }) => file === `${id}.nomad`)?.summary ?? 'no error';
    const words = (await result.meta(`made-${id}`)).value.match(/[a-z\d]{4,}/gi) ?? [];
    t.deepEqual(
      words.filter((word) => summary.includes(word)),
      [],
      `${line}: ${summary}`,
    );
    t.regex(summary, kept, line);
    t.true(summary.startsWith(`${id}.nomad`), summary);
  }
});

test('an ordinary mistake reads the same whether or not the job has a value from outside Git', async (t) => {
  const mistakes = [
    ...['prority = 1', 'grop "a" {}', 'group {}', 'priority = "high"', 'datacenters = "a"', 'name = var.nope'],
    ...[
      'name = nope(1)',
      'name = uper(1)',
      'name = upper()',
      'name = [1][2]',
      'name = "a" "b"',
      'name = "a',
      'name = file("a.txt")',
    ],
    ...['update { stagger = "5" }', 'update {}\nupdate {}', 'name = "a"\nname = "b"', 'region = "ue"', 'name = nope'],
    ...['name = "[[ uper .v ]]"', 'name = "[[ trunc .v ]]"', '[[ if .v ]]', 'name = "[[ fail "set the tag" ]]"'],
    ...['name = "[[ env "HOME" ]]"', 'name = "[[ add (list) 1 | upper ]]"', 'name = 1 + "a"', 'meta = [1]'],
  ];
  const head = 'variable "v" { default = "a" }\n# [[ .v ]]\n';
  const files = Object.fromEntries(mistakes.map((one, n) => [`j${n}.nomad`, showing(`j${n}`, '1', head, `${one}\n`)]));
  const [open, given] = await Promise.all([renderOnce(t, files), renderOnce(t, files, { vars: { v: VALUE } })]);
  t.true(open.problems.length >= mistakes.length - 1);
  t.deepEqual(summaries(given), summaries(open));
});

test('an outage of Consul does not name a key that was made of a value', async (t) => {
  const proxy = await startProxy(t, (await sharedConsul()).address);
  proxy.answer(/kv/, 403);
  const files = { 'j.nomad': showing('j', '"[[ .v | replace "-" "/" | consulKey ]]"') };
  const result = await renderOnce(t, files, { vars: { v: VALUE }, allowConsul: ['z'], consulAddress: proxy.url });
  t.like(result.problems, [{ outcome: 'unknown' }]);
  t.regex(summaries(result)[0], /\(masked\).*Consul|Consul.*\(masked\)/);
  t.notRegex(summaries(result)[0], PIECES);
});

test('the command masks a transformed value in HCL, a template and a pack, and says how to see it', async (t) => {
  const turned = 'splitList "-" | reverse | join " " | swapcase';
  const stagger = (id: string, value: string, head = '') => showing(id, '1', head, `update { stagger = "${value}" }\n`);
  const w = await createWorld(t, {
    files: {
      'drover.toml': `${entry('p')}[[jobs]]\npath = "*.nomad"\n`,
      'hcl.nomad': stagger('hcl', '${upper(replace(var.v, "-", " "))}', 'variable "v" {}\n'),
      'levant.nomad': showing('levant', '1', '', `[[ .v | ${turned} | fail ]]\n`),
      'number.nomad': showing('number', '1', '', '[[ .v | splitList "-" | last | fail ]]\n'),
      'open.nomad': stagger('open', '${strrev("lacol")}'),
      ...pack('p', {
        'variables.hcl': variables({ v: 'default = "a"' }),
        'templates/j.nomad.tpl': stagger('pack', `[[ var "v" . | ${turned} ]]`),
      }),
    },
  });
  const run = (...flags: string[]) => w.drover(['plan', '--json', '--var', `v=${VALUE}`, ...flags]);
  const [masked, shown] = await Promise.all([run(), run('--show-secrets')]);
  t.notRegex(masked.output.replaceAll(w.namespace, ''), /zebra|orchid|walnut|\b4821\b/i);
  for (const id of ['hcl', 'pack']) {
    t.regex(masked.job(id).summary, /^[\w/.]+:\d:\d+: Unsuitable .*duration "\(masked\)"/);
    t.regex(masked.job(id).summary, HINT);
  }
  t.regex(masked.output, /levant\.nomad:2:\d+: fail: \(masked\)\. Run/);
  t.regex(masked.job('open').summary, /invalid duration "local"$/);
  t.is(shown.json.jobs.filter(({ summary }) => PIECES.test(summary)).length, 4, shown.output);
});

test('what Nomad says of a job later does not show a transformed value', async (t) => {
  const made = (n: number) => `[[ env "NOMAD_VAR_v" | splitList "-" | rest | join "" | trunc ${n} | swapcase ]]`;
  const constraint = `constraint {\nattribute = "\${meta.rack}"\nvalue = "${made(9)}"\n}`;
  const w = await createWorld(t, {
    files: {
      'drover.toml': '[defaults]\non_unplaceable = "fail"\n',
      'refused.nomad': idle('refused', { type: 'service' }).replace('"service"', `"${made(8)}"`),
      'nowhere.nomad': batch('nowhere', 'true', { inGroup: constraint }),
      'looks.nomad': idle('looks', { version: 'V' }).replace('"V"', `fileexists("${made(11)}")`),
      'names.nomad': batch('names', 'X').replace('"X"', `"$\${${made(12)}}"`),
      'fails.nomad': batch('fails', 'true').replace('/bin/sh', `/bin/${made(10)}`),
    },
  });
  w.env.NOMAD_VAR_v = VALUE;
  const plan = await w.drover('plan');
  const sync = await w.sync();
  t.regex(sync.job('refused').summary, /Nomad refuses it: .*job type: \(masked\)/);
  t.regex(sync.job('nowhere').summary, /constraint "\$\{meta\.rack\} = \(masked\)"/);
  t.regex(sync.job('fails').summary, /driver failure: .*\(masked\)/);
  t.regex(sync.job('names').summary, /no variable named "?\(masked\)/);
  t.is(sync.job('looks').outcome, 'deployed');
  t.is((await w.sync('--only', 'looks')).job('looks').outcome, 'unchanged');
  const records = await Promise.all((await w.eu.variables()).map(({ Path }) => w.eu.get(`/v1/var/${Path}`)));
  t.notRegex(plan.output + sync.output + JSON.stringify(records), /orchid/i);
});

test('no harmless field of a diff, and no refusal, shows what was made of a secret', async (t) => {
  const job = (rule: string, seconds: string, port: string) =>
    `variable "token" {}\nlocals { n = split("-", var.token)[3] }\n` +
    idle('web', {
      inJob: `constraint {\nattribute = "\${meta.rack}"\nvalue = ${rule}\n}\nmeta { port = ${port} }`,
      inGroup: `shutdown_delay = ${seconds}`,
    }).replace(/meta \{[^}]*version[^}]*\}/, '');
  const w = await createWorld(t);
  w.env.NOMAD_VAR_token = VALUE;
  await w.deploy({ 'web.nomad': job('"a"', '"5s"', '"1"') });
  const slow = 'update {\nmin_healthy_time = "${split("-", var.token)[3]}s"\n}';
  await w.commit({
    'web.nomad': job('substr(var.token, 1, 9)', '"${local.n}s"', '"7${local.n}"'),
    'slow.nomad': `variable "token" {}\njob "slow" {\ngroup "g" {\n${slow}\ntask "t" {\ndriver = "raw_exec"\n}\n}\n}`,
  });
  const [masked, shown] = await Promise.all([w.drover('plan --json'), w.drover('plan --json --show-secrets')]);
  for (const made of [/ebra-orch/, /1h20m21s/, /74821/]) {
    t.regex(shown.output, made);
    t.notRegex(masked.output, made);
  }
  t.regex(masked.job('slow').summary, /healthy time must be less than healthy deadline: \(masked\)/);
  t.regex(masked.output, /\$\{meta\.rack\} = \(masked\)/);
});

test('an id is refused if anything was made of a secret in it, and is taken if it only has a hash of another value', async (t) => {
  const named = (n: number, action: string) => showing(`j${n}-[[ ${action} ]]`, '"[[ .token ]] [[ .branch ]]"');
  const bad = ['.token | trunc 4', '.token | sha1sum | trunc 6', '.token | splitList "" | reverse | join ""'];
  const good = ['.branch | sha1sum | trunc 6', '.branch | lower | replace "/" "-"', '.branch | trunc 3'];
  const files = Object.fromEntries([...bad, ...good].map((action, n) => [`j${n}.nomad`, named(n, action)]));
  const bytes = Buffer.from(`token: ${VALUE}\nbranch: Feature/Login\n`);
  for (const given of [
    { vars: { token: VALUE, branch: 'Feature/Login' } },
    { varFiles: [{ path: 'a.yaml', bytes }] },
  ]) {
    const { jobs, problems } = await renderOnce(t, files, given);
    t.deepEqual(
      jobs.map(({ file }) => file),
      ['j3.nomad', 'j4.nomad', 'j5.nomad'],
    );
    t.is(problems.length, 3);
    for (const { id, summary } of problems) {
      t.is(id, null);
      t.regex(summary, /id may be made of a value from "token" that looks secret/);
    }
  }
});

test('drover levant masks a transformed value in its errors, its diff and the id', async (t) => {
  const made = '[[ .token | splitList "-" | rest | join "" | trunc 9 | swapcase ]]';
  const files = {
    'template.nomad': showing('a', '1', '', made.replace(' ]]', ' | fail ]]')),
    'included.nomad': showing('a', made.replace(' ]]', ' | fileContents ]]')),
    'parser.nomad': showing('a', '1', '', `update { stagger = "${made}" }\n`),
    'refused.nomad': idle('refused', { type: 'service' }).replace('"service"', `"${made}"`),
    'id.nomad': idle('ID').replace('"ID"', `"web-${made}"`),
  };
  const w = await createWorld(t, { files });
  for (const file of Object.keys(files)) {
    const run = (...flags: string[]) => w.drover(['levant', 'plan', '-var', `token=${VALUE}`, ...flags, file]);
    const [masked, shown] = await Promise.all([run(), run('-show-secrets')]);
    t.regex(shown.output, /ORCHIDWAL/);
    t.regex(masked.output, /\(masked\)/);
    t.notRegex(masked.output, /orchid/i);
  }
});

test('an id with a hash in it is taken whatever form the secrets beside it have', async (t) => {
  const uses: Record<string, [value: string, use: string]> = {
    auth_enabled: ['true', 'var.auth_enabled ? 1 : 0'],
    tls_key_b64: [
      Buffer.from('-----BEGIN KEY-----\nzebra?>orchid\n').toString('base64'),
      'base64decode(var.tls_key_b64)',
    ],
    db_credentials: [
      JSON.stringify({ user: 'u\nzebra', tls: true, port: 5432 }),
      'jsondecode(var.db_credentials).user',
    ],
    token_ttl: ['20s', 'timeadd("2020-01-01T00:00:00Z", var.token_ttl)'],
  };
  const job = (name: string, id: string, use = '1') =>
    showing('x', use, `variable "${name}" {}\nvariable "branch" {}\n`, `id = "${name}-\${${id}}"\n`);
  const shapes = {
    mysql: 'app:zebraorchid@tcp(db:3306)/shop',
    chat: 'https://hooks.slack.com/services/T1/B2/zebraorchid',
  };
  const files = Object.fromEntries([
    ...Object.entries(uses).map(([name, [, use]]) => [
      `${name}.nomad`,
      job(name, 'substr(md5(var.branch), 0, 8)', use),
    ]),
    ...Object.keys(shapes).map((name) => [`${name}.nomad`, job(name, `md5(var.${name})`)]),
    ['decoded.nomad', job('tls_key_b64', 'substr(base64decode(var.tls_key_b64), 20, 5)')],
  ]);
  const vars = {
    branch: 'main',
    ...shapes,
    ...Object.fromEntries(Object.entries(uses).map(([name, [value]]) => [name, value])),
  };
  const { jobs, problems } = await renderOnce(t, files, { vars });
  t.is(jobs.length, 4, JSON.stringify(problems));
  t.deepEqual(
    problems.map(({ file, summary }) => [file, summary.includes('looks secret')]),
    ['chat', 'decoded', 'mysql'].map((name) => [`${name}.nomad`, true]),
  );
});

test('drover levant masks a variable file that Git ignores or that is elsewhere, and shows one from Git', async (t) => {
  const w = await createWorld(t);
  const template = idle('web', { version: 'V' }).replace('"V"', '"[[ .word ]]"');
  await w.commit({ '.gitignore': '*.local.yaml\n', 'web.nomad': template, 'open.yaml': 'word: aspen' });
  w.repo.write({ 'a.local.yaml': `word: ${VALUE}`, '../elsewhere.yaml': `word: ${VALUE}` });
  await w.drover('levant deploy -var word=first web.nomad');
  t.regex((await w.drover('levant plan -var-file open.yaml web.nomad')).output, /aspen/);
  for (const file of ['a.local.yaml', '../elsewhere.yaml']) {
    const { output } = await w.drover(['levant', 'plan', '-var-file', file, 'web.nomad']);
    t.regex(output, /→ \(masked\)/);
    t.notRegex(output, /zebra/);
  }
});

test('a slip on the command line does not echo a secret', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad': idle('web') } });
  const slips = ['plan -var=db_password=X', 'plan --var a=b db_password=X', 'plan --var db_password X'];
  for (const slip of [...slips, 'plan --var-file db_password=X', 'levant plan db_password=X']) {
    const { code, output } = await w.drover(slip.replace('X', VALUE));
    t.is(code, 1);
    t.regex(output, /\(masked\)/, slip);
    t.notRegex(output, /zebra/, slip);
  }
});
