/** What a report says and in which order, decided once for every format. All text here is on one line. */
import { formatTime } from '../../model/duration.js';
import { keyText } from '../../model/identity.js';
import { isPending } from '../../model/outcome.js';
import {
  countEntries,
  entryLabel,
  type Change,
  type DriftEntry,
  type DriftReport,
  type JobEntry,
  type PlanEntry,
  type PlanReport,
} from '../../model/report.js';
import { compareText, oneLine, plural } from '../../model/text.js';

export type Tone = 'bad' | 'warn' | 'info' | 'good';

export interface Category {
  /** Reads well after a number: "3 restarted". */
  readonly name: string;
  readonly tone: Tone;
}

export interface Item {
  readonly category: Category;
  /** `region/namespace/id`, or the file. */
  readonly label: string;
  readonly region: string | null;
  readonly file: string;
  readonly summary: string;
  readonly facts: readonly string[];
  readonly warnings: readonly string[];
  readonly changes: readonly Change[];
  /** As a test case. `error`: it could not be told. */
  readonly result: 'passed' | 'skipped' | 'failure' | 'error';
}

export interface View {
  readonly kind: 'plan' | 'drift';
  readonly name: string;
  readonly commit: string | null;
  /** ISO 8601. */
  readonly generatedAt: string | null;
  readonly headline: string;
  readonly tone: Tone;
  /** Categories that have jobs, problems first. */
  readonly counts: readonly (Category & { readonly count: number })[];
  readonly warnings: readonly string[];
  /** The jobs that there is something to say about, problems first. */
  readonly items: readonly Item[];
  /** The rest, which formats fold into a count. */
  readonly quiet: readonly Item[];
  /** What the report leaves out of account. */
  readonly aside: { readonly title: string; readonly names: readonly string[] };
}

const PLAN = {
  blocked: { name: 'blocked', tone: 'bad' },
  unplaceable: { name: 'will not fit', tone: 'bad' },
  waiting: { name: 'waiting', tone: 'warn' },
  prune: { name: 'pruned', tone: 'warn' },
  restart: { name: 'restarted', tone: 'warn' },
  inPlace: { name: 'updated in place', tone: 'info' },
  create: { name: 'created', tone: 'info' },
  none: { name: 'unchanged', tone: 'good' },
} as const satisfies Record<string, Category>;

const DRIFT = {
  unknown: { name: 'unknown', tone: 'bad' },
  missing: { name: 'missing', tone: 'bad' },
  stopped: { name: 'stopped', tone: 'bad' },
  modified: { name: 'modified', tone: 'warn' },
  orphaned: { name: 'orphaned', tone: 'warn' },
  unhealthy: { name: 'unhealthy', tone: 'warn' },
  'git-ahead': { name: 'git-ahead', tone: 'info' },
  'in-sync': { name: 'in sync', tone: 'good' },
} as const satisfies Record<string, Category>;

export const MOVED = { git: 'changed in Git', live: 'changed in Nomad', both: 'changed in Git and in Nomad' };

export function planView(report: PlanReport): View {
  const { jobs, passedOver } = report;
  const changing = jobs.filter(({ action }) => action !== 'none' && action !== 'blocked').length;
  const blocked = jobs.filter(({ action }) => action === 'blocked');
  const sentences = [
    changing > 0 ? `${changing} of ${countEntries(jobs)} would change.` : '',
    blocked.length > 0 ? `${countEntries(blocked)} cannot go ahead.` : '',
  ];
  return {
    ...arrange(report, jobs.map(planItem), Object.values(PLAN)),
    kind: 'plan',
    generatedAt: null,
    headline: sentences.join(' ').trim() || 'Nothing would change.',
    aside: { title: `${plural(passedOver.length, 'file')} passed over, with no job`, names: passedOver.map(oneLine) },
  };
}

export function driftView(report: DriftReport): View {
  const { jobs, unmanaged } = report;
  const unknown = jobs.filter(({ drift }) => drift === 'unknown');
  const drifted = jobs.filter(({ drift }) => drift !== 'in-sync').length - unknown.length;
  const unread = jobs.filter(({ drift, health }) => drift === 'in-sync' && health === 'unknown');
  const sentences = [
    drifted > 0 ? `${drifted} of ${countEntries(jobs)} ${drifted === 1 ? 'differs' : 'differ'} from Git.` : '',
    unknown.length > 0 ? `${countEntries(unknown)} could not be checked.` : '',
  ];
  return {
    ...arrange(report, jobs.map(driftItem), Object.values(DRIFT)),
    kind: 'drift',
    generatedAt: report.generatedAt,
    headline: `${sentences.join(' ').trim() || 'No drift: Nomad matches Git.'}${unread.length > 0 ? ` The health of ${countEntries(unread)} could not be read.` : ''}`,
    aside: {
      title: `${plural(unmanaged.length, 'unmanaged job')}, not counted as drift`,
      names: unmanaged.map((key) => oneLine(keyText(key))).sort(compareText),
    },
  };
}

/** "2 restarted, 1 created, 40 unchanged". */
export function countsText({ counts }: View): string {
  return counts.map(({ name, count }) => `${count} ${name}`).join(', ') || 'no jobs';
}

function arrange(
  report: PlanReport | DriftReport,
  all: Item[],
  categories: readonly Category[],
): Pick<View, 'name' | 'commit' | 'tone' | 'counts' | 'warnings' | 'items' | 'quiet'> {
  const rank = (item: Item): number => categories.indexOf(item.category);
  all.sort((a, b) => rank(a) - rank(b) || compareText(a.label, b.label));
  const isQuiet = (item: Item): boolean =>
    item.category.tone === 'good' && item.warnings.length + item.changes.length === 0;
  return {
    name: oneLine(report.name),
    commit: report.commit,
    tone: all[0]?.category.tone ?? 'good',
    counts: categories
      .map((category) => ({ ...category, count: all.filter((item) => item.category === category).length }))
      .filter(({ count }) => count > 0),
    warnings: report.warnings.map(oneLine),
    items: all.filter((item) => !isQuiet(item)),
    quiet: all.filter(isQuiet),
  };
}

function basics(entry: JobEntry): Pick<Item, 'label' | 'region' | 'file' | 'summary'> {
  return {
    label: oneLine(entryLabel(entry)),
    region: entry.region === null ? null : oneLine(entry.region),
    file: oneLine(entry.file),
    summary: oneLine(entry.summary),
  };
}

function planItem(entry: PlanEntry): Item {
  const category = planCategory(entry);
  const blocked = category === PLAN.waiting ? 'skipped' : entry.outcome === 'unknown' ? 'error' : 'failure';
  return {
    ...basics(entry),
    category,
    facts: [],
    warnings: [...new Set([...entry.unplaceable, ...entry.warnings])].map(oneLine),
    changes: shownChanges(entry.changes),
    result: entry.action === 'blocked' ? blocked : 'passed',
  };
}

function planCategory({ action, outcome, effect, unplaceable, readers = [] }: PlanEntry): Category {
  if (action === 'blocked' && outcome !== 'unplaceable') {
    return outcome !== null && isPending(outcome) ? PLAN.waiting : PLAN.blocked;
  }
  if (action === 'blocked' || unplaceable.length > 0) return PLAN.unplaceable;
  if (action !== 'update') return PLAN[action];
  return readers.length > 0 || (effect && effect.restart + effect.canary > 0) ? PLAN.restart : PLAN.inPlace;
}

function driftItem(entry: DriftEntry): Item {
  const { drift, health, moved } = entry;
  const since = Date.parse(entry.since ?? '');
  return {
    ...basics(entry),
    category: drift === 'in-sync' && (health === 'down' || health === 'degraded') ? DRIFT.unhealthy : DRIFT[drift],
    facts: [
      moved === null ? '' : MOVED[moved],
      Number.isNaN(since) ? '' : `since ${formatTime(since)}`,
      health === 'none' ? '' : `health: ${health}`,
    ].filter(Boolean),
    warnings: [],
    changes: shownChanges(entry.changes),
    result: drift === 'in-sync' ? 'passed' : drift === 'unknown' ? 'error' : 'failure',
  };
}

/** That a whole job comes or goes is said by its category already. */
export function shownChanges(changes: readonly Change[]): readonly Change[] {
  return changes.filter(({ path, kind }) => kind === 'edited' || !path.startsWith('job "'));
}
