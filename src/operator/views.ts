/** Sources, single jobs and commits for the API, from what is already in memory. */
import { resolve } from 'node:path';
import { uncommittedWarning } from '../decide/drift.js';
import { readable } from '../ledger/ledger.js';
import { isoTime } from '../model/duration.js';
import { type JobKey, keyText, shortSha } from '../model/identity.js';
import { isUnreadable } from '../model/record.js';
import { entryLabel } from '../model/report.js';
import type { Cluster } from '../cluster/cluster.js';
import { loggedStatuses } from '../ledger/heads.js';
import { historyOf } from '../cluster/lookup.js';
import { parseRemote } from '../source/remote.js';
import type { CommitDetail, JobDetail, JobView, SourceView } from './facade.js';
import { ledgersOf, recordsOf } from './job-views.js';
import type { Steward } from './target.js';

export function sourceView({ around, feed, post, trouble, passedAt }: Steward): SourceView {
  const { name, settings } = around.source;
  const { snapshot, owner, at } = feed.latest ?? {};
  const { survey, overtakenBy } = post?.shown.reconciler ?? {};
  const { folder } = feed.source;
  return {
    name,
    owner: owner?.name ?? null,
    location: folder === null ? (parseRemote(settings.options.repo ?? '', process.cwd())?.url ?? '') : resolve(folder),
    remoteUrl: snapshot?.remoteUrl ?? null,
    branch: snapshot?.branch ?? settings.options.ref ?? null,
    path: snapshot?.source.path ?? settings.options.path ?? '',
    commit: snapshot?.commit ?? null,
    appliedCommit: survey?.snapshot.commit?.sha ?? null,
    leader: post?.leading ?? false,
    leaderInstance: post?.lease?.leader?.instance ?? null,
    fetchedAt: isoTime(at),
    fetchError: feed.trouble.text,
    passedAt: isoTime(passedAt),
    passError: trouble.text ?? post?.trouble.text ?? null,
    warnings: [
      ...(survey ? [...survey.warnings, ...uncommittedWarning(survey)] : []),
      ...(overtakenBy ? [`the newer commit ${shortSha(overtakenBy)} has been synced, so nothing is applied`] : []),
    ],
    undeliveredStatuses: post?.term.reporter?.undelivered ?? 0,
  };
}

export function jobDetail(cluster: Cluster, jobs: readonly JobView[], key: JobKey): JobDetail | null {
  if (!jobs.some((job) => job.id === key.id && entryLabel(job) === keyText(key))) return null;
  if (!cluster.knownRegions().includes(key.region)) return { record: null, history: [], nomadAddress: null };
  const ledger = cluster.ledger(key.region);
  const stored = ledger.record(key);
  const address = cluster.nomad.addressOf(key.region);
  return {
    record: readable(stored),
    history: isUnreadable(stored.value) ? [] : historyOf(ledger, key),
    nomadAddress: /^https?:/.test(address) ? address : null,
  };
}

export function commitDetail(cluster: Cluster, stewards: readonly Steward[], sha: string): CommitDetail | null {
  const parts = stewards.flatMap(({ feed, around }) => {
    if (!feed.latest) return [];
    const { owner } = feed.latest;
    const commit = feed.commits.get(sha);
    const statuses = loggedStatuses(ledgersOf(cluster), owner).filter((status) => status.sha === sha);
    const jobs = recordsOf(cluster, owner)
      .map(({ key, file, history }) => ({ key, file, history: history.filter((entry) => entry.commit === sha) }))
      .filter(({ history }) => history.length > 0);
    return commit || statuses.length + jobs.length > 0 ? [{ name: around.source.name, commit, statuses, jobs }] : [];
  });
  if (parts.length === 0) return null;
  return {
    sha,
    sources: parts.map(({ name }) => name),
    commit: parts.find(({ commit }) => commit)?.commit ?? null,
    statuses: parts.flatMap(({ statuses }) => statuses),
    jobs: parts.flatMap(({ jobs }) => jobs),
  };
}
