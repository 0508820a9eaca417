import test from 'ava';
import type { LoggedStatus } from '../../src/model/status-log.ts';
import { ReadSchedule, recentCommits } from '../../src/report/statuses/read-schedule.ts';
import { status, times } from './helpers.ts';

const HOUR = 3_600_000;
const logged = (sha: string, at: number): LoggedStatus => ({ ...status(sha), at, delivered: true });
const TEN_COMMITS = times(10, (sha) => logged(sha, Number(sha)));

/** The reads of the hour that begins at `from`, with a look every second. */
function readsOf(schedule: ReadSchedule, from: number, logAt: (now: number) => LoggedStatus[]): string[] {
  return Array.from({ length: HOUR / 1000 }, (_, second) => from + second * 1000).flatMap((now) =>
    schedule.take(recentCommits(logAt(now), undefined), now).map(({ sha }) => sha),
  );
}

test('at rest, the newest commit is read every minute, and the four before it every ten', (t) => {
  const schedule = new ReadSchedule();
  readsOf(schedule, 0, () => TEN_COMMITS);
  const reads = readsOf(schedule, HOUR, () => TEN_COMMITS);
  t.deepEqual(
    TEN_COMMITS.map(({ sha }) => reads.filter((read) => read === sha).length),
    [0, 0, 0, 0, 0, 6, 6, 6, 6, 60],
  );
});

test('a change, or a person who asks, brings the next read forward', (t) => {
  const schedule = new ReadSchedule();
  const take = (log: LoggedStatus[], now: number) => schedule.take(recentCommits(log, undefined), now).length;
  readsOf(schedule, 0, () => TEN_COMMITS);
  schedule.hurry();
  t.is(take(TEN_COMMITS, HOUR), 5);
  const changed = [...TEN_COMMITS.slice(0, -1), logged('00009', 99)];
  t.deepEqual([take(changed, HOUR + 1000), take(changed, HOUR + 3000)], [0, 1]);
});

test('however often statuses change, an hour has at most 180 reads', (t) => {
  const schedule = new ReadSchedule();
  const restless = (now: number) => TEN_COMMITS.map(({ sha }) => logged(sha, now));
  readsOf(schedule, 0, restless);
  t.is(readsOf(schedule, HOUR, restless).length, 180);
});
