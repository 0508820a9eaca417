/** From how the jobs that read a Variable stand, and for how long they have, to what the change came to. */
import { formatDuration } from '../../model/duration.js';
import { type Verdict, verdictOf } from '../../model/record.js';
import { plural } from '../../model/text.js';
import { explained } from '../evidence.js';
import type { Baseline, Standing } from './restarts.js';

/** How much longer than usual a node may take to act, or to give its checks, before the change counts as unverified. */
const PATIENCE = 45_000;

export interface Watched {
  readonly baseline: Baseline;
  readonly standing: Standing;
  /** How long its signature has been the same. */
  readonly steadyFor: number;
}

export interface Timing {
  /** Since the value was written, or since this process took the rollout up. */
  readonly elapsed: number;
  readonly timeout: number;
}

function listOf(jobs: readonly Watched[]): string {
  const ids = jobs.slice(0, 3).map(({ baseline }) => baseline.key.id);
  return `${ids.join(', ')}${jobs.length > 3 ? ` and ${plural(jobs.length - 3, 'more job')}` : ''}`;
}

function reasonsOf(jobs: readonly Watched[], part: 'failures' | 'ailments' | 'silent'): string[] {
  return jobs.flatMap(({ baseline, standing }) =>
    standing[part].map((reason) => `job "${baseline.key.id}", ${reason}`),
  );
}

function isLate({ baseline }: Watched, { elapsed, timeout }: Timing, allowed = baseline.deadline): boolean {
  return elapsed >= Math.min(timeout, baseline.delay + allowed);
}

function isSettled({ baseline, standing, steadyFor }: Watched, { elapsed }: Timing): boolean {
  const isWell = standing.ailments.length + standing.silent.length === 0;
  return isWell && elapsed >= baseline.delay && (!standing.reacted || steadyFor >= baseline.settle);
}

/** Null while there is no verdict. `failed` asks for the old value. */
export function judgeChange(jobs: readonly Watched[], timing: Timing): Verdict<string> | null {
  const end = (outcome: 'failed' | 'unknown', headline: string, reasons: string[]): Verdict<string> =>
    verdictOf(outcome, explained(headline, reasons), { reasons });
  const crashed = jobs.filter(({ standing }) => standing.failures.length > 0);
  if (crashed.length > 0)
    return end('failed', `${listOf(crashed)} failed on the new value`, reasonsOf(crashed, 'failures'));
  const ailing = jobs.filter(
    (one) => one.standing.ailments.length > 0 && !one.standing.isUnread && isLate(one, timing),
  );
  if (ailing.length > 0)
    return end('failed', `${listOf(ailing)} did not become healthy on the new value`, reasonsOf(ailing, 'ailments'));

  const open = jobs.filter((one) => !isSettled(one, timing));
  if (open.length === 0) return verdictOf('deployed', describeSuccess(jobs));
  const isStuck = (one: Watched): boolean =>
    one.standing.isUnread || (one.standing.ailments.length === 0 && one.standing.silent.length > 0)
      ? isLate(one, timing, PATIENCE)
      : timing.elapsed >= timing.timeout;
  if (!open.every(isStuck)) return null;
  const unmoved = reasonsOf(open, 'silent').map((task) => `${task}: it was not restarted or signalled`);
  const headline = `written, but not verified on ${listOf(open)} within ${formatDuration(timing.elapsed)}`;
  return end('unknown', headline, [...reasonsOf(open, 'ailments'), ...unmoved, '"drover retry" judges it again']);
}

function describeSuccess(jobs: readonly Watched[]): string {
  const reacted = jobs.filter(({ standing }) => standing.reacted);
  const untouched = jobs.filter(({ baseline, standing }) => baseline.certain && !standing.reacted);
  return [
    'written',
    reacted.length > 0 && `${listOf(reacted)} ${reacted.length === 1 ? 'is' : 'are'} healthy on the new value`,
    untouched.length > 0 && `it did not restart ${listOf(untouched)}`,
  ]
    .filter(Boolean)
    .join('; ');
}

/** After the old value is back. Null while there is no verdict. */
export function judgeUndo(jobs: readonly Watched[], timing: Timing, failure: Verdict): Verdict<string> | null {
  const reached = jobs.filter(({ standing }) => standing.reacted);
  const open = jobs.filter((one) =>
    one.standing.reacted ? !isSettled(one, timing) : timing.elapsed < one.baseline.delay,
  );
  if (open.length === 0) {
    return verdictOf('rolled-back', `failed but rolled back: ${failure.summary}`, { reasons: failure.reasons });
  }
  if (!open.every((one) => isLate(one, timing, one.baseline.deadline + one.baseline.settle))) return null;
  const reasons = [...failure.reasons, ...reasonsOf(reached, 'ailments')];
  const summary = `${failure.summary}; the old value is back, but ${listOf(open)} did not recover`;
  return verdictOf('rollback-failed', summary, { reasons });
}
