import test from 'ava';
import { Figures } from './measure.ts';
import { targetsOf, verdictOn } from './targets.ts';

function verdicts(runs: Record<string, number[]>): Record<string, string> {
  const figures = new Figures();
  for (const [name, values] of Object.entries(runs)) for (const value of values) figures.add(name, 1000, value);
  const all = targetsOf(figures).map((target) => [target.label, verdictOn(target)]);
  return Object.fromEntries(all.filter(([, verdict]) => verdict !== 'not run'));
}

test('a target that was not measured, or only on one side, is never met', (t) => {
  t.deepEqual(verdicts({}), {});
  t.deepEqual(verdicts({ drift: [1], 'memory late': [1] }), {});
});

test('times count by their median, and requests by the worst pass', (t) => {
  const runs = { 'cli plan': [50_000], drift: [900, 9000, 1000], 'no-change sync': [10, 1001, 1002] };
  t.deepEqual(verdicts({ ...runs, 'idle requests': [4, 6, 4] }), {
    'drift against nomad job plan, 1,000 jobs': 'met',
    'no-change sync against nomad job plan, 1,000 jobs': 'MISSED',
    'requests in an idle pass, 1,000 jobs': 'MISSED',
  });
});
