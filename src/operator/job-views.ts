/** A source's jobs for the API: the ledger's word on each, the leader's where that is newer, and its drift. */
import { describeSuspension } from '../decide/gate.js';
import { claimOn, type Owner } from '../decide/ownership.js';
import { type StatusEntry, statusEntries } from '../decide/status.js';
import { cleanCommit } from '../decide/survey.js';
import { type Ledger, readable } from '../ledger/ledger.js';
import { suspensionOf } from '../model/control.js';
import { keyText } from '../model/identity.js';
import { severityRank } from '../model/outcome.js';
import { isUnreadable, type JobRecord } from '../model/record.js';
import { type DriftEntry, entryLabel, type JobEntry } from '../model/report.js';
import { compareText } from '../model/text.js';
import type { Cluster } from '../reconcile/cluster.js';
import type { JobState } from '../reconcile/job-state.js';
import type { JobView } from './facade.js';
import type { Steward } from './steward.js';

type Located = Omit<JobEntry, 'summary'>;
type Standing = Omit<StatusEntry, 'suspended'> & Pick<JobView, 'rolling' | 'progress'>;

const NO_RESULT = { outcome: 'waiting', held: false, version: null, rolledBackTo: null, reasons: [] } as const;
const UNSEEN = { drift: 'unknown', moved: null, since: null, health: 'unknown', changes: [] } as const;
/** A job that Git no longer has, and that no longer runs. */
const GONE = { ...UNSEEN, drift: 'in-sync', health: 'none' } as const;

export function ledgersOf(cluster: Cluster): Ledger[] {
  return cluster.knownRegions().map((region) => cluster.ledger(region));
}

/** Those of pruned jobs too. */
export function recordsOf(cluster: Cluster, owner: Owner): JobRecord[] {
  const unjudged = (record: JobRecord): JobRecord => ({ ...record, rollout: { ...record.rollout, verdict: null } });
  const isOurs = (record: JobRecord): boolean => claimOn(unjudged(record), owner) === 'ours';
  return ledgersOf(cluster).flatMap((ledger) => ledger.records().filter(isOurs));
}

/** Two files can claim one identity. */
function nameOf(entry: Located): string {
  return `${entryLabel(entry)}\n${entry.file}`;
}

export function jobViews({ post, around }: Steward): JobView[] {
  if (!post) return [];
  const { cluster, source, operator } = around;
  const { shown } = post;
  const { owner } = shown.options;
  const { survey } = shown.reconciler;
  const speaks = survey !== undefined && shown === post.term && (post.leading || operator.dryRun);
  const records = new Map(recordsOf(cluster, owner).map((record) => [keyText(record.key), record]));
  const about = { owner: owner.name, commit: survey ? cleanCommit(survey) : null };
  const own = speaks
    ? shown.reconciler.jobs().map((job) => ownWord(job, records.get(entryLabel(job.entry)), about))
    : [];
  const covered = new Set(own.map(entryLabel));
  const rest = [...records].flatMap(([label, record]) => (covered.has(label) ? [] : [record]));
  const heads = speaks ? [] : ledgersOf(cluster).flatMap((ledger) => readable(ledger.head(owner)) ?? []);
  const control = { unreadable: '' };
  const recorded = statusEntries([{ region: '', records: rest, heads, control }], () => true, Date.now()).map(
    (entry) => {
      const rolling = entry.outcome === 'waiting' && records.get(entryLabel(entry))?.rollout.verdict === null;
      return { ...entry, rolling, progress: null };
    },
  );

  const drifts = shown.drift()?.jobs ?? [];
  const known = new Set([...own, ...recorded].map(entryLabel));
  const unrecorded = drifts
    .filter((entry) => !known.has(entryLabel(entry)))
    .map((entry) => ({ ...entry, ...NO_RESULT, ...about, updatedAt: null, rolling: false, progress: null }));
  const driftOf = new Map(drifts.flatMap((one) => [[entryLabel(one), one] as const, [nameOf(one), one] as const]));
  const views = [...own, ...recorded, ...unrecorded].map((standing: Standing): JobView => {
    const drift = driftOf.get(nameOf(standing)) ?? driftOf.get(entryLabel(standing)) ?? noDrift(standing);
    const suspended = suspensionText(cluster, standing);
    return { ...drift, ...standing, driftSummary: drift.summary, suspended, source: source.name };
  });
  return views
    .map((view) => ({ view, rank: rankOf(view), label: entryLabel(view) }))
    .sort((a, b) => a.rank - b.rank || compareText(a.label, b.label))
    .map(({ view }) => view);
}

function ownWord(
  { entry, result, progress, standing }: JobState,
  record: JobRecord | undefined,
  about: Pick<StatusEntry, 'owner' | 'commit'>,
): Standing {
  const at = record?.history.at(-1)?.at;
  const summary = progress?.phase ?? 'queued';
  return {
    ...(result ?? { ...entry, ...NO_RESULT, summary, version: progress?.version ?? null }),
    ...about,
    ...(result && record && !standing && { commit: record.commit }),
    updatedAt: at === undefined ? null : new Date(at).toISOString(),
    rolling: result === null,
    progress,
  };
}

function noDrift({ region, namespace, id, file, outcome }: Standing): DriftEntry {
  const where = { region, namespace, id, file };
  return outcome === 'pruned'
    ? { ...where, ...GONE, summary: 'it was removed from Git, and is stopped' }
    : { ...where, ...UNSEEN, summary: 'it has not been compared with Git' };
}

function suspensionText(cluster: Cluster, { region, namespace, id }: Located): string | null {
  if (region === null || namespace === null || id === null || !cluster.knownRegions().includes(region)) return null;
  const key = { region, namespace, id };
  const control = cluster.ledger(region).control();
  const suspension = isUnreadable(control) ? undefined : suspensionOf(control, key, Date.now());
  return suspension ? describeSuspension(suspension, key) : null;
}

function rankOf({ outcome, drift, health }: JobView): number {
  return severityRank(outcome) * 2 + Number(drift === 'in-sync' && health !== 'down' && health !== 'degraded');
}
