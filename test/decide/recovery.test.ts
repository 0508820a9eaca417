import test from 'ava';
import { nextRunIn, type Recovering, recoveryAt, type Sighting } from '../../src/decide/resources/recovery.ts';
import { allocation, crashed, evaluation, HOUR, iso, NOW, SECOND, version } from './samples.ts';

type State = Sighting['vitals']['state'];

/** Looks once a second, and gives the first result other than `wait` from the second `from` on. */
function follow(stateAt: (second: number) => State, { delay = 0, runsAt = 0, from = 0 } = {}): string {
  let now: Recovering | undefined;
  for (let second = 0; second < 1000; second++) {
    const vitals = { live: version(1), state: stateAt(second) };
    const sighting = { vitals, delay: delay * SECOND, runsIn: Math.max(0, runsAt - second) * SECOND };
    now = recoveryAt(now, sighting, { waited: second * SECOND, timeout: HOUR });
    if (now.is !== 'wait' && second >= from) return `${now.is} at ${second}`;
  }
  return 'never';
}

const upFrom =
  (start: number, before: State = 'down') =>
  (second: number): State =>
    second >= start ? 'up' : before;

test('a failing reader is cured once it has stayed up on the new value', (t) => {
  t.is(follow(upFrom(5)), 'up at 15');
  t.is(follow(upFrom(0), { delay: 8 }), 'up at 18');
  t.is(follow(upFrom(200), { runsAt: 190 }), 'up at 210');
  t.is(follow(upFrom(200, 'starting')), 'up at 210');
});

test('a failing reader is given up when its time is over, or when Nomad will not run it in time', (t) => {
  t.is(follow(upFrom(Infinity)), 'down at 60');
  t.is(follow(upFrom(Infinity), { runsAt: 1800 }), 'down at 1');
  t.is(follow(upFrom(Infinity), { runsAt: Infinity }), 'down at 1');
  const crashLoop = (second: number): State => (second % 8 === 0 ? 'down' : 'up');
  t.is(follow(crashLoop), 'down at 64');
  t.is(follow(crashLoop, { from: 121 }), 'down at 121');
});

test('a job next runs at its delayed reschedule', (t) => {
  const delayed = { ...evaluation('pending', 300), WaitUntil: iso(-30 * SECOND) };
  t.is(nextRunIn([allocation(1)], [], NOW), 0);
  t.is(nextRunIn([crashed(1)], [delayed], NOW), 30 * SECOND);
  t.is(nextRunIn([crashed(1)], [evaluation('complete', 300)], NOW), Infinity);
});
