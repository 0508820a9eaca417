import test from 'ava';
import { gate } from '../../src/decide/gate.ts';
import { NO_CONTROL } from '../../src/model/control.ts';
import { HOUR, KEY, MINUTE, NOW } from './samples.ts';

const ask = (proposal, conditions = {}) =>
  gate(
    { do: 'apply', key: KEY, file: 'web.nomad', obstacle: null, ...proposal },
    { control: NO_CONTROL, windows: [], now: NOW, ...conditions },
  );
const suspended = (job, until: number | null = null) => ({
  ...NO_CONTROL,
  suspensions: [{ job, until, at: NOW - HOUR, by: 'oncall', reason: null }],
});
const freeze = (cron: string) => [
  { name: 'lunch', kind: 'freeze', cron, duration: HOUR, timezone: 'UTC', appliesTo: () => true },
];

// The list of suspensions, the windows, and what a job that is due is told.
const PEOPLE: Record<string, [object, object[], string | undefined]> = {
  'nothing in the way': [NO_CONTROL, freeze('0 3 * * *'), undefined],
  'its own suspension': [suspended(KEY), [], 'suspended by oncall until "drover resume eu/default/web"'],
  'that of its namesake in another namespace': [suspended({ ...KEY, namespace: 'shop' }), [], undefined],
  "its region's, ahead of a window": [
    suspended(null, NOW + HOUR),
    freeze('0 12 * * *'),
    'suspended by oncall until 2026-03-01 13:00 UTC or "drover resume --region eu"',
  ],
  'a suspension that has just run out': [suspended(KEY, NOW), [], undefined],
  'a list that cannot be read': [{ unreadable: 'it is damaged' }, [], 'it is damaged'],
  'a freeze': [NO_CONTROL, freeze('30 11 * * *'), 'goes at 2026-03-01 12:30 UTC: in freeze window "lunch"'],
  'a freeze that never lifts': [
    NO_CONTROL,
    freeze('0 * * * *'),
    'goes only with --ignore-windows: in freeze window "lunch"',
  ],
};

for (const [name, [control, windows, summary]] of Object.entries(PEOPLE)) {
  test(name, (t) => t.is(ask({}, { control, windows })?.summary, summary));
}

test('a job is skipped behind what failed, and waits behind what may yet succeed', (t) => {
  const behind = (outcome) => ask({ obstacle: { name: 'db', relation: 'dependency', outcome } })?.outcome;
  t.is(behind(null), null);
  for (const outcome of ['waiting', 'awaiting-promotion', 'unknown']) t.is(behind(outcome), 'waiting');
  for (const outcome of ['failed', 'rolled-back', 'timed-out', 'superseded', 'invalid', 'conflict', 'skipped']) {
    t.is(behind(outcome), 'skipped');
  }
});

test('healing waits twice as long each time, and gives way after three in an hour', (t) => {
  const wait = (...history: [string, number][]) => {
    const entries = history.map(([event, minutes]) => ({ event, at: NOW - minutes * MINUTE })) as never;
    return (ask({ healing: { history: entries, since: NOW, healAfter: MINUTE } })!.until! - NOW) / MINUTE;
  };
  t.is(wait(), 1);
  t.is(wait(['heal', 20], ['heal', 10]), 4);
  t.is(wait(['heal', 25], ['heal', 20], ['heal', 10]), 35);
  t.is(wait(['heal', 70], ['heal', 20], ['heal', 10]), 4);
  t.is(wait(['heal', 25], ['heal', 20], ['heal', 10], ['retry', 5]), 1);
  t.is(ask({ healing: { history: [], since: NOW - MINUTE, healAfter: MINUTE } }), null);
});

const DOUBT = {
  do: 'wait',
  summary: 'not pruned: it may have moved',
  confirmable: true,
  needsPerson: true,
  final: true,
};
const UNREADABLE = { control: { unreadable: 'damaged' } };
const REASONS = [
  ['a leader applies', {}, { role: 'leader' }, undefined],
  ['a standby does not', {}, { role: 'standby' }, 'standby'],
  ['nor does it prune', { do: 'remove', doubt: null }, { role: 'standby' }, 'standby'],
  ['nor write a record', { do: 'follow', readOnly: false }, { role: 'standby' }, 'standby'],
  ['but it watches a rollout', { do: 'follow', readOnly: true }, { role: 'standby' }, undefined],
  ['and gives the reason that its leader would', {}, { role: 'standby', ...UNREADABLE }, 'unreadable-suspensions'],
  ['a dry run does not prune', { do: 'remove', doubt: null }, { role: 'dry-run' }, 'dry-run'],
  ['a prune in doubt waits', { do: 'remove', doubt: DOUBT }, {}, 'prune-guard'],
  ['a prune heeds suspensions', { do: 'remove', doubt: null }, UNREADABLE, 'unreadable-suspensions'],
  ['following does not', { do: 'follow', readOnly: false }, UNREADABLE, undefined],
  ['a newer commit stops everything', { do: 'follow', readOnly: true }, { overtaken: 'newer' }, 'newer-commit'],
] as const;
for (const [name, proposal, conditions, reason] of REASONS)
  test(name, (t) => t.is(ask(proposal, conditions)?.reason, reason));
