import test from 'ava';
import { withJobs } from '../../src/decide/commit-results.ts';

const web = (outcome, open) => ({
  ...{ region: 'eu', namespace: 'default', id: 'web', file: 'web.nomad' },
  ...{ outcome, open, summary: '', version: null, reasons: [] },
});

for (const [what, stored, said, expected] of [
  [
    'a rollout stays open for its verdict when another pass finds the job waiting',
    web(null, true),
    web('waiting', false),
    web('waiting', true),
  ],
  [
    'a job that only ever waited is owed no verdict',
    web('waiting', false),
    web('waiting', false),
    web('waiting', false),
  ],
  ['a verdict closes a rollout', web(null, true), web('failed', false), web('failed', false)],
  ['a good verdict stands', web('deployed', false), web('waiting', false), web('deployed', false)],
]) {
  test(what, (t) => t.deepEqual(withJobs({ jobs: [stored] }, [said], { partial: false }).jobs, [expected]));
}
