import test from 'ava';
import fc from 'fast-check';
import { isGood, OUTCOMES, type Outcome } from '../../src/model/outcome.ts';
import type { CommitPart } from '../../src/model/status.ts';
import type { CommitView } from '../../src/report/statuses/view.ts';
import { unloggedCorrections, wantedStatuses, type Shown } from '../../src/report/statuses/wanted.ts';
import { A, job, result, times, view } from './helpers.ts';

/** What is posted for each of the views in turn, without the common start of the contexts. */
function posts(...views: CommitView[]): string[][] {
  const shown = new Map<string, Shown>();
  const line = ({ context, state, description }: Shown) =>
    `${context.replace(/^drover\/prod\/?(eu\/default\/)?/, '') || '*'} ${state}: ${description}`;
  return views.map((next) =>
    wantedStatuses(next, 'prod', [...shown.values()]).flatMap((status) => {
      const before = shown.get(status.context);
      shown.set(status.context, status);
      return before && line(before) === line(status) ? [] : [line(status)];
    }),
  );
}

const of = (...jobs: CommitPart[]) => view(A, jobs);
const old = (id: string, outcome: Outcome) => job(id, outcome, { changed: false });
const ROLLED_BACK = job('web', 'rolled-back', { headline: 'failed but rolled back to v3' });
const BROKEN = job('x', 'invalid', {
  entry: { region: null, namespace: null, id: null, file: 'x.hcl' },
  headline: 'x.hcl:3: bad',
});
const PROBLEM = { state: 'failure', summary: 'drover.toml:2: unknown key' } as const;

const SUMMARIES: [string, CommitView, string][] = [
  ['nothing', of(), 'success: No jobs to deploy'],
  ['good jobs', of(job('a', 'deployed'), old('b', 'unchanged'), job('c', 'pruned')), 'success: 2 jobs up to date'],
  [
    'drift that is left alone',
    of(job('a', 'deployed'), old('b', 'drifted')),
    'success: 1 job up to date, 1 changed by hand',
  ],
  ['an unfinished job', of(job('a', 'deployed'), job('b', null)), 'pending: Deploying'],
  ['a failure beside an unfinished job', of(job('a', null), ROLLED_BACK), 'failure: web: failed but rolled back to v3'],
  [
    'a held failure',
    of(job('a', 'deployed'), { ...ROLLED_BACK, changed: false }),
    'failure: web: failed but rolled back to v3',
  ],
  ['a cause and its effect', of(job('a', 'skipped'), BROKEN), 'failure: x.hcl:3: bad (1 more job not deployed)'],
  [
    'waiting jobs',
    of(job('a', 'waiting'), job('b', 'awaiting-promotion')),
    'pending: b: awaiting-promotion (1 more job waiting)',
  ],
  ['an unknown job', of(job('a', 'waiting'), job('b', 'unknown')), 'error: b: unknown'],
  [
    'one region of two',
    of(ROLLED_BACK, job('web', 'deployed', { entry: { ...ROLLED_BACK.entry, region: 'us' } })),
    'failure: web: failed but rolled back to v3 (in eu)',
  ],
  ['a problem with the commit', view(A, [], { problem: PROBLEM }), 'failure: drover.toml:2: unknown key'],
];

for (const [name, given, expected] of SUMMARIES) {
  test(`the summary of ${name}`, (t) => t.is(posts(given)[0][0], `* ${expected}`));
}

test('a rollout is posted twice, whatever its progress and however many passes follow', (t) => {
  const later = {
    ...ROLLED_BACK,
    changed: false,
    result: result('web', 'rolled-back', { held: true, summary: 'held' }),
  };
  t.deepEqual(
    posts(
      of(job('web', null), old('db', 'unchanged')),
      of(job('web', null, { headline: '1 of 3 healthy' }), old('db', 'unchanged')),
      of(ROLLED_BACK, old('db', 'unchanged')),
      of(old('db', 'unchanged'), later),
    ),
    [
      ['* pending: Deploying', 'web pending: deploying'],
      [],
      ['* failure: web: failed but rolled back to v3', 'web failure: failed but rolled back to v3'],
      [],
    ],
  );
});

test('a partial pass posts no summary and leaves other jobs alone', (t) => {
  t.deepEqual(posts(of(job('a', null), job('b', null)), view(A, [job('a', 'deployed')], { partial: true }))[1], [
    'a success: deployed',
  ]);
});

test('a prune that ended before its status was posted is still told', (t) => {
  const pruned = view(A, [old('x', 'deployed')], { isPruned: (label: string) => label.endsWith('/a') });
  t.deepEqual(posts(of(job('a', null)), pruned)[1], [
    '* success: 1 job up to date',
    'a success: removed from Git, and stopped',
  ]);
});

test('a context whose job is gone is neither left pending nor left red', (t) => {
  t.deepEqual(posts(of(job('a', null), BROKEN), of(old('x', 'deployed')))[1], [
    '* success: 1 job up to date',
    'x.hcl success: no longer applies',
    'a cancelled: no longer followed',
  ]);
  t.is(posts(of(job('a', null)), view(A, [], { problem: PROBLEM }))[1][1], 'a failure: drover.toml:2: unknown key');
});

test('of 50 jobs, the last to fail still gets a status', (t) => {
  const ids = times(50, String);
  const steps = [...ids.keys(), 50].map((done) =>
    of(...ids.map((id, index) => job(id, index >= done ? null : index >= 47 ? 'failed' : 'deployed'))),
  );
  const all = posts(...steps).flat();
  t.is(all.filter((line) => !line.startsWith('*')).length, 20);
  t.is(all.filter((line) => /^\d+ failure/.test(line)).length, 3);
  t.deepEqual(
    all.filter((line) => line.startsWith('*')),
    ['* pending: Deploying', '* failure: 00047: failed', '* failure: 00047: failed (2 more jobs not deployed)'],
  );
});

test('whatever happens: no false success, at most 20 job statuses, none left pending, and no change when repeated', (t) => {
  const fate = fc.record({
    outcome: fc.constantFrom<Outcome>('deployed', ...(Object.keys(OUTCOMES) as Outcome[])),
    good: fc.boolean(),
    changed: fc.boolean(),
    doneAt: fc.nat(4),
    headline: fc.string({ unit: 'binary', maxLength: 200, size: 'max' }),
  });
  const property = fc.property(fc.array(fate, { maxLength: 70, size: 'max' }), fc.boolean(), (fates, allGood) => {
    const shown = new Map<string, Shown>();
    for (let now = 0; now <= 4; now++) {
      const jobs = fates.map(({ outcome, good, changed, doneAt, headline }, index) =>
        job(`j${index}`, now < doneAt ? null : good || allGood ? 'deployed' : outcome, { changed, headline }),
      );
      const wanted = wantedStatuses(view(A, jobs), 'prod', [...shown.values()]);
      t.deepEqual(wantedStatuses(view(A, jobs.toReversed()), 'prod', [...shown.values()]), wanted);
      for (const status of wanted) shown.set(status.context, status);
      t.is(
        wanted[0].state === 'success',
        jobs.every(({ result }) => result && isGood(result.outcome)),
      );
      t.true(shown.size <= 21 && wanted.length === shown.size);
      t.true(wanted.every(({ description }) => description.length <= 140));
      t.true(wanted.every(({ job, state }) => !job?.result || state === OUTCOMES[job.result.outcome].state));
      t.deepEqual(wantedStatuses(view(A, jobs), 'prod', [...shown.values()]), wanted);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});

test('a prune that is over corrects what a run said of it that could not log that', (t) => {
  const shown = ['gone', 'other'].map((id) => ({
    context: `drover/x/eu/default/${id}`,
    state: 'error',
    description: 'not pruned',
  }));
  const view = { sha: 'a', branch: null, newest: true, partial: false, problem: null, jobs: [] };
  const isPruned = (label: string) => label.endsWith('/gone');
  t.deepEqual(unloggedCorrections({ ...view, isPruned }, 'x', [], shown), [
    { context: shown[0].context, state: 'success', description: 'removed from Git, and stopped', job: null },
  ]);
});
