/** A source's jobs for the API: the ledger's word on each, the leader's where that is newer, and its drift. */
import { driftEntries } from '../decide/drift.js';
import { describeSuspension } from '../decide/gate.js';
import { claimOn, type Owner } from '../decide/ownership.js';
import { type StatusEntry, statusEntries } from '../decide/status.js';
import { cleanCommit } from '../decide/survey.js';
import { type Ledger, readable } from '../ledger/ledger.js';
import { type Control, suspensionOf } from '../model/control.js';
import { isoTime } from '../model/duration.js';
import { keyText } from '../model/identity.js';
import { severityRank } from '../model/outcome.js';
import { isPruned, isUnreadable, type JobRecord, type Unreadable } from '../model/record.js';
import { type DriftEntry, entryLabel, type JobEntry, type JobResult } from '../model/report.js';
import { compareText } from '../model/text.js';
import type { Cluster } from '../cluster/cluster.js';
import type { JobState } from '../reconcile/job-state.js';
import type { JobView } from './facade.js';
import type { Steward } from './target.js';

type Located = Omit<JobEntry, 'summary'>;
type Standing = { readonly entry: JobResult } & Pick<
  JobView,
  'owner' | 'commit' | 'updatedAt' | 'rolling' | 'progress'
>;

const NO_RESULT = { outcome: 'waiting', held: false, version: null, rolledBackTo: null, reasons: [] } as const;
const UNSEEN = { drift: 'unknown', moved: null, since: null, health: 'unknown', changes: [] } as const;
/** A job that Git no longer has, and that no longer runs. */
const GONE = { ...UNSEEN, drift: 'in-sync', health: 'none' } as const;

export function ledgersOf(cluster: Cluster): Ledger[] {
  return cluster.knownRegions().map((region) => cluster.ledger(region));
}

/** Those of pruned jobs too. */
export function recordsOf(cluster: Cluster, owner: Owner): JobRecord[] {
  const unjudged = (record: JobRecord): JobRecord =>
    isPruned(record) ? { ...record, rollout: { ...record.rollout, verdict: null } } : record;
  const isOurs = (record: JobRecord): boolean => claimOn(unjudged(record), owner) === 'ours';
  return ledgersOf(cluster).flatMap((ledger) => ledger.records().filter(isOurs));
}

export function jobViews({ post, around, freshness }: Steward): JobView[] {
  if (!post) return [];
  const { cluster, source, operator } = around;
  const { shown } = post;
  const { owner } = shown.options;
  const { survey } = shown.reconciler;
  const speaks = survey !== undefined && shown === post.term && (post.leading || operator.dryRun);
  const records = new Map(recordsOf(cluster, owner).map((record) => [keyText(record.key), record]));
  const about = { owner: owner.name, commit: survey ? cleanCommit(survey) : null };
  const drifts = driftsByLabel(survey ? driftEntries(survey, shown.reconciler.assessments()) : []);
  const controls = new Map(cluster.knownRegions().map((region) => [region, cluster.ledger(region).control()]));

  const listed: { view: JobView; rank: number; label: string }[] = [];
  const covered = new Set<string>();
  const add = (label: string, standing: Standing): void => {
    const namesakes = drifts.get(label);
    const { entry } = standing;
    const lastSeen = isoTime(freshness.lostSince(entry.region));
    const found = namesakes?.find(({ file }) => file === entry.file) ?? namesakes?.[0] ?? noDrift(entry);
    const drift = lastSeen === null ? found : outOfSight(found);
    const view = viewOf(standing, drift, { suspended: suspensionText(controls, entry), source: source.name, lastSeen });
    listed.push({ view, rank: rankOf(view), label });
    covered.add(label);
  };
  for (const job of speaks ? shown.reconciler.jobs() : []) {
    const label = entryLabel(job.entry);
    add(label, ownWord(job, records.get(label), about));
  }
  const rest = [...records].filter(([label]) => !covered.has(label)).map(([, record]) => record);
  const heads = speaks ? [] : ledgersOf(cluster).flatMap((ledger) => readable(ledger.head(owner)) ?? []);
  const recorded = { region: '', records: rest, heads, control: { unreadable: '' } };
  for (const entry of statusEntries([recorded], () => true, Date.now())) {
    const label = entryLabel(entry);
    const rolling = entry.outcome === 'waiting' && records.get(label)?.rollout.verdict === null;
    add(label, {
      entry,
      owner: entry.owner,
      commit: entry.commit,
      updatedAt: entry.updatedAt,
      rolling,
      progress: null,
    });
  }
  for (const [label, namesakes] of drifts) {
    for (const entry of covered.has(label) ? [] : namesakes) {
      add(label, { entry: { ...entry, ...NO_RESULT }, ...about, updatedAt: null, rolling: false, progress: null });
    }
  }
  return listed.sort((a, b) => a.rank - b.rank || compareText(a.label, b.label)).map(({ view }) => view);
}

/** Two files can claim one identity. */
function driftsByLabel(entries: readonly DriftEntry[]): Map<string, DriftEntry[]> {
  const byLabel = new Map<string, DriftEntry[]>();
  for (const entry of entries) {
    const label = entryLabel(entry);
    if (!byLabel.get(label)?.push(entry)) byLabel.set(label, [entry]);
  }
  return byLabel;
}

function ownWord(
  { entry, result, progress, standing }: JobState,
  record: JobRecord | undefined,
  about: Pick<StatusEntry, 'owner' | 'commit'>,
): Standing {
  const at = record?.history.at(-1)?.at;
  const summary = progress?.phase ?? 'queued';
  return {
    entry: result ?? { summary, ...entry, ...NO_RESULT, version: progress?.version ?? null },
    owner: about.owner,
    commit: result && record && !standing ? record.commit : about.commit,
    updatedAt: isoTime(at),
    rolling: result === null,
    progress,
  };
}

/** Field by field: with thousands of jobs, spreads would take most of the time (see docs/performance.md). */
function viewOf(
  standing: Standing,
  found: DriftEntry,
  { suspended, source, lastSeen }: Pick<JobView, 'suspended' | 'source' | 'lastSeen'>,
): JobView {
  const { entry } = standing;
  return {
    region: entry.region,
    namespace: entry.namespace,
    id: entry.id,
    file: entry.file,
    drift: found.drift,
    moved: found.moved,
    summary: entry.summary,
    since: found.since,
    health: found.health,
    changes: found.changes,
    outcome: entry.outcome,
    held: entry.held,
    version: entry.version,
    rolledBackTo: entry.rolledBackTo,
    reasons: entry.reasons,
    owner: standing.owner,
    commit: standing.commit,
    updatedAt: standing.updatedAt,
    rolling: standing.rolling,
    progress: standing.progress,
    driftSummary: found.summary,
    lastSeen,
    suspended,
    source,
  };
}

/** What was last found no longer counts. A finding that is already unknown says why. */
function outOfSight(found: DriftEntry): DriftEntry {
  const summary = found.drift === 'unknown' ? found.summary : `region ${found.region} has not been read lately`;
  return { ...found, ...UNSEEN, summary };
}

function noDrift({ region, namespace, id, file, outcome }: JobResult): DriftEntry {
  const where = { region, namespace, id, file };
  return outcome === 'pruned'
    ? { ...where, ...GONE, summary: 'it was removed from Git, and is stopped' }
    : { ...where, ...UNSEEN, summary: 'it has not been compared with Git' };
}

function suspensionText(
  controls: ReadonlyMap<string, Control | Unreadable>,
  { region, namespace, id }: Located,
): string | null {
  if (region === null || namespace === null || id === null) return null;
  const key = { region, namespace, id };
  const control = controls.get(region);
  const suspension = !control || isUnreadable(control) ? undefined : suspensionOf(control, key, Date.now());
  return suspension ? describeSuspension(suspension, key) : null;
}

function rankOf({ outcome, drift, health }: JobView): number {
  return severityRank(outcome) * 2 + Number(drift === 'in-sync' && health !== 'down' && health !== 'degraded');
}
