/** How an entry changes. `next` gives the new entry, and what the reconciler has to do about it. */
import { backoff } from '../model/backoff.js';
import type { Spec } from '../model/desired.js';
import type { Outcome } from '../model/outcome.js';
import type { JobResult, Progress } from '../model/report.js';
import type { Redacted } from '../model/secrets.js';
import { stableJson } from '../model/stable-json.js';
import { isSameSpec } from './action.js';
import { type Active, activeOf, type Entry, type Finding, isWaiting, resultOf, type Run, type State } from './entry.js';
import type { Block } from './gate.js';
import { plainResult } from './results.js';

/** What a run says while it lasts. */
export type Update =
  | { readonly type: 'progress'; readonly progress: Progress }
  /** `result` is null when a verdict that was not final no longer holds. */
  | { readonly type: 'verdict'; readonly result: JobResult | null; readonly stderrTail: readonly Redacted[] };

/** The jobs of the pass that the work may have restarted, by key as text. It goes on once they have had another look. */
export interface Restarted {
  readonly type: 'restarted';
  readonly jobs: readonly string[];
}

export type Ending =
  /** Its result was reported, and is in the ledger. */
  | { readonly ended: 'recorded' }
  /** Things have moved since the look that it went by. */
  | { readonly ended: 'stale' }
  /** It came to nothing that the ledger holds, and may be tried again later. */
  | { readonly ended: 'setback'; readonly result: JobResult };

/** `tick` is when the event happened or, for a finding, when its look began. */
export type EntryEvent<F extends Finding> = { readonly tick: number } & (
  | { readonly type: 'surveyed' | 'looked'; readonly finding: F }
  | { readonly type: 'gated'; readonly block: Block | null }
  | (Update & { readonly run: number })
  /** `jitter` is a random number from 0 to 1. */
  | { readonly type: 'ended'; readonly run: number; readonly ending: Ending; readonly jitter: number }
);

export type EntryEffect =
  /** Any earlier run of the resource is aborted first. `outdated`: it is for the finding's `unfinished` spec. */
  | { readonly do: 'start'; readonly run: number; readonly outdated: boolean }
  | { readonly do: 'abort' }
  | { readonly do: 'look' }
  /** Ask the gate again by then. */
  | { readonly do: 'wake'; readonly at: number }
  | { readonly do: 'show'; readonly progress: Progress }
  | { readonly do: 'report'; readonly result: JobResult; readonly stderrTail: readonly string[] };

export interface Transition<F extends Finding> {
  readonly entry: Entry<F>;
  readonly effects: readonly EntryEffect[];
}

type EventOf<T> = Extract<EntryEvent<Finding>, { type: T }>;

const MOST_STALE_RUNS = 8;
const LINGERING: readonly Outcome[] = ['timed-out', 'unplaceable', 'awaiting-promotion'];
const SETTLED = { is: 'settled' } as const;
const DUE = { is: 'due' } as const;

/** An entry that has yet to be sent its first finding. */
export function newEntry<F extends Finding>(finding: F, { once }: { once: boolean }): Entry<F> {
  return {
    finding,
    state: DUE,
    outdated: null,
    setback: null,
    reported: null,
    once,
    lookedAt: 0,
    staleUntil: 0,
    followAgainAt: 0,
    staleRuns: 0,
    driftSince: null,
  };
}

/** `now` is by Nomad's clock. */
export function next<F extends Finding>(entry: Entry<F>, event: EntryEvent<F>, now: number): Transition<F> {
  const step = transition(entry, event, now);
  const [result, { reported }] = [resultOf(step.entry), step.entry];
  if (!result || (result.outcome === reported?.outcome && result.summary === reported.summary)) return step;
  const report = { do: 'report', result, stderrTail: event.type === 'verdict' ? event.stderrTail : [] } as const;
  // Its run may go on for hours, and the finding still has the job as it was before.
  const lingers = event.type === 'verdict' && !entry.once && LINGERING.includes(result.outcome);
  return only(
    { ...step.entry, reported: result },
    ...step.effects,
    report,
    ...(lingers ? [{ do: 'look' } as const] : []),
  );
}

function transition<F extends Finding>(entry: Entry<F>, event: EntryEvent<F>, now: number): Transition<F> {
  switch (event.type) {
    case 'surveyed':
      return event.tick > entry.lookedAt ? adopt(entry, event, now) : outrun(entry, event.finding, now);
    case 'looked':
      return event.tick > entry.lookedAt ? adopt(entry, event, now) : only(entry);
    case 'gated':
      return isWaiting(entry) ? gated(entry, event, now) : only(entry);
    default: {
      const active = activeOf(entry) ?? entry.outdated;
      if (active?.is !== 'running' || active.run.id !== event.run) return only(entry);
      return event.type === 'ended' ? ended(entry, active.run, event, now) : updated(entry, active.run, event);
    }
  }
}

function only<F extends Finding>(entry: Entry<F>, ...effects: EntryEffect[]): Transition<F> {
  return { entry, effects };
}

function isSame(a: Spec | null, b: Spec | null): boolean {
  return a === null || b === null ? a === b : isSameSpec(a, b);
}

function hasSameSettings(a: Finding | Run, b: Finding): boolean {
  return a.settings === b.settings || stableJson([a.settings]) === stableJson([b.settings]);
}

function adopt<F extends Finding>(entry: Entry<F>, look: { finding: F; tick: number }, now: number): Transition<F> {
  const { finding, tick } = look;
  const same = isSame(entry.finding.spec, finding.spec);
  const isSetbackMoot = entry.setback !== null && !hasSameSettings(entry.finding, finding);
  const before = activeOf(entry) ?? entry.outdated;
  const active = before?.is === 'ended' && (tick > entry.staleUntil || isSetbackMoot) ? null : before;
  // The rollout of a former name has no say under this one, even with the same spec.
  const isAnothers = entry.outdated !== null && finding.result?.outcome === 'conflict';
  const current = active && !isAnothers && isSame(active.run.spec, finding.spec) ? active : null;
  const said = current?.run.said;
  // It was only waiting for a late verdict, and the ledger has moved on: a retry, say.
  const isPast = said?.result != null && said.tick < tick && finding.work !== 'resume';
  const hasNewChecks = current?.run.settings?.checksMark !== finding.settings?.checksMark;
  const obsolete = isPast || (current !== null && finding.work === 'resume' && hasNewChecks);
  const hasOtherChecks = entry.finding.settings?.checksMark !== finding.settings?.checksMark;
  const isJudgedAnew = finding.work !== 'none' && (hasOtherChecks || (finding.isReopened === true && !said?.result));
  const staysBlocked = same && entry.state.is === 'blocked' && finding.work === entry.finding.work;
  const idle: State = finding.work === 'none' ? SETTLED : staysBlocked ? entry.state : DUE;
  const adopted = {
    ...entry,
    finding,
    lookedAt: tick,
    state: current && !obsolete ? current : idle,
    outdated: current ? null : active,
    setback: same && finding.work !== 'none' && !isSetbackMoot ? entry.setback : null,
    reported: same && !isJudgedAnew ? entry.reported : null,
    driftSince: finding.work === 'heal' ? (entry.driftSince ?? now) : null,
  };
  return obsolete && current?.is === 'running' ? only(adopted, { do: 'abort' }) : only(adopted);
}

/** A later look ended while the survey was under way. One has the newer files and one the newer state, so neither will do. */
function outrun<F extends Finding>(entry: Entry<F>, finding: F, now: number): Transition<F> {
  const { lookedAt } = entry;
  const stale = { ...entry, staleUntil: Math.max(entry.staleUntil, lookedAt) };
  if (isSame(entry.finding.spec, finding.spec) && hasSameSettings(entry.finding, finding))
    return only(stale, { do: 'look' });
  return only({ ...adopt(stale, { finding, tick: 0 }, now).entry, lookedAt }, { do: 'look' });
}

function gated<F extends Finding>(entry: Entry<F>, { block, tick }: EventOf<'gated'>, now: number): Transition<F> {
  const { finding, state, setback } = entry;
  const begin = (spec: Spec | null, found: boolean): Active => ({
    is: 'running',
    run: { id: tick, spec, ...(finding.settings && { settings: finding.settings }), found, progress: null, said: null },
  });
  const effects: EntryEffect[] = [];
  let waiting = entry;
  if (state.is !== 'settled') {
    if (!block && (setback?.retryAt ?? now) <= now) {
      const started = { ...entry, state: begin(finding.spec, finding.found), outdated: null };
      return only(started, { do: 'start', run: tick, outdated: false });
    }
    const isAsBefore = block ? state.is === 'blocked' && isSameBlock(state.block, block) : state.is === 'due';
    if (!isAsBefore) waiting = { ...entry, state: block ? { is: 'blocked', block } : DUE };
    const at = block ? block.until : setback?.retryAt;
    if (at != null) effects.push({ do: 'wake', at });
  }
  if (!finding.unfinished || entry.outdated || setback || block?.reason === 'newer-commit')
    return only(waiting, ...effects);
  if (entry.followAgainAt > now) return only(waiting, ...effects, { do: 'wake', at: entry.followAgainAt });
  const following = { ...waiting, outdated: begin(finding.unfinished, false) };
  return only(following, ...effects, { do: 'start', run: tick, outdated: true });
}

function isSameBlock(a: Block, b: Block): boolean {
  return a.reason === b.reason && a.outcome === b.outcome && a.summary === b.summary && a.until === b.until;
}

function withRun<F extends Finding>(entry: Entry<F>, active: Active): Entry<F> {
  return entry.outdated ? { ...entry, outdated: active } : { ...entry, state: active };
}

function updated<F extends Finding>(entry: Entry<F>, run: Run, update: Update & { tick: number }): Transition<F> {
  if (update.type === 'verdict') {
    const judged = withRun(entry, {
      is: 'running',
      run: { ...run, said: { result: update.result, tick: update.tick } },
    });
    return only(entry.outdated ? judged : { ...judged, setback: null });
  }
  const { progress } = update;
  const moved = withRun(entry, { is: 'running', run: { ...run, progress } });
  return entry.outdated || run.said?.result ? only(moved) : only(moved, { do: 'show', progress });
}

function ended<F extends Finding>(entry: Entry<F>, run: Run, event: EventOf<'ended'>, now: number): Transition<F> {
  const { tick, jitter } = event;
  const isMoot = event.ending.ended === 'setback' && !entry.outdated && !hasSameSettings(run, entry.finding);
  const ending: Ending = isMoot ? { ended: 'stale' } : event.ending;
  const staleRuns = ending.ended === 'stale' ? entry.staleRuns + 1 : 0;
  const restless = 'something else keeps changing it or its record; try again';
  const giveUp = staleRuns > MOST_STALE_RUNS ? plainResult(entry.finding, 'unknown', restless) : null;
  const result = ending.ended === 'setback' ? ending.result : giveUp;
  const last = result ? { ...run, progress: null, said: { result, tick } } : run;
  let over = { ...withRun(entry, { is: 'ended', run: last }), staleRuns };
  if (result) {
    const failures = (entry.setback?.failures ?? 0) + 1;
    const retryAt = now + backoff(failures - 1, 1000, 120_000, jitter);
    over = entry.outdated ? { ...over, followAgainAt: retryAt } : { ...over, setback: { result, failures, retryAt } };
  }
  if (entry.once && (result || ending.ended === 'recorded')) return only(over);
  return only({ ...over, staleUntil: tick }, { do: 'look' });
}
