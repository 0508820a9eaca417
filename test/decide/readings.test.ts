import test from 'ava';
import { judgeAnswer, pacedChecks, standingOf, withAnswer } from '../../src/decide/readings.ts';
import { fillQuery, newVerification } from '../../src/model/verification.ts';

const CHECK = { name: 'errors', query: 'q', min: 1, max: 5, every: 10 };
const ANSWERS = { g: { values: [3] }, b: { values: [9] }, n: { values: [NaN] }, x: { problem: 'down' } };

/** A letter for each reading, and a dot for each turn in which nobody read. */
function standingAfter(letters: string, length = 20) {
  let verification = { ...newVerification(0, { restores: true }), window: { of: 'job', since: 0 } };
  [...letters].forEach((letter, turn) => {
    if (letter !== '.') verification = withAnswer(verification, CHECK, ANSWERS[letter], turn * CHECK.every);
  });
  return standingOf(verification, CHECK, length);
}

const standing = (letters: string, length?: number) => standingAfter(letters, length).is;

test('an answer is good only if it has series, and each is a number within the bounds', (t) => {
  for (const [values, state, value] of [
    [[1, 5], 'good', 1],
    [[3, 7, 6], 'bad', 7],
    [[0.5], 'bad', 0.5],
    [[Infinity], 'bad', null],
    [[NaN, 9], 'bad', 9],
    [[NaN, 3], 'none', null],
    [[], 'none', null],
  ] as const) {
    t.like(judgeAnswer(CHECK, { values }), { state, value }, String(values));
  }
  t.is(judgeAnswer(CHECK, { values: [5.00001] }).note, 'it read 5.00001, above its max of 5');
});

test('a check passes on good readings over the whole time, and fails on two bad ones', (t) => {
  const expected = {
    gg: 'holding',
    ggg: 'passed',
    gbg: 'stuck',
    gggb: 'holding',
    bb: 'failed',
    bxb: 'failed',
    bgb: 'stuck',
    gxxg: 'holding',
    nnnn: 'stuck',
    gggx: 'stuck',
  };
  for (const [letters, is] of Object.entries(expected)) t.is(standing(letters), is, letters);
  t.is(standing('g.........g', 30), 'holding');
});

test('readings that flap are said to, in the same words after each one', (t) => {
  for (const [pair, words] of [
    ['gb', /in and out/],
    ['gn', /come and go/],
  ] as const) {
    const [first, ...later] = [4, 5, 6, 31].map((count) => standingAfter(pair.repeat(16).slice(0, count)));
    t.regex(`${first.is} ${first.words}`, new RegExp(`^stuck .*${words.source}`));
    for (const one of later) t.deepEqual(one, first);
  }
});

test('a query is asked at least as often as it must hold, and at most once a second', (t) => {
  const every = (verifyFor: number | null) =>
    pacedChecks({ verify: [{ ...CHECK, every: 120_000 }], verifyFor })[0].every;
  t.deepEqual([8000, 0, null, 600_000].map(every), [8000, 1000, 60_000, 120_000]);
});

test('no order of readings passes without a good last one, or fails without two bad ones', (t) => {
  for (let n = 0; n < 4 ** 5; n++) {
    const letters = [...n.toString(4).padStart(5, '0')].map((digit) => 'gbnx'[digit]).join('');
    const is = standing(letters);
    t.true(is !== 'passed' || (letters.endsWith('g') && /gg.*gg|ggg/.test(letters)), letters);
    t.is(is === 'failed', /b[nx]*b$/.test(letters), letters);
  }
});

test('a placeholder stays text in its query', (t) => {
  const candidate = { job: 'a"}or{b', namespace: "n'", region: 'eu', version: '3', allocs: 'ab-1|cd-2' };
  t.is(
    fillQuery('m{job="${job}",ns=\'${namespace}\',alloc=~"${allocs}"} ${1}', candidate),
    'm{job="a\\U00000022\\U0000007dor\\U0000007bb",ns=\'n\\U00000027\',alloc=~"ab-1|cd-2"} ${1}',
  );
});

test('infinity fails a bound that it is past, and passes none', (t) => {
  const stateOf = (bounds) => judgeAnswer({ min: null, max: null, ...bounds }, { values: [Infinity, 3] }).state;
  t.deepEqual([stateOf({ max: 5 }), stateOf({ min: 1 })], ['bad', 'none']);
});
