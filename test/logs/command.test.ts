import test from 'ava';
import { bad, createWorld, eventually, good, idle, secureNomad } from '../support/index.ts';
import { expectRefusal } from '../sync/expect.ts';

const talking = (script: string, options = {}) =>
  good('web', { logs: true, script: `${script}; exec sleep 600`, ...options });

test('--failed gives the output of the version that was rolled back, and --follow sees it come', async (t) => {
  const w = await createWorld(t);
  await w.deploy({ 'web.nomad': talking('seq 1 30000') });
  const follow = w.spawn('logs web --follow');
  await follow.waitFor(/^30000$/m);
  const script = `printf '\\033]0;title\\007\\033[31mred\\033[0m\\010\\n'; echo "no way into $(printf ghp_)0123456789" >&2; exit 3`;
  await w.commit({ 'web.nomad': bad('web', { script, update: { auto_revert: true } }) });
  t.is((await w.sync()).job('web').outcome, 'rolled-back');

  const [failed, now, task] = await Promise.all(
    ['--failed', '--json', '--task mian'].map((flags) => w.drover(`logs web ${flags}`)),
  );
  t.like(failed, { code: 0, stdout: 'red\ufffd\nno way into (masked)\n' });
  t.regex(failed.stderr, /allocations of v1 \(rolled-back\)\n.*is masked\. --show-secrets shows it/);
  t.like(now.job('web').tasks, [{ version: 2, task: 'main', problem: null }]);
  expectRefusal(t, task, /no task "mian"[^]*one of: main/);

  await follow.waitFor(/^\w{8} main err \| no way into \(masked\)$/m);
  await follow.waitFor(/^\w{8} main out \| 30000$/m);
  const { code, stdout, stderr } = await follow.kill('SIGINT');
  t.is(code, 0);
  t.regex(stdout, /^29951\n/);
  t.notRegex(stderr, /warning: (?!some of the output)/);
});

test('a version that never crashed is found in the history, and a silent node hides no other', async (t) => {
  const w = await createWorld(t);
  const version = (number: number, update = {}) => ({
    'web.nomad': talking('echo "I am $VERSION"', { version: number, update }),
  });
  await w.deploy(version(1));
  await w.commit(version(2, { canary: 1 }));
  await w.sync();
  const [first, second] = await w.eu.running('web');
  const nomad = await w.proxy();
  const silence = nomad.hold(new RegExp(`/fs/logs/${first}`));
  const partial = await w.drover('logs web --nomad-timeout 3s');
  t.is(partial.code, 1);
  t.regex(partial.stdout, new RegExp(`^${second.slice(0, 8)} main out \\| I am \\d\n$`));
  t.regex(partial.stderr, new RegExp(`${first.slice(0, 8)} main: node \\w+ did not give its output`));
  silence.lift();

  await w.drover('abort web');
  await w.deploy(version(1));
  t.is((await w.drover('logs web --failed')).stdout, 'I am 2\n');
});

test("a parameterized job gives its runs' output, and says why when it cannot", async (t) => {
  const w = await createWorld(t, { nomad: await secureNomad() });
  const script = 'echo "run $NOMAD_META_code"; exit $NOMAD_META_code';
  const report = idle('report', { logs: true, script }).replace('{}', '{ meta_required = ["code"] }');
  await w.deploy({ 'report.nomad': report, 'mute.nomad': idle('mute') });
  expectRefusal(t, await w.drover('logs report'), /it has no run/);
  const piped = w.spawn('logs report --follow');
  await piped.waitFor(/waiting/);
  piped.child.stdout!.destroy();
  const run = async (id: string, Meta = {}) => {
    const { DispatchedJobID } = await w.eu.post(`/v1/job/${id}/dispatch`, { Meta });
    const isOver = ({ ClientStatus }) => ['complete', 'failed'].includes(ClientStatus);
    return eventually(async () => (await w.eu.allocations(DispatchedJobID)).find(isOver));
  };
  const [crash] = await Promise.all([run('report', { code: '1' }), run('report', { code: '0' }), run('mute')]);
  t.is((await piped.done).code, 0);

  const rules = `namespace "${w.namespace}" {
    capabilities = ["list-jobs", "read-job"]
    variables { path "*" { capabilities = ["read", "list"] } }
  }`;
  const env = { NOMAD_TOKEN: await w.nomad.token(rules) };
  const [all, failed, mute, ...forbidden] = await Promise.all([
    ...['report --show-secrets', 'report --failed --show-secrets', 'mute'].map((args) => w.drover(`logs ${args}`)),
    ...['report', 'report --follow'].map((args) => w.drover(`logs ${args}`, { env })),
  ]);
  t.deepEqual(all.stdout.match(/(?<=main out \| run )\d/g)?.sort(), ['0', '1']);
  t.is(failed.stdout, 'run 1\n');
  t.is((await w.drover(`logs ${crash.JobID} --show-secrets`)).stdout, 'run 1\n');
  expectRefusal(t, await w.drover('logs report/dispatch-1-a'), /has no run report\/dispatch-1-a/);
  t.deepEqual([mute.code, /logs are disabled/.test(mute.stderr)], [1, true]);
  for (const result of forbidden) expectRefusal(t, result, /token with read-logs/);

  await w.eu.get(`/v1/client/allocation/${crash.ID}/gc`);
  const gone = await w.drover('logs report --failed');
  t.is(gone.code, 1);
  t.regex(gone.stderr, /Nomad has collected the allocation/);
});
