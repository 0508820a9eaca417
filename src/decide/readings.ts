/** What a check's readings come to. No data, NaN, warnings and errors neither pass nor fail. */
import { holdTime, type JobSettings } from '../model/project.js';
import { redact } from '../model/secrets.js';
import {
  type Answer,
  type Check,
  isQuery,
  type QueryCheck,
  type QueryState,
  type Reading,
  type Verification,
} from '../model/verification.js';

const KEPT_READINGS = 40;
const BAD_IN_A_ROW = 2;
/** So many changes of state, among so many of the last readings. */
const FLAPPING = { changes: 3, among: 12 };

export function shownValue(value: number): string {
  return String(Number(value.toPrecision(4)));
}

/** What one answer says, and why it is not good. */
export function judgeAnswer(
  { min, max }: QueryCheck,
  answer: Answer,
): { value: number | null; state: Reading[2]; note: string | null } {
  if ('problem' in answer) return { value: null, state: 'none', note: answer.problem };
  const excess = (value: number): number =>
    Math.max(max === null ? -Infinity : value - max, min === null ? -Infinity : min - value);
  const numbers = answer.values.filter((value) => !Number.isNaN(value));
  const worst = numbers.reduce<number | null>((a, b) => (a === null || excess(b) > excess(a) ? b : a), null);
  const value = worst !== null && Number.isFinite(worst) ? worst : null;
  if (worst !== null && excess(worst) > 0) {
    const bound = max !== null && worst > max ? `above its max of ${max}` : `below its min of ${min}`;
    return {
      value,
      state: 'bad',
      note: `it read ${Number(shownValue(worst)) === (max ?? min) ? worst : shownValue(worst)}, ${bound}`,
    };
  }
  if (numbers.length < answer.values.length)
    return { value: null, state: 'none', note: 'it reads NaN, as a ratio does when there is no traffic' };
  if (!numbers.every(Number.isFinite))
    return { value: null, state: 'none', note: 'it reads infinity, as a ratio does when it divides by zero' };
  return worst === null
    ? { value, state: 'none', note: 'the query has no data. Check the names in it' }
    : { value, state: 'good', note: null };
}

export function stateOf({ queries }: Verification, { name }: Check): QueryState | undefined {
  return queries.find((one) => one.name === name);
}

/** It takes two readings to show that a query has held, so none is asked less often than it must hold. */
export function pacedChecks(settings: Pick<JobSettings, 'verify' | 'verifyFor'>): Check[] {
  const most = Math.max(1000, holdTime(settings) ?? Infinity);
  return settings.verify.map((check) => (isQuery(check) && check.every > most ? { ...check, every: most } : check));
}

/** When the query is next to be asked. */
export function dueAt(verification: Verification, check: QueryCheck): number {
  return (stateOf(verification, check)?.readings.at(-1)?.[0] ?? -Infinity) + check.every;
}

/** Time in which nobody was reading, as after a crash, does not count as time in which the check held. */
export function withAnswer(verification: Verification, check: QueryCheck, answer: Answer, now: number): Verification {
  const { value, state, note } = judgeAnswer(check, answer);
  const { readings = [], heldFor = 0, bad = 0 } = stateOf(verification, check) ?? {};
  const [lastAt = 0, , last] = readings.at(-1) ?? [];
  const holds = state === 'good' && last === 'good' && lastAt >= (verification.window?.since ?? 0);
  const next: QueryState = {
    name: check.name,
    min: check.min,
    max: check.max,
    readings: [...readings, [now, value, state] as const].slice(-KEPT_READINGS),
    heldFor: heldFor + (holds ? Math.min(now - lastAt, 2 * check.every) : 0),
    bad: state === 'good' ? 0 : bad + Number(state === 'bad'),
    note: note === null ? null : redact(note, []),
  };
  const others = verification.queries.filter(({ name }) => name !== check.name);
  return { ...verification, queries: [...others, next].sort((a, b) => (a.name < b.name ? -1 : 1)) };
}

export interface CheckStanding {
  readonly is: 'passed' | 'failed' | 'holding' | 'stuck';
  /** Starts with the check's name. Null where there is nothing to say. */
  readonly words: string | null;
}

export function standingOf(verification: Verification, check: Check, length: number): CheckStanding {
  const say = (is: CheckStanding['is'], note: string | null): CheckStanding => ({
    is,
    words: note && `check "${check.name}": ${note}`,
  });
  if (!isQuery(check)) {
    const { result = null, note = null } = verification.smokes.find(({ job }) => job === check.job) ?? {};
    return say(result === 'passed' || result === 'failed' ? result : 'stuck', result === 'passed' ? null : note);
  }
  const { readings = [], heldFor = 0, bad = 0, note = null } = stateOf(verification, check) ?? {};
  const [lastAt = -Infinity, , last] = readings.at(-1) ?? [];
  if (last === 'bad' && bad >= BAD_IN_A_ROW) return say('failed', note);
  const isCurrent = lastAt >= (verification.window?.since ?? Infinity);
  if (last === 'good' && isCurrent && heldFor >= length) return say('passed', null);
  const states = readings.slice(-FLAPPING.among).map(([, , state]) => state);
  // These words stay the same from one reading to the next, and so does the commit's status.
  if (states.slice(1).filter((state, at) => state !== states[at]).length >= FLAPPING.changes)
    return say(
      'stuck',
      `its readings ${states.includes('bad') ? 'go in and out of its bounds' : 'come and go, as with little traffic'}`,
    );
  const isSteady = last !== 'none' && readings.slice(-3, -1).every(([, , state]) => state !== 'bad');
  return say(isSteady ? 'holding' : 'stuck', note);
}

/** False for a verification that failed because a task did. */
export function hasFailedCheck(verification: Verification | undefined): boolean {
  const { queries = [], smokes = [] } = verification ?? {};
  return queries.some(({ bad }) => bad >= BAD_IN_A_ROW) || smokes.some(({ result }) => result === 'failed');
}
