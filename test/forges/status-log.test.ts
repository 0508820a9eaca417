import test from 'ava';
import fc from 'fast-check';
import { mergeStatusLogs, STATUS_LOG_BYTES, type LoggedStatus } from '../../src/model/status-log.ts';
import { A, B, C, status, times } from './helpers.ts';

const logged = (sha: string, at: number, fields: Partial<LoggedStatus> = {}) => ({
  ...status(sha),
  at,
  delivered: true,
  ...fields,
});

test('the newest status of a context wins, and a delivery is never forgotten', (t) => {
  const [pending, owed, delivered] = [
    logged(A, 1, { state: 'pending' }),
    logged(A, 2, { delivered: false }),
    logged(A, 2),
  ];
  t.deepEqual(mergeStatusLogs([owed], [pending]), [owed]);
  t.deepEqual(mergeStatusLogs([delivered], [owed]), [delivered]);
});

test('merging gives the same log in any order and grouping', (t) => {
  const entry = fc
    .tuple(
      fc.constantFrom(A, B),
      fc.nat(3),
      fc.record({
        context: fc.constantFrom('x', 'y'),
        description: fc.constantFrom('p', 'q'),
        delivered: fc.boolean(),
      }),
    )
    .map((parts) => logged(...parts));
  const property = fc.property(fc.array(entry), fc.array(entry), fc.array(entry), (a, b, c) => {
    t.deepEqual(mergeStatusLogs(mergeStatusLogs(a, b), c), mergeStatusLogs(c, mergeStatusLogs(b, a), a));
  });
  fc.assert(property, { seed: 1 });
});

test('a full log forgets old finished statuses, and keeps what is owed, pending or newest', (t) => {
  const kept = [
    logged(A, 1, { delivered: false }),
    logged(B, 2, { state: 'pending' }),
    ...times(21, (context) => logged(C, 9000, { context })),
  ];
  const history = times(500, (number) =>
    logged(number.padStart(40, '0'), 10 + Number(number), { description: 'é'.repeat(140) }),
  );
  const log = mergeStatusLogs(history, kept);
  const size = Buffer.byteLength(JSON.stringify(log));
  t.true(size <= STATUS_LOG_BYTES && size > STATUS_LOG_BYTES - 1000);
  t.true([...kept, history.at(-1)!].every((status) => log.includes(status)));
  t.false(log.includes(history[0]));
});

test('a damaged entry is left out, and the rest are kept', (t) => {
  const damaged = [null, 'text', {}, { ...logged(B, 1), state: 'green' }, { ...logged(C, 1), at: 'now' }];
  t.deepEqual(mergeStatusLogs(damaged as never, [logged(A, 1)]), [logged(A, 1)]);
});
