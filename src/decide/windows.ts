import type { Selectable, Window } from '../model/project.js';
import { openings } from './openings.js';

const HORIZON = 400 * 86_400_000;

/**
 * How many phases the searches among one list of windows may work out, and how many each may all the same. That is enough for a
 * month of a freeze that opens anew every minute. A longer search ends as "never".
 */
const STEPS = { shared: 50_000, own: 200 };

/** How long a finding of "never" is reused. */
const NEVER_LASTS = 3_600_000;

export interface Closure {
  /** The freeze in force, or else the job's `allow` window that opens first. */
  readonly window: Window;
  /** When the job may next start, all its windows considered; null if not within about a year. */
  readonly opensAt: number | null;
}

/** A finding that holds from `from` until just before `until`. */
interface Span {
  readonly from: number;
  readonly until: number;
}

interface Phase extends Span {
  readonly open: boolean;
}

// Thousands of jobs share a few windows, so findings are remembered for as long as they hold.
const calendars = new WeakMap<Window, (after: number) => number>();
const phases = new WeakMap<Window, Phase>();
const searches = new WeakMap<readonly Window[], Map<string, Span & Pick<Closure, 'opensAt'>>>();
const budgets = new WeakMap<readonly Window[], Span & { steps: number }>();

/** Null when the job may start now: it is in no freeze, and in one of its `allow` windows if it has any. */
export function closedBy(windows: readonly Window[], job: Selectable, now: number): Closure | null {
  const own = windows.filter((window) => window.appliesTo(job));
  const window = obstacle(own, (each) => rememberedPhase(each, now));
  if (!window) return null;

  const known = searches.get(windows) ?? new Map<string, Span & Pick<Closure, 'opensAt'>>();
  const key = own.map((each) => windows.indexOf(each)).join();
  let search = known.get(key);
  if (!holds(search, now)) {
    let budget = budgets.get(windows);
    if (!holds(budget, now))
      budgets.set(windows, (budget = { from: now, until: now + NEVER_LASTS, steps: STEPS.shared }));
    const opensAt = nextChance(own, now, budget);
    search = { from: now, until: opensAt ?? now + NEVER_LASTS, opensAt };
    searches.set(windows, known.set(key, search));
  }
  return { window, opensAt: search.opensAt };
}

/** The window in the way. Nothing can start before its phase is over. */
function obstacle(windows: readonly Window[], phaseOf: (window: Window) => Phase): Window | undefined {
  const freeze = windows.find((window) => window.kind === 'freeze' && phaseOf(window).open);
  if (freeze) return freeze;
  let first: Window | undefined;
  for (const window of windows) {
    if (window.kind !== 'allow') continue;
    if (phaseOf(window).open) return undefined;
    if (!first || phaseOf(window).until < phaseOf(first).until) first = window;
  }
  return first;
}

function nextChance(windows: readonly Window[], now: number, budget: { steps: number }): number | null {
  budget.steps = Math.max(budget.steps, STEPS.own);
  const latest = new Map<Window, Phase>();
  let time = now;
  const phaseOf = (window: Window): Phase => {
    let phase = latest.get(window);
    if (holds(phase, time)) return phase;
    budget.steps--;
    latest.set(window, (phase = phaseAt(window, time)));
    return phase;
  };
  while (budget.steps > 0 && time - now <= HORIZON) {
    const window = obstacle(windows, phaseOf);
    if (!window) return time;
    time = phaseOf(window).until;
  }
  return null;
}

function rememberedPhase(window: Window, now: number): Phase {
  let phase = phases.get(window);
  if (!holds(phase, now)) phases.set(window, (phase = phaseAt(window, now)));
  return phase;
}

/** An open phase may be followed by another, where the window opens again before it has closed. */
function phaseAt(window: Window, time: number): Phase {
  const next = calendars.get(window) ?? openings(window.cron, window.timezone);
  calendars.set(window, next);
  const opening = next(time - window.duration);
  if (opening > time) return { open: false, from: time, until: opening };
  // Stepping from one opening to the next would crawl where they come far more often than the window lasts.
  let latest = opening;
  for (let gap = (time - opening) / 2; gap >= 1000; gap /= 2) {
    const later = next(Math.floor(time - gap));
    if (later > time) break;
    latest = later;
  }
  return { open: true, from: time, until: latest + window.duration };
}

function holds<T extends Span>(span: T | undefined, time: number): span is T {
  return span !== undefined && span.from <= time && time < span.until;
}
