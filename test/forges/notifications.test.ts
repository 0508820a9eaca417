import { createHmac } from 'node:crypto';
import test, { type ExecutionContext } from 'ava';
import type { Drift, DriftEntry } from '../../src/model/report.ts';
import { Notifier, type NotifierOptions, type Situation } from '../../src/report/notify/notifier.ts';
import { NOTIFIER_STATE_BYTES } from '../../src/report/notify/state.ts';
import { startReceiver } from '../support/forges/index.ts';
import { deadAddress, eventually } from '../support/index.ts';
import { A, B, C, result, times } from './helpers.ts';

const FOR_EVER = 3_600_000;

function drifted(id: string, drift: Drift): DriftEntry {
  const entry = { region: 'eu', namespace: 'default', id, file: `${id}.nomad.hcl`, summary: drift };
  return {
    ...entry,
    drift,
    moved: drift === 'git-ahead' ? 'git' : 'live',
    since: null,
    health: 'healthy',
    changes: [],
  };
}

async function setUp(t: ExecutionContext) {
  const receiver = await startReceiver(t);
  const stored = { json: 'null' };
  const warnings: string[] = [];
  function start(options: Partial<NotifierOptions> = {}) {
    const notifier = new Notifier({
      name: 'prod',
      targets: [{ kind: 'webhook', url: () => `${receiver.url}/hidden-path`, secret: () => 'shared' }],
      store: { save: async (state) => void (stored.json = JSON.stringify(state)) },
      link: (_, commit) => `https://drover.example/commits/${commit}`,
      warn: (text) => warnings.push(text),
      ...options,
    });
    t.teardown(() => notifier.close());
    notifier.restore(JSON.parse(stored.json));
    return notifier;
  }
  /** The titles that a newly started process sends for this situation. */
  async function tell(situation: Situation, options?: Partial<NotifierOptions>) {
    const before = receiver.calls.length;
    const notifier = start(options);
    for (let pass = 0; pass < 2; pass++) {
      notifier.update(situation);
      await notifier.flush(FOR_EVER);
    }
    notifier.close();
    return receiver.calls.slice(before).map(({ body }) => body.title);
  }
  return { receiver, stored, warnings, start, tell };
}

const web = (...fate: [Parameters<typeof result>[1], Parameters<typeof result>[2]?]) => [result('web', ...fate)];
const STUCK = { needsPerson: true } as const;
const UNPARSED = { region: null, namespace: null, id: null };

const STORIES: Record<string, [Situation, ...string[]][]> = {
  'a failure is told once, and so is the recovery': [
    [{ commit: A, results: web('deployed') }],
    [{ commit: B, results: web('rolled-back') }, '1 job failed at bbbbbbb'],
    [{ commit: B, results: web('unknown') }],
    [{ commit: C, results: web('rolled-back', { held: true }) }],
    [{ commit: A, results: [], unfinished: 1 }],
    [{ commit: A, results: web('rolled-back', { version: 3 }) }, '1 job failed at aaaaaaa'],
    [{ commit: B, results: web('waiting') }],
    [{ commit: B, results: web('deployed') }, '1 job recovered at bbbbbbb'],
    [{ commit: C, results: web('superseded') }],
  ],
  'a file that is mended recovers under the identity of its job': [
    [{ commit: A, results: web('invalid', UNPARSED) }, '1 job failed at aaaaaaa'],
    [{ commit: B, results: web('invalid', UNPARSED) }],
    [{ commit: C, results: web('unchanged') }, '1 job recovered at ccccccc'],
  ],
  'a commit that cannot be read hides no earlier failure': [
    [{ commit: A, results: web('failed') }, '1 job failed at aaaaaaa'],
    [{ commit: B, results: [], problem: 'drover.toml:1: unknown key' }, 'Cannot deploy at bbbbbbb'],
    [{ commit: C, results: web('failed', { held: true }) }, 'Deploying works again at ccccccc'],
  ],
  'a wait that needs a person is told once, and so is its end': [
    [{ commit: A, results: web('waiting', STUCK) }, '1 job waiting for a person at aaaaaaa'],
    [{ commit: B, results: web('waiting', { ...STUCK, summary: 'in other words', version: 2 }) }],
    [{ commit: B, results: web('unknown') }],
    [{ commit: B, results: web('waiting') }],
    [{ commit: B, results: web('waiting', STUCK) }],
    [{ commit: B, results: web('deployed') }, '1 job recovered at bbbbbbb'],
    [{ commit: C, results: web('waiting', STUCK) }, '1 job waiting for a person at ccccccc'],
  ],
  'a wait that needs nobody is not told, nor is its end': [
    [{ commit: A, results: web('waiting') }],
    [{ commit: A, results: web('deployed') }],
  ],
  'a wait and a failure are each news after the other': [
    [{ commit: A, results: web('failed') }, '1 job failed at aaaaaaa'],
    [
      { commit: B, results: [...web('waiting', { ...STUCK, held: true }), result('db', 'failed')] },
      '1 job failed, 1 job waiting for a person at bbbbbbb',
    ],
    [{ commit: C, results: web('failed', { version: 2 }) }, '1 job failed at ccccccc'],
  ],
  'a waiting prune recovers when it is carried out, though the job then has no result': [
    [{ commit: A, results: web('waiting', STUCK) }, '1 job waiting for a person at aaaaaaa'],
    [{ commit: A, results: [], pruned: web('pruned'), unfinished: 1 }],
    [{ commit: A, results: [], pruned: web('pruned') }, '1 job recovered at aaaaaaa'],
    [{ commit: A, results: [], pruned: web('pruned') }],
  ],
  'each canary is announced once': [
    [{ commit: A, results: web('awaiting-promotion') }, '1 job awaiting promotion at aaaaaaa'],
    [{ commit: B, results: web('awaiting-promotion') }],
    [{ commit: C, results: web('awaiting-promotion', { version: 2 }) }, '1 job awaiting promotion at ccccccc'],
    [{ commit: C, results: web('deployed', { version: 2 }) }],
  ],
  'drift is news when it is new': [
    [{ commit: A, results: [], drift: [drifted('web', 'git-ahead')] }],
    [{ commit: A, results: [], drift: [drifted('web', 'modified')] }, '1 job changed outside Git'],
    [{ commit: A, results: [] }],
    [{ commit: A, results: [], drift: [drifted('web', 'unknown')] }],
    [{ commit: B, results: [], drift: [drifted('web', 'modified')] }],
    [{ commit: B, results: [], drift: [drifted('web', 'in-sync')] }],
    [{ commit: B, results: [], drift: [drifted('web', 'modified')] }, '1 job changed outside Git'],
  ],
};

for (const [name, steps] of Object.entries(STORIES)) {
  test(`${name}, with a restart at every step`, async (t) => {
    const { tell } = await setUp(t);
    for (const [situation, ...titles] of steps) t.deepEqual(await tell(situation), titles, JSON.stringify(situation));
  });
}

test('50 jobs that fail one after another are one signed message', async (t) => {
  const { receiver, start } = await setUp(t);
  const notifier = start({ gatherMs: { settled: 10, first: FOR_EVER } });
  const results = times(50, (id) => result(id, 'failed'));
  // The drift message shows that the first failures have been looked at.
  notifier.update({ commit: A, results: results.slice(0, 8), unfinished: 42, drift: [drifted('db', 'stopped')] });
  await eventually(() => receiver.calls.length);
  notifier.update({ commit: A, results });
  const { headers, raw, body } = await eventually(() => receiver.calls[1]);
  t.like(body, {
    schema: 1,
    event: 'failure',
    name: 'prod',
    commit: A,
    total: 50,
    url: `https://drover.example/commits/${A}`,
  });
  t.is(body.jobs.length, 10);
  const signature = createHmac('sha256', 'shared').update(`${headers['x-drover-timestamp']}.${raw}`).digest('hex');
  t.like(headers, {
    'x-drover-signature': `sha256=${signature}`,
    'x-drover-delivery': body.id,
    'x-drover-event': 'failure',
  });
});

test('a failure does not wait for ever on a slow rollout', async (t) => {
  const { receiver, start } = await setUp(t);
  start({ gatherMs: { first: 10 } }).update({ commit: A, results: web('failed'), unfinished: 1 });
  t.is((await eventually(() => receiver.calls[0])).body.event, 'failure');
});

test('the state stays small with 10,000 failures, and a restart repeats none', async (t) => {
  const { stored, tell } = await setUp(t);
  const results = times(10_000, (id) =>
    result(id, 'failed', { summary: '羊'.repeat(400), reasons: times(3, () => '羊'.repeat(400)) }),
  );
  const situation = { commit: A, results, drift: times(1000, (id) => drifted(id, 'stopped')) };
  const targets = [{ kind: 'webhook' as const, url: () => address }];
  const address = await deadAddress();
  await tell(situation, { targets });
  t.true(Buffer.byteLength(stored.json) <= NOTIFIER_STATE_BYTES);
  t.deepEqual(await tell(situation), ['10000 jobs failed at aaaaaaa', '1000 jobs changed outside Git']);
  t.deepEqual(await tell(situation), []);
});

test('a message outlives an outage and a restart with its id, and the URL is never shown', async (t) => {
  const { receiver, stored, warnings, tell } = await setUp(t);
  receiver.fail({ status: 503, body: 'cannot POST /hidden-path' });
  await tell({ commit: A, results: web('failed') });
  t.is(warnings.length, 1);
  t.notRegex(warnings[0] + stored.json, /hidden-path|127\.0\.0\.1|shared/);
  receiver.recover();
  t.deepEqual(await tell({ commit: B, results: web('deployed') }), [
    '1 job failed at aaaaaaa',
    '1 job recovered at bbbbbbb',
  ]);
  t.is(receiver.calls.at(-2)!.body.id, receiver.calls[0].body.id);
});

test('a target that hangs delays no other, and each gets only its own events', async (t) => {
  const { receiver, start } = await setUp(t);
  const stuck = await startReceiver(t);
  stuck.fail('hang');
  const notifier = start({
    targets: [
      { kind: 'slack', url: () => stuck.url },
      { kind: 'slack', url: () => 'not a URL' },
      { kind: 'webhook', url: () => receiver.url, events: ['drift-report'] },
    ],
  });
  notifier.update({ commit: A, results: web('failed') });
  await notifier.flush(0);
  const report = { schema: 1, commit: A, name: 'prod', generatedAt: '', unmanaged: [], warnings: [] } as const;
  notifier.sendDriftReport({
    ...report,
    jobs: [drifted('a', 'in-sync'), drifted('b', 'missing'), drifted('c', 'unknown')],
  });
  notifier.sendDriftReport({ ...report, jobs: [drifted('a', 'in-sync')] });
  await eventually(() => receiver.calls.length === 2);
  t.deepEqual(
    receiver.calls.map(({ body }) => body.title),
    ['Drift report: 1 job not in sync, 1 job could not be checked', 'Drift report: no drift'],
  );
});

test('mentions and markup stay text in chat', async (t) => {
  const { receiver, tell } = await setUp(t);
  const results = [
    result('<!channel>', 'failed', { summary: '```\n@here *x* & <https://a.example|b>', reasons: ['<@U1>'] }),
  ];
  await tell({ commit: A, results }, { name: '`@all', targets: [{ kind: 'slack', url: () => receiver.url }] });
  t.deepEqual(receiver.calls[0].body.text.split('\n'), [
    "`drover/'@\u200ball` 1 job failed at aaaaaaa",
    '```',
    "eu/default/&lt;!channel&gt;: ''' @\u200bhere *x* &amp; &lt;https://a.example|b&gt;",
    '  &lt;@\u200bU1&gt;',
    '```',
    `https://drover.example/commits/${A}`,
  ]);
});

const HOSTILE = [result('<@1> @everyone', 'failed', { summary: '```\n[a](b) <at>x</at> {{DATE(1)}}' })];

test('on Discord, mentions are off and markup is inside code', async (t) => {
  const { receiver, tell } = await setUp(t);
  const targets = [{ kind: 'discord', url: () => `${receiver.url}/hook?thread_id=7` }] as const;
  await tell({ commit: A, results: HOSTILE }, { targets });
  const [{ body, query }] = receiver.calls;
  t.deepEqual(Object.fromEntries(query), { thread_id: '7', wait: 'true' });
  t.deepEqual(body.allowed_mentions, { parse: [] });
  t.deepEqual(body.content.split('\n'), [
    '`drover/prod` 1 job failed at aaaaaaa',
    '```',
    "eu/default/<@1> @everyone: ''' [a](b) <at>x</at> {{DATE(1)}}",
    '```',
    `https://drover.example/commits/${A}`,
  ]);
});

test('on Teams, all text is in runs that take no markup, and a failure inside a 200 is tried again', async (t) => {
  const { receiver, tell } = await setUp(t);
  receiver.fail({ status: 200, body: 'Microsoft Teams endpoint returned HTTP error 429 with ContextId 1' }, 1);
  await tell({ commit: A, results: HOSTILE }, { targets: [{ kind: 'teams', url: () => receiver.url }] });
  t.is(receiver.calls.length, 2);
  const [{ contentType, content }] = receiver.calls[1].body.attachments;
  t.is(contentType, 'application/vnd.microsoft.card.adaptive');
  t.deepEqual(
    content.body.map(({ type, inlines: [run] }) => `${type} ${run.type} ${run.text}`),
    [
      'RichTextBlock TextRun drover/prod: 1 job failed at aaaaaaa',
      'RichTextBlock TextRun eu/default/<@1> @everyone: ``` [a](b) <\u200bat>x<\u200b/at> {\u200b{DATE(1)}}',
    ],
  );
  t.like(content.actions, [{ type: 'Action.OpenUrl', url: `https://drover.example/commits/${A}` }]);
});

test('the longest message fits each chat, and counts the jobs that it leaves out', async (t) => {
  const long = '語'.repeat(400);
  const results = times(30, (id) => result(id + long, 'failed', { summary: long, reasons: [`x${long}`] }));
  const options = { name: '&'.repeat(100), link: () => `https://drover.example/?${'&'.repeat(40)}` };
  for (const kind of ['slack', 'discord', 'teams'] as const) {
    const { receiver, tell } = await setUp(t);
    await tell({ commit: A, results }, { ...options, targets: [{ kind, url: () => receiver.url }] });
    const [{ raw, body }] = receiver.calls;
    t.true(kind === 'teams' ? Buffer.byteLength(raw) < 28_000 : (body.text ?? body.content).length <= 2000, kind);
    t.is(raw.match(/eu\/default\//g)!.length + Number(/and (\d+) more/.exec(raw)![1]), 30, kind);
  }
});

test('deploys and prunes are gathered for each commit, and go only to a target that asks for them', async (t) => {
  const { receiver, start } = await setUp(t);
  const notifier = start({
    targets: [
      { kind: 'webhook', url: () => `${receiver.url}/usual` },
      { kind: 'webhook', url: () => `${receiver.url}/asks`, events: ['deploy', 'prune'] },
    ],
    gatherMs: { settled: 0, first: FOR_EVER },
  });
  notifier.update({ commit: A, results: [], unfinished: 1 });
  for (const outcome of ['deployed', 'completed', 'pruned', 'unchanged', 'failed'] as const) {
    notifier.announce(A, result(outcome, outcome));
  }
  notifier.announce(null, result('healed', 'deployed'));
  notifier.update({ commit: A, results: [] });
  await eventually(() => receiver.calls.length === 3);
  await notifier.flush(FOR_EVER);
  t.deepEqual(
    receiver.calls.map(({ path, body }) => `${path} ${body.event}: ${body.title}`),
    [
      '/asks deploy: 2 jobs deployed at aaaaaaa',
      '/asks prune: 1 job pruned at aaaaaaa',
      '/asks deploy: 1 job deployed',
    ],
  );
});

test('damaged state is reported, and notifications go on', async (t) => {
  const { stored, warnings, tell } = await setUp(t);
  stored.json = '{"format":1,"outbox":7}';
  t.is((await tell({ commit: A, results: web('failed') })).length, 1);
  t.regex(warnings[0], /cannot be read/);
});

test('news names the commit that caused it, and otherwise the newest', async (t) => {
  const { receiver, start } = await setUp(t);
  const notifier = start();
  const titles = async (...results: Situation['results']) => {
    const before = receiver.calls.length;
    notifier.update({ commit: C, results });
    await notifier.flush(FOR_EVER);
    return receiver.calls.slice(before).map(({ body }) => body.title);
  };
  const down = { ...result('db', 'failed'), commit: A, isPresent: true };
  t.deepEqual(await titles({ ...result('web', 'failed'), commit: A }, down), [
    '1 job failed at aaaaaaa',
    '1 job failed at ccccccc',
  ]);
  t.deepEqual(await titles({ ...result('web', 'deployed'), commit: B }, { ...result('db', 'deployed'), commit: A }), [
    '1 job recovered at bbbbbbb',
    '1 job recovered at ccccccc',
  ]);
  await titles(result('api', 'invalid'));
  t.deepEqual(await titles({ ...result('api', 'unchanged'), commit: A }), ['1 job recovered at ccccccc']);
  t.deepEqual(await titles(...[...'1234'].map((id) => ({ ...result(id, 'failed'), commit: id.repeat(40) }))), [
    '4 jobs failed',
  ]);
});
