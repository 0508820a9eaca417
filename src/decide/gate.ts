/** Whether a change that is due may start now. */
import { type Control, type Suspension, suspensionOf } from '../model/control.js';
import { formatTime } from '../model/duration.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { Window } from '../model/project.js';
import { type HistoryEntry, isUnreadable, type Unreadable } from '../model/record.js';
import { isFatal, type Obstacle } from './order.js';
import { closedBy } from './windows.js';

/** Something that keeps a change from starting. */
export interface Bar {
  /** Null: it only has to wait its turn, which needs no report. */
  readonly outcome: 'waiting' | 'skipped' | null;
  /** Says what lifts it. */
  readonly summary: string;
  /** When it lifts by itself, if it does. */
  readonly until: number | null;
}

export interface Circumstances {
  readonly control: Control | Unreadable;
  /** Empty with `--ignore-windows`. */
  readonly windows: readonly Window[];
  readonly now: number;
}

const SUSPENDED = 'suspended by ';

export function describeSuspension({ job, by, reason, until }: Suspension, { region }: Pick<JobKey, 'region'>): string {
  const lift = job ? `"drover resume ${keyText({ region, ...job })}"` : `"drover resume --region ${region}"`;
  const end = until === null ? `until ${lift}` : `until ${formatTime(until)} or ${lift}`;
  return `${SUSPENDED}${by}${reason === null ? '' : ` (${reason})`} ${end}`;
}

/** Whether a stored summary is one of `describeSuspension`, which may be out of date by the time that it is read. */
export function describesSuspension(summary: string): boolean {
  return summary.startsWith(SUSPENDED);
}

/** Suspensions and windows, which hold for prunes as well. */
export function barByPeople(key: JobKey, file: string, { control, windows, now }: Circumstances): Bar | null {
  if (isUnreadable(control)) return { outcome: 'waiting', summary: control.unreadable, until: null };
  const suspension = suspensionOf(control, key, now);
  if (suspension) return { outcome: 'waiting', summary: describeSuspension(suspension, key), until: suspension.until };
  const closed = windows.length === 0 ? null : closedBy(windows, { ...key, file }, now);
  if (!closed) return null;
  const { window, opensAt } = closed;
  const where = window.kind === 'freeze' ? `in freeze window "${window.name}"` : `outside window "${window.name}"`;
  const when = opensAt === null ? 'goes only with --ignore-windows' : `goes at ${formatTime(opensAt)}`;
  return { outcome: 'waiting', summary: `${when}: ${where}`, until: opensAt };
}

export function barByOrder(obstacle: Obstacle | null): Bar | null {
  if (!obstacle) return null;
  const { name, relation, outcome } = obstacle;
  if (isFatal(obstacle))
    return { outcome: 'skipped', summary: `skipped: ${relation} ${name} ended ${outcome}`, until: null };
  const summary = `waits for ${relation} ${name}${outcome === null ? '' : `, which is ${outcome}`}`;
  return { outcome: outcome === null ? null : 'waiting', summary, until: null };
}

const FIGHT_WINDOW = 60 * 60_000;
const MOST_HEALS = 3;

export interface Healing {
  readonly key: JobKey;
  readonly history: readonly HistoryEntry[];
  /** When the drift was first seen. */
  readonly since: number;
  readonly healAfter: number;
}

/** The operator lets drift stand for a while, twice as long each time, and gives way to whoever keeps causing it. */
export function barByHealing({ key, history, since, healAfter }: Healing, now: number): Bar | null {
  const fresh = history.findLastIndex(({ event }) => event === 'submit' || event === 'retry');
  const heals = history.slice(fresh + 1).filter(({ event, at }) => event === 'heal' && at > now - FIGHT_WINDOW);
  const oldest = heals.at(-MOST_HEALS);
  if (oldest) {
    const until = oldest.at + FIGHT_WINDOW;
    const lift = `left alone until ${formatTime(until)} or "drover retry ${keyText(key)}"`;
    return {
      outcome: 'waiting',
      summary: `something else keeps changing it (healed ${MOST_HEALS} times); ${lift}`,
      until,
    };
  }
  const until = since + healAfter * 2 ** heals.length;
  if (until <= now) return null;
  return { outcome: 'waiting', summary: `changed by hand; heals at ${formatTime(until)}`, until };
}
