/** The generic webhook's payload is public: add fields, never change one. See docs/notifications.md. */
import { shortSha } from '../../model/identity.js';
import {
  countEntries,
  entryLabel,
  type DriftEntry,
  type JobEntry,
  type JobResult,
  locate,
} from '../../model/report.js';
import { shortened } from '../../model/secrets.js';
import { compareText, oneLine, truncate } from '../../model/text.js';
import { urgency } from '../statuses/view.js';

/** What a target gets unless it lists its events. */
export const USUAL_EVENTS = ['failure', 'recovery', 'awaiting-promotion', 'drift', 'drift-report'] as const;
export const NOTIFY_EVENTS = [...USUAL_EVENTS, 'deploy', 'prune'] as const;
export type NotifyEvent = (typeof NOTIFY_EVENTS)[number];

const LISTED_JOBS = 10;

export type Subject = JobResult | DriftEntry;

export type ListedJob = JobEntry &
  (Pick<JobResult, 'outcome' | 'version' | 'rolledBackTo' | 'reasons'> | Pick<DriftEntry, 'drift' | 'health'>);

export interface Message {
  readonly schema: 1;
  /** The same on every attempt to deliver it. */
  readonly id: string;
  readonly event: NotifyEvent;
  readonly name: string;
  readonly commit: string | null;
  /** ISO 8601. */
  readonly time: string;
  readonly title: string;
  readonly url: string | null;
  /** How many jobs it is about. `jobs` lists only the first of them. */
  readonly total: number;
  readonly jobs: readonly ListedJob[];
}

export type Envelope = Pick<Message, 'id' | 'event' | 'name' | 'commit' | 'time' | 'url'>;

/** Stands for the commit itself where no job is to blame, as with a broken `drover.toml`. */
export const WHOLE_COMMIT = { region: null, namespace: null, id: null, file: '.' } as const;

export function isWholeCommit({ id, file }: JobEntry): boolean {
  return id === null && file === WHOLE_COMMIT.file;
}

export function composeMessage(envelope: Envelope, subjects: readonly Subject[]): Message {
  const rank = (subject: Subject): number => ('outcome' in subject ? urgency(subject.outcome) : 0);
  const jobs = subjects
    .toSorted((a, b) => rank(a) - rank(b) || compareText(entryLabel(a), entryLabel(b)))
    .slice(0, LISTED_JOBS)
    .map(listed);
  return { schema: 1, ...envelope, title: title(envelope, subjects), total: subjects.length, jobs };
}

/** Field diffs are left out: a chat channel has more readers than the dashboard. */
function listed(subject: Subject): ListedJob {
  const entry = { ...locate(subject), summary: shorten(subject.summary, 300) };
  if ('drift' in subject) return { ...entry, drift: subject.drift, health: subject.health };
  const { outcome, version, rolledBackTo } = subject;
  const reasons = subject.reasons.slice(0, 2).map((reason) => shortened(reason, 200));
  return { ...entry, outcome, version, rolledBackTo, reasons };
}

function shorten(text: string, limit: number): string {
  return truncate(oneLine(text.slice(0, 2 * limit)), limit);
}

/** Holds nobody's text but ours, so it is safe wherever it is shown. */
function title({ event, commit }: Envelope, subjects: readonly Subject[]): string {
  const all = subjects.filter((subject) => !isWholeCommit(subject));
  const jobs = countEntries(all);
  /** "2 jobs failed, 1 job waiting for a person". */
  const split = (isSecond: (subject: Subject) => boolean, ...words: [string, string]): string =>
    [all.filter((one) => !isSecond(one)), all.filter(isSecond)]
      .flatMap((some, index) => (some.length > 0 ? `${countEntries(some)} ${words[index]}` : []))
      .join(', ');
  const at = commit ? ` at ${shortSha(commit)}` : '';
  switch (event) {
    case 'failure':
      return `${split((one) => 'outcome' in one && one.outcome === 'waiting', 'failed', 'waiting for a person') || 'Cannot deploy'}${at}`;
    case 'recovery':
      return all.length === 0 ? `Deploying works again${at}` : `${jobs} recovered${at}`;
    case 'awaiting-promotion':
      return `${jobs} awaiting promotion${at}`;
    case 'deploy':
      return `${jobs} deployed${at}`;
    case 'prune':
      return `${jobs} pruned${at}`;
    case 'drift':
      return `${jobs} changed outside Git`;
    case 'drift-report':
      return `Drift report: ${split((one) => 'drift' in one && one.drift === 'unknown', 'not in sync', 'could not be checked') || 'no drift'}`;
  }
}
