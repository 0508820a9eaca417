import test from 'ava';
import fc from 'fast-check';
import { closedBy } from '../../src/decide/windows.ts';

const MINUTE = 60_000;
const JOB = { region: 'eu', namespace: 'default', id: 'web', file: 'web.nomad' };
const BERLIN = 'Europe/Berlin';

const windowOf =
  (kind) =>
  (cron, minutes, timezone = 'UTC') => ({
    name: cron,
    kind,
    cron,
    duration: minutes * MINUTE,
    timezone,
    appliesTo: () => true,
  });
const [freeze, allow] = [windowOf('freeze'), windowOf('allow')];
const at = (time) => Date.parse(`${time}Z`);

const office = allow('0 9 * * MON-FRI', 8 * 60);
const weekend = freeze('0 18 * * FRI', 62 * 60);

// Windows, now, and when the job may start; all in UTC. In 2026 Berlin changes at 01:00 on 29 March and 25 October.
const CASES = {
  'no windows': [[], '2026-06-05T18:00', 'now'],
  'just before a freeze': [[weekend], '2026-06-05T17:59:59.999', 'now'],
  'the first moment of a freeze': [[weekend], '2026-06-05T18:00', '2026-06-08T08:00'],
  'the last moment of a freeze': [[weekend], '2026-06-08T07:59:59.999', '2026-06-08T08:00'],
  'the end of a freeze': [[weekend], '2026-06-08T08:00', 'now'],
  "another job's windows": [
    [weekend, office].map((each) => ({ ...each, appliesTo: () => false })),
    '2026-06-06T12:00',
    'now',
  ],
  'inside an allow window': [[office], '2026-06-05T16:59', 'now'],
  'outside an allow window': [[office], '2026-06-05T17:00', '2026-06-08T09:00'],
  'the earlier of two allow windows': [[office, allow('0 3 * * SUN', 60)], '2026-06-05T17:00', '2026-06-07T03:00'],
  'a freeze beats an allow window': [[office, freeze('0 8 * * *', 120)], '2026-06-05T09:30', '2026-06-05T10:00'],
  'a freeze that ends outside the allow window': [[office, weekend], '2026-06-06T12:00', '2026-06-08T09:00'],
  'freezes end to end': [[weekend, freeze('0 8 * * MON', 60)], '2026-06-06T12:00', '2026-06-08T09:00'],
  'a freeze that keeps reopening': [[freeze('* * * 12 *', 1440)], '2026-12-02T00:00', '2027-01-01T23:59'],
  'a freeze without end': [[freeze('0 0 * * *', 1440)], '2026-06-05T12:00', 'never'],
  'an allow window that is always frozen': [[allow('0 12 * * SAT', 60), weekend], '2026-06-03T12:00', 'never'],
  'an allow window that is over': [[allow('0 0 0 1 1 * 2020', 60)], '2026-06-03T12:00', 'never'],
  'once a year': [[allow('0 0 1 6 *', 60, BERLIN)], '2026-06-03T12:00', '2027-05-31T22:00'],
  'the day before clocks go forward': [[allow('0 9 * * *', 60, BERLIN)], '2026-03-28T09:00', '2026-03-29T07:00'],
  'the day before clocks go back': [[allow('0 9 * * *', 60, BERLIN)], '2026-10-24T09:00', '2026-10-25T08:00'],
  'before a skipped time': [[allow('30 2 * * *', 10, BERLIN)], '2026-03-29T01:10', '2026-03-29T01:30'],
  'a freeze at a skipped time': [[freeze('30 2 * * *', 10, BERLIN)], '2026-03-29T01:35', '2026-03-29T01:40'],
  'a repeated time, the first time': [[freeze('30 2 * * *', 10, BERLIN)], '2026-10-25T00:35', '2026-10-25T00:40'],
  'a repeated time, in between': [[allow('30 2 * * *', 10, BERLIN)], '2026-10-25T01:10', '2026-10-25T01:30'],
  'no hole in the repeated hour': [[freeze('0 0-5 * * *', 60, BERLIN)], '2026-10-24T23:00', '2026-10-25T05:00'],
  'a duration is elapsed time': [[freeze('0 0 * * SUN', 1440, BERLIN)], '2026-10-25T12:00', '2026-10-25T22:00'],
  'a skipped midnight': [[allow('0 0 * * *', 10, 'America/Santiago')], '2026-09-05T12:00', '2026-09-06T04:00'],
};

for (const [name, [windows, now, expected]] of Object.entries(CASES)) {
  test(name, (t) => {
    const closure = closedBy(windows, JOB, at(now));
    t.is(closure ? (closure.opensAt ?? 'never') : 'now', /^\d/.test(expected) ? at(expected) : expected);
  });
}

test('the window named is the freeze in force, or else the allow window that comes first', (t) => {
  const sunday = allow('0 3 * * SUN', 60);
  t.is(closedBy([office, weekend], JOB, at('2026-06-06T12:00')).window, weekend);
  t.is(closedBy([office, sunday], JOB, at('2026-06-06T12:00')).window, sunday);
});

const STEP = 15 * MINUTE;
const CHANGES = [
  [BERLIN, '2026-03-29T01:00'],
  [BERLIN, '2026-10-25T01:00'],
  ['America/New_York', '2026-03-08T07:00'],
  ['America/New_York', '2026-11-01T06:00'],
  ['Australia/Lord_Howe', '2026-04-04T15:00'],
  ['Australia/Lord_Howe', '2026-10-03T15:30'],
];

/** For each quarter of an hour, the minutes of the day that the clock shows or has just skipped. */
function clockReadings(timeZone, start, steps) {
  const format = new Intl.DateTimeFormat('en-GB', { timeZone, timeStyle: 'short' });
  const shown = Array.from({ length: steps }, (_, step) =>
    format
      .format(start + step * STEP)
      .split(':')
      .reduce((sum, part) => sum * 60 + Number(part), 0),
  );
  const readings = shown.map((minute) => [minute]);
  for (let step = 1; step < steps; step++) {
    const jump = shown[step] - shown[step - 1];
    for (let n = 1; n * 15 < jump; n++) readings[step + n - 1].push(shown[step - 1] + n * 15);
  }
  return readings;
}

for (const [zone, change] of CHANGES) {
  test(`it agrees with watching the clock around ${change} in ${zone}, asked in any order`, (t) => {
    const [start, steps] = [at(change) - 192 * STEP, 480];
    const readings = clockReadings(zone, start, steps);
    const rule = fc.record({
      kind: fc.constantFrom('freeze', 'allow'),
      minute: fc.constantFrom(0, 15, 30, 45),
      hours: fc.uniqueArray(fc.constantFrom(0, 1, 2, 3, 4, 12, 23), { minLength: 1, maxLength: 3 }),
      length: fc.integer({ min: 1, max: 20 }),
    });
    const moment = fc.tuple(fc.integer({ min: 170, max: 215 }), fc.constantFrom(0, 1, STEP - 1));
    const property = fc.property(
      fc.array(rule, { maxLength: 3 }),
      fc.array(moment, { minLength: 5 }),
      (rules, moments) => {
        const windows = rules.map(({ kind, minute, hours, length }) =>
          windowOf(kind)(`${minute} ${hours} * * *`, length * 15, zone),
        );
        const mayStart = (step) => {
          const isOpen = ({ minute, hours, length }) =>
            readings
              .slice(step - length + 1, step + 1)
              .flat()
              .some((shown) => hours.includes((shown - minute) / 60));
          const [freezes, allows] = ['freeze', 'allow'].map((kind) => rules.filter((each) => each.kind === kind));
          return !freezes.some(isOpen) && (allows.length === 0 || allows.some(isOpen));
        };
        return moments.every(([step, extra]) => {
          const closure = closedBy(windows, JOB, start + step * STEP + extra);
          const first = readings.findIndex((_, later) => later >= step && mayStart(later));
          if (first === step || !closure) return first === step && !closure;
          return first < 0
            ? (closure.opensAt ?? Infinity) >= start + steps * STEP
            : closure.opensAt === start + first * STEP;
        });
      },
    );
    t.notThrows(() => fc.assert(property, { seed: 1, numRuns: 60 }));
  });
}
