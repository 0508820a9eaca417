import { once } from 'node:events';
import { symlinkSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import test from 'ava';
import fc from 'fast-check';
import { batch, createWorld, idle, sharedConsul, startOperator, type World, writeFiles } from '../support/index.ts';
import { ENCODINGS } from './encodings.ts';

const SEED = Number(process.env.DROVER_TEST_SEED ?? 13);

/** `name` is one that Nomad takes as a label. `value` has what URLs escape, around a core that no escaping changes. */
interface Secret {
  name: string;
  value: string;
  core: string;
}

function secrets(count: number, seed: number): Secret[] {
  const some = (signs: string, length: number) =>
    fc.string({ unit: fc.constantFrom(...signs), minLength: length, maxLength: length });
  const word = fc.noBias(some('abcdefghijklmnopqrstuvwxyz0123456789', 11)).map((rest) => `q${rest}`);
  return fc
    .sample(fc.tuple(word, word, some('/+=&', 3)), { seed, numRuns: count })
    .map(([name, core, signs]) => ({ name, core, value: `K${signs}${core}${signs}Z` }));
}

/** Each secret that an output holds, with the text before it. */
function leaks(outputs: Record<string, string>, planted: Secret[]): string[] {
  const wanted = planted
    .flatMap(({ name, value, core }) => [name, value, core])
    .flatMap((one) => Object.values(ENCODINGS).map((encode) => encode(one).toLowerCase()));
  return Object.entries(outputs).flatMap(([where, output]) => {
    const plain = output.replaceAll('\u200b', '').toLowerCase();
    const found = [...new Set(wanted)].filter((one) => plain.includes(one));
    return found.map((one) => `${where}: ${plain.slice(0, plain.indexOf(one) + one.length).slice(-150)}`);
  });
}

/** A job with `n` or `v` in each field that takes free text. HCL has no variables in a block's label, hence `label`. */
function everyField(id: string, n: string, v: string, label = 'fixed'): string {
  const placement = `meta = { plain = "${v}", "k${label}" = "x" }
    spread {\n attribute = "\${meta.rack}"\n weight = 10\n target "${label}" { percent = 10 }\n}`;
  const service = (owner: string) => `service {
    name = "${owner}-${n}"\n provider = "nomad"\n port = "p${label}"\n tags = ["${v}"]\n canary_tags = ["${v}"]
    meta { a = "${v}" }\n canary_meta { a = "${v}" }\n tagged_addresses { a = "${v}" }
    check {
      name = "${n}"\n type = "http"\n path = "/${n}?a=${v}"\n body = "${v}"\n interval = "9s"\n timeout = "1s"
      header { X-A = ["${v}"] }
    }\n}`;
  return `job "${id}" {
  name = "${n}"\n type = "batch"\n ${placement}
  parameterized {\n meta_optional = ["o${n}"]\n meta_required = ["r${n}"]\n}
  group "app" {
    ${placement}\n ${service('group')}
    network {
      mode = "bridge"\n hostname = "${n}"\n port "p${label}" { host_network = "${n}" }
      dns {\n searches = ["${n}"]\n options = ["${v}"]\n}
    }
    volume "v${label}" {\n type = "host"\n source = "${n}"\n}
    task "t${label}" {\n driver = "raw_exec"\n config { command = "${v}" }\n}
    task "main" {
      driver = "docker"\n user = "${n}"\n meta { a = "${v}" }\n ${service('task')}
      config {
        image = "me:${v}@registry/app"\n command = "${v}"\n args = ["-a", "${v}", "--b=${v}"]
        labels { a = "${v}" }\n mount { source = "${v}" }
      }
      env = { A = "${v}", URL = "pg://db/${v}", "E${label}" = "x" }
      artifact {
        source = "https://files.invalid/${n}?sig=${v}"\n destination = "local/${n}"
        options { sshkey = "${v}" }\n headers { X-A = "${v}" }
      }
      template {\n data = "first\\nb = ${v}\\n${v}\\nlast\\n"\n destination = "local/same"\n}
      template {\n source = "local/${n}.in"\n destination = "local/${n}"\n left_delimiter = "${n}"\n}
      volume_mount {\n volume = "v${label}"\n destination = "/${n}"\n}
      dispatch_payload { file = "${n}" }
      resources {\n device "${label}" {}\n}
    }
  }
}\n`;
}

const declared = (id: string) =>
  `variable "${id}_n" {}\nvariable "${id}_v" {}\n${everyField(id, `\${var.${id}_n}`, `\${var.${id}_v}`)}`;
const templated = (id: string, n: string, v: string) => everyField(id, `[[ ${n} ]]`, `[[ ${v} ]]`, `[[ ${n} ]]`);

/** A job for each route by which a value comes from outside Git. */
const ROUTES = {
  environment: declared('environment'),
  flag: declared('flag'),
  varfile: declared('varfile'),
  ignored: declared('ignored'),
  included: everyField('included', '${file("n.private")}', '${file("v.private")}'),
  linked: everyField('linked', '${file("n.link")}', '${file("v.link")}'),
  derived: templated(
    'derived',
    'env "DERIVED_N" | sha1sum | trunc 3 | printf "%s%s" (env "DERIVED_N")',
    'env "DERIVED_V" | b64enc',
  ),
  consul: templated('consul', 'consulKey (print (env "KEYS") "n")', 'consulKey (print (env "KEYS") "v")'),
};

/** Gives each route its secret, and returns the flags that go with them. */
async function plant(w: World, planted: Secret[]): Promise<string[]> {
  const [environment, flag, varfile, ignored, included, linked, derived, inConsul] = planted;
  const consul = await sharedConsul();
  const KEYS = `${w.namespace}/`;
  await Promise.all([consul.put(`${KEYS}n`, inConsul.name), consul.put(`${KEYS}v`, inConsul.value)]);
  Object.assign(w.env, consul.env, { KEYS, DERIVED_N: derived.name, DERIVED_V: derived.value });
  Object.assign(w.env, { NOMAD_VAR_environment_n: environment.name, NOMAD_VAR_environment_v: environment.value });
  writeFiles(w.tmp, { 'given.json': JSON.stringify({ varfile_n: varfile.name, varfile_v: varfile.value }) });
  w.repo.write({
    'secrets.yaml': `ignored_n: ${ignored.name}\nignored_v: "${ignored.value}"\n`,
    ...{ 'n.private': included.name, 'v.private': included.value },
    ...{ 'n.target.private': linked.name, 'v.target.private': linked.value },
  });
  return [
    ...['--var', `flag_n=${flag.name}`, '--var', `flag_v=${flag.value}`, '--var-file', join(w.tmp, 'given.json')],
    ...['--allow-env', 'DERIVED_*', '--allow-env', 'KEYS', '--allow-consul', KEYS],
  ];
}

async function ledgerText(w: World): Promise<string> {
  return JSON.stringify(await Promise.all((await w.eu.variables()).map(({ Path }) => w.eu.get(`/v1/var/${Path}`))));
}

async function openPullRequest(w: World) {
  const remote = await w.publish();
  await w.repo.git('switch', '-c', 'change');
  await w.commit({ 'README.md': 'A change' });
  const { number } = await remote.api('POST', '/pulls', { head: 'change', base: 'main', title: 'Change' });
  const comment = async (): Promise<string> => (await remote.api('GET', `/issues/${number}/comments`))[0].body;
  return { remote, number: String(number), comment };
}

test('no secret shows, in any field, by any route from outside Git or by hand in Nomad', async (t) => {
  const ids = Object.keys(ROUTES);
  const planted = secrets(2 * ids.length + 2, SEED);
  const [before, after, [hotfix, foreign]] = [0, 1, 2].map((at) =>
    planted.slice(at * ids.length, (at + 1) * ids.length),
  );
  const w = await createWorld(t);
  for (const part of ['n', 'v']) symlinkSync(`${part}.target.private`, join(w.dir, `${part}.link`));
  await w.commit({
    '.gitignore': 'secrets.yaml\n*.private\n',
    'drover.toml': '[[jobs]]\npath = "ignored.nomad"\nvar_files = ["secrets.yaml"]\n[[jobs]]\npath = "*.nomad"\n',
    'hotfix.nomad': everyField('hotfix', 'name', 'value'),
    ...Object.fromEntries(Object.entries(ROUTES).map(([id, job]) => [`${id}.nomad`, job])),
  });
  const first = await w.sync(...(await plant(w, before)));
  t.is(first.code, 0, first.output);
  await w.eu.run(everyField('hotfix', hotfix.name, hotfix.value, hotfix.name));
  await w.eu.run(everyField('foreign', foreign.name, foreign.value, foreign.name));
  const { number, comment } = await openPullRequest(w);
  await w.commit({ 'foreign.nomad': everyField('foreign', 'name', 'value') });

  const flags = await plant(w, after);
  const plan = await w.drover(['plan', '--json', '--comment', number, ...flags]);
  const drift = await w.drover(['drift', '--json', ...flags]);
  const adopting = await w.drover(['plan', '--adopt', ...flags]);
  const unmasked = await w.drover(['plan', '--json', '--show-secrets', ...flags]);
  const second = await w.sync(...flags);
  const outputs = Object.entries({ first, plan, drift, adopting, second }).map(([name, { output }]) => [name, output]);
  t.deepEqual(
    leaks({ ...Object.fromEntries(outputs), comment: await comment(), ledger: await ledgerText(w) }, planted),
    [],
  );

  // The secrets were there to be found, and every field was in the diff.
  t.deepEqual(
    planted.filter((one) => leaks({ all: unmasked.stdout }, [one]).length === 0),
    [],
  );
  for (const id of [...ids, 'hotfix', 'foreign']) t.true(plan.job(id).changes.length > 40, id);
  t.deepEqual([...new Set(plan.job('foreign').changes.map(({ old }) => old))].sort(), ['(masked)', null]);
});

test('an id, an error and a failed download keep their secrets from the forge and from chat', async (t) => {
  const [inId, inError, inOption] = secrets(3, SEED + 1);
  const w = await createWorld(t);
  const proxy = await w.proxy();
  proxy.answer(/app\.tgz/, 404);
  const artifact = `artifact {\nsource = "${proxy.url}/\${urlencode(var.sig)}/app.tgz"\noptions { sig = var.sig }\n}`;
  const scrambled = [...inError.name].reverse().join('');
  Object.assign(w.env, { NOMAD_VAR_pr: inId.name, NOMAD_VAR_sig: inOption.value, NOMAD_VAR_task: 'main' });
  w.env.NOMAD_VAR_other = inError.name;
  await w.commit({
    'id.nomad': batch('PR', 'exit 1').replace('"PR"', '"pr-[[ env "NOMAD_VAR_pr" ]]"'),
    'error.nomad': `[[ fail (env "NOMAD_VAR_other" | splitList "" | reverse | join "") ]]\n${idle('error')}`,
    'fetch.nomad': `variable "sig" {}\nvariable "task" {}\n${batch('fetch', 'true', { inTask: artifact })}`,
  });
  const { remote, number, comment } = await openPullRequest(w);
  const plan = await w.drover(['plan', '--comment', number]);
  t.true(plan.stdout.includes(`pr-${inId.name}`) && !plan.output.includes(scrambled), plan.output);

  const messages: string[] = [];
  const chat = createServer(async (request, response) => response.end(String(messages.push(await text(request)))));
  await once(chat.listen(0, '127.0.0.1'), 'listening');
  t.teardown(() => void chat.close().closeAllConnections());
  writeFiles(w.tmp, { 'operator.toml': '[[notifications]]\nkind = "webhook"\nurl_env = "CHAT_URL"\n' });
  const env = {
    CHAT_URL: `http://127.0.0.1:${(chat.address() as AddressInfo).port}/`,
    DROVER_PUBLIC_URL: 'http://127.0.0.1:1',
  };
  const operator = await startOperator(w, ['--config', join(w.tmp, 'operator.toml')], { env });
  const failed = await operator.job('fetch', { outcome: 'failed' });
  t.regex(failed.summary, /task "main": failed artifact download/);
  await operator.until(() => ['id', 'error', 'fetch'].every((name) => messages.join().includes(`${name}.nomad`)));
  const sha = await w.repo.git('rev-parse', 'HEAD');
  const statuses = await operator.until(async () => {
    const all = JSON.stringify(await remote.statuses(sha));
    return /\(masked\) in id\.nomad/.test(all) && /artifact/.test(all) ? all : undefined;
  });

  const published = { comment: await comment(), statuses, chat: messages.join() };
  t.deepEqual(leaks(published, [inId, inError, inOption, { ...inError, name: scrambled }]), []);
  t.regex(published.comment.replaceAll('\u200b', ''), /error\.nomad:1:\d+: the error could quote a value/);
  const page = await (await operator.fetch(`/jobs/eu/${w.namespace}/fetch`)).text();
  t.regex(page, /artifact download/);
  const own = {
    page,
    api: JSON.stringify(await operator.jobs()),
    log: operator.process.stderr,
    ledger: await ledgerText(w),
  };
  t.deepEqual(leaks(own, [inError, inOption]), []);
});

test('a secret in an id or a namespace is refused, and is in no output', async (t) => {
  const planted = secrets(8, SEED + 2);
  const [flag, environment, ignored, broken, nested, field, cut, shaped] = planted;
  const w = await createWorld(t);
  Object.assign(w.env, {
    NOMAD_VAR_api_token: environment.name,
    NOMAD_VAR_pw: broken.name,
    NOMAD_VAR_gh: `ghp_${shaped.name}`,
  });
  Object.assign(w.env, {
    NOMAD_VAR_secret_n: `${cut.name}-more`,
    NOMAD_VAR_env: 'production',
    NOMAD_VAR_token_role: 'production',
  });
  w.repo.write({ 'secrets/prod.txt': ignored.name, 'local.json': JSON.stringify({ password: field.name }) });
  const withId = (id: string, ...variables: string[]) =>
    variables.map((name) => `variable "${name}" {}\n`).join('') + idle('x', { inJob: `id = "${id}"` });
  await w.commit({
    '.gitignore': 'secrets\nlocal.json\n',
    'flag.nomad': idle('ID').replace('"ID"', '"a-[[ .password | upper ]]"'),
    'nested.nomad': idle('ID').replace('"ID"', '"n-[[ .db.password ]]"'),
    'environment.nomad': `variable "api_token" {}\n${idle('b', { inJob: 'namespace = var.api_token' })}`,
    'ignored.nomad': withId('c-${file("secrets/prod.txt")}'),
    'field.nomad': withId('f-${jsondecode(file("local.json")).password}'),
    'cut.nomad': withId('s-${substr(var.secret_n, 0, 12)}', 'secret_n'),
    'shaped.nomad': withId('g-${var.gh}', 'gh'),
    'broken.nomad': idle('ID', { inJob: 'typo = 1' }).replace('"ID"', '"d-[[ env "NOMAD_VAR_pw" ]]"'),
    'ordinary.nomad': withId('web-${var.env}', 'env', 'token_role'),
  });
  const flags = ['--json', '--var', `password=${flag.name}`, '--var', `db.password=${nested.name}`];
  const [plan, drift, sync] = await Promise.all(['plan', 'drift', 'sync'].map((name) => w.drover([name, ...flags])));
  t.deepEqual(
    sync.json.jobs.flatMap(({ id, outcome }) => (outcome === 'invalid' ? [] : id)),
    ['web-production'],
  );
  t.is(sync.stdout.split('that looks secret').length, 8, sync.output);
  const outputs = { plan: plan.output, drift: drift.output, sync: sync.output, ledger: await ledgerText(w) };
  t.deepEqual(leaks(outputs, planted), []);
});

test('an id that a record of format 1 has from outside Git stays out of a comment', async (t) => {
  const [{ name }] = secrets(1, SEED + 3);
  const w = await createWorld(t);
  w.env.NOMAD_VAR_part = name;
  const job = `variable "part" {}\n${idle('x', { inJob: 'id = "x-${var.part}"' })}`;
  await w.deploy({ 'drover.toml': 'name = "a"\nprune = true\n', 'x.nomad': job, 'y.nomad': idle('y') });
  const { Path } = (await w.eu.variables()).find((one) => one.Path.startsWith('drover/jobs/x'))!;
  const { Items } = await w.eu.get(`/v1/var/${Path}`);
  const json = JSON.stringify(JSON.parse(Items.json), (key, value) =>
    /^(withheld|hadPrivate|flagMarks)$/.test(key) ? undefined : value,
  );
  await w.eu.put(`/v1/var/${Path}`, { Items: { ...Items, json } });
  const { number, comment } = await openPullRequest(w);
  for (const text of ['job "', null]) {
    await w.commit({ 'x.nomad': text });
    await w.drover(['plan', '--comment', number]);
    t.regex((await comment()).replaceAll('\u200b', ''), /\(masked\) in x.nomad/);
    t.false((await comment()).includes(name));
  }
});

test('a comment shows what Git had and has: a tag, and the lines of a template', async (t) => {
  const inTask =
    'template {\ndata = file("app.conf")\ndestination = "local/a"\n}\nmeta { release = "r-${var.release}" }';
  const job = idle('web', { inTask, version: 'TAG' }).replace('"TAG"', 'var.tag');
  const files = (tag: string, release: string, level: string) => ({
    'web.nomad': `variable "tag" { type = string }\nvariable "release" {}\n${job}`.replace(
      'command = "/bin/sh"',
      'image = "web:${var.tag}"',
    ),
    'drover.toml': `[defaults.vars]\ntag = "${tag}"\nrelease = "${release}"\n`,
    'app.conf': `listen 80\nlog ${level}\nworkers 4\n`,
  });
  const w = await createWorld(t);
  await w.deploy(files('1.2', 'aspen', 'quiet'));
  const { number, comment } = await openPullRequest(w);
  await w.commit(files('1.3', 'birch', 'verbose'));
  const plan = await w.drover(['plan', '--comment', number]);
  t.is(plan.code, 0, plan.output);
  const body = await comment();
  for (const line of ['image: web:1.2 → web:1.3', 'VERSION: 1.2 → 1.3', 'release: r-aspen → r-birch'])
    t.true(body.includes(line), body);
  t.regex(body, /^ +listen 80\n +- +log quiet\n +\+ +log verbose\n +workers 4$/m);
});

test('a live value stays masked when a plan has another or none, and the tag beside it shows', async (t) => {
  const inTask = 'constraint {\nattribute = "${meta.tenant}"\noperator = "!="\nvalue = var.reg\n}';
  const job = idle('web', { inTask, version: 'PIN' })
    .replace('"PIN"', 'var.pin')
    .replace('command = "/bin/sh"', 'image = "r.example/${var.reg}/web:${var.tag}"');
  const variables = ['reg', 'pin', 'tag'].map((name) => `variable "${name}" { default = "0" }\n`).join('');
  const w = await createWorld(t, { files: { 'web.nomad': variables + job } });
  const env = { NOMAD_VAR_reg: 'qentitled', NOMAD_VAR_pin: '482913' };
  const plan = async (given: object, tag: string) =>
    (await w.drover(['plan', '--var', `tag=${tag}`], { env: { ...given } })).output;
  t.is((await w.drover('sync --var tag=1.2', { env })).code, 0);

  const [same, rotated, without] = await Promise.all([
    plan(env, '1.3'),
    plan({ NOMAD_VAR_reg: 'qrotated', NOMAD_VAR_pin: '135790' }, '1.3'),
    plan({}, '1.3'),
  ]);
  t.notRegex(same + rotated + without, /qentitled|482913|qrotated|135790/);
  for (const output of [same, rotated])
    t.true(output.includes('r.example/(masked)/web:1.2 → r.example/(masked)/web:1.3'), output);
  t.true(without.includes('r.example/(masked)/web:1.2 → r.example/0/web:1.3'), without);

  // Nomad goes back to a version with values that neither Git nor the last sync knows of.
  t.is((await w.sync('--reset-vars')).code, 0);
  await w.eu.post('/v1/job/web/revert', { JobID: 'web', JobVersion: 0 });
  const drift = await w.drover('drift');
  t.regex(drift.output, /VERSION: \(masked\) → 0/);
  t.notRegex(drift.output, /qentitled|482913/);
});

test('a job that reads an ignored file shows the committed line that it had', async (t) => {
  const job = (workers: number) =>
    idle('web', { inTask: `template {\ndata = "workers ${workers}0x\\n\${file("k.private")}"\ndestination = "a"\n}` });
  const w = await createWorld(t);
  w.repo.write({ 'k.private': 'qignored' });
  await w.deploy({ '.gitignore': '*.private\n', 'web.nomad': job(4) });
  await w.commit({ 'web.nomad': job(8) });
  t.regex((await w.drover('plan')).stdout, /- +workers 40x\n +\+ +workers 80x\n +\(masked\)$/m);
});

test('a comment quotes nothing of a --var-file that has a mistake', async (t) => {
  const w = await createWorld(t, { files: { 'web.nomad': `variable "b" { default = "" }\n${idle('web')}` } });
  const { number, comment } = await openPullRequest(w);
  for (const [name, content, said] of [
    ['qfile.yaml', 'qstray:\n', /no job uses/],
    ['qfile.hcl', 'qstray = 1\nqstray = 2\n', /has a mistake/],
  ] as const) {
    writeFiles(w.tmp, { [name]: content });
    const plan = await w.drover(['plan', '--comment', number, '--var-file', join(w.tmp, name)]);
    t.regex(plan.output, /qfile.*qstray/);
    const body = (await comment()).replaceAll('\u200b', '');
    t.regex(body, said);
    t.notRegex(body, /qfile|qstray/);
  }
});
