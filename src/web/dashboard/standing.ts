/** Outcome, drift and health boiled down to one word, by which jobs are sorted, counted and coloured. */
import { isBad, isPending, OUTCOMES, type Outcome, type StatusState } from '../../model/outcome.js';
import type { Drift, Health } from '../../model/report.js';
import type { Tone } from '../../report/formats/view.js';
import type { JobView } from '../job-view.js';

export type Shade = Tone | 'quiet';

/** Worst first. */
export const STANDINGS = {
  failing: { label: 'Failing', tone: 'bad' },
  attention: { label: 'Need attention', tone: 'warn' },
  rolling: { label: 'Rolling out', tone: 'info' },
  ok: { label: 'In order', tone: 'good' },
} as const satisfies Record<string, { label: string; tone: Tone }>;

export type Standing = keyof typeof STANDINGS;

export const STANDING_NAMES = Object.keys(STANDINGS) as Standing[];

export type Tally = Record<Standing, number>;

export const STATE_TONES: Readonly<Record<StatusState, Shade>> = {
  failure: 'bad',
  error: 'bad',
  pending: 'warn',
  cancelled: 'quiet',
  success: 'good',
};

export const DRIFT_TONES: Readonly<Record<Drift, Shade>> = {
  'in-sync': 'good',
  'git-ahead': 'info',
  modified: 'warn',
  stopped: 'bad',
  missing: 'bad',
  orphaned: 'warn',
  unknown: 'quiet',
};

export const HEALTH_TONES: Readonly<Record<Health, Shade>> = {
  healthy: 'good',
  progressing: 'info',
  degraded: 'warn',
  down: 'bad',
  none: 'quiet',
  unknown: 'quiet',
};

export function standingOf({ rolling, outcome, drift, health, suspended, lastSeen }: JobView): Standing {
  if (lastSeen) return isBad(outcome) ? 'failing' : 'attention';
  if (rolling) return 'rolling';
  if (outcome === 'pruned') return drift === 'orphaned' ? 'attention' : 'ok';
  if (isBad(outcome) || health === 'down') return 'failing';
  const unsettled = isPending(outcome) || outcome === 'drifted' || drift !== 'in-sync' || suspended !== null;
  return unsettled || health === 'degraded' || health === 'unknown' ? 'attention' : 'ok';
}

export function emptyTally(): Tally {
  return { failing: 0, attention: 0, rolling: 0, ok: 0 };
}

export function isOutcome(event: string): event is Outcome {
  return Object.hasOwn(OUTCOMES, event);
}

/** For an outcome, or any other event of a history. */
export function toneOfEvent(event: string): Shade {
  if (event === 'drifted') return 'warn';
  return isOutcome(event) ? STATE_TONES[OUTCOMES[event].state] : 'quiet';
}
