/** status, history, logs and wait, through an operator. */
import { jobMatcher, requireMatches } from '../../config/select.js';
import type { Settings } from '../../config/settings.js';
import type { FailedOutput } from '../../control/logs/failed.js';
import type { StatusEntry } from '../../decide/ledger-status.js';
import type { TrailReader } from '../../environments/wait.js';
import type { Trail } from '../../model/commit-results.js';
import { DroverError, UnavailableError } from '../../model/errors.js';
import { keyPath, keyText, type SourceId } from '../../model/identity.js';
import { exitCodeOf } from '../../model/outcome.js';
import { entryLabel, locate } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import type { SourceStatus } from '../../operator/target-status.js';
import { parseRemote } from '../../source/remote.js';
import type { JobView } from '../../web/job-view.js';
import { printHistory } from '../commands/history.js';
import { printOutput } from '../commands/logs.js';
import { statusTable } from '../commands/status.js';
import { withSnapshot } from '../context.js';
import { print, printJson, warn } from '../output.js';
import { OperatorClient } from './client.js';
import { findRemoteJob, listAll, type Listing, readJobView } from './jobs.js';

export function statusEntryOf(job: JobView): StatusEntry {
  const { summary, outcome, held, version, rolledBackTo, reasons, needsPerson, blockedBy } = job;
  const { owner, commit, updatedAt, suspended } = job;
  const result = { summary, outcome, held, version, rolledBackTo, reasons, needsPerson, blockedBy };
  return { ...locate(job), ...result, owner, commit, updatedAt, suspended };
}

/** Those for that folder. The origin decides among several, though one repository can have several addresses. */
function sourcesAt(
  sources: readonly SourceStatus[],
  { path, origin }: SourceId,
  cluster: string | undefined,
): SourceStatus[] {
  const there = sources.filter((one) => one.path === path && one.cluster === (cluster ?? one.cluster));
  const same = there.filter(({ remoteUrl }) => remoteUrl && parseRemote(remoteUrl, '/')?.origin === origin);
  return same.length > 0 ? same : there;
}

export async function status(settings: Settings, dir?: string): Promise<number> {
  const { options } = settings;
  const listing = await listAll(new OperatorClient(settings));
  const isNamed = !options.all && (dir ?? options.repo ?? settings.source) !== undefined;
  const here = isNamed && (await withSnapshot(settings, dir, ({ source }) => Promise.resolve(source)));
  const sources = here ? sourcesAt(listing.sources, here, options.cluster) : listing.sources;
  if (sources.length === 0) throw new DroverError('the operator shows you no source of this folder', NO_SOURCE);
  const jobs = listing.jobs
    .filter((job) => sources.some(({ name }) => name === job.source))
    .filter(jobMatcher(options.only ?? []));
  const holes = [
    listing.operator.notReady ?? [],
    ...sources.flatMap(({ name, passError, fetchError, passedAt }) => {
      const why = passError ?? fetchError ?? (passedAt === null ? 'it has not been looked at yet' : null);
      return why === null ? [] : `${name}: ${why}`;
    }),
    ...new Set(jobs.flatMap(({ region, lastSeen }) => (lastSeen ? `region ${region} has not been read lately` : []))),
  ].flat();
  holes.forEach(warn);
  if (options['exit-code']) requireMatches(options.only, jobs);
  const entries = jobs.map(statusEntryOf);
  if (options.json) printJson(sources.length === 1 ? (sources[0]?.appliedCommit ?? null) : null, entries);
  else print(entries.length === 0 ? 'No jobs that you may see.' : statusTable(settings, entries, Date.now()));
  if (!options.json)
    print(entries.flatMap((one) => (one.suspended ? oneLine(`${entryLabel(one)}: ${one.suspended}`) : [])).join('\n'));
  const outcomes = options['exit-code'] ? entries.map(({ outcome }) => outcome) : [];
  return exitCodeOf(holes.length > 0 ? [...outcomes, 'unknown'] : outcomes);
}

const NO_SOURCE = 'Check the folder, and that your token has read-job in the namespace of one of its jobs.';

export async function history(settings: Settings, text = ''): Promise<number> {
  const client = new OperatorClient(settings);
  const key = await findRemoteJob(client, settings, text);
  const { job, history: lines } = await readJobView(client, key);
  return printHistory(settings, { ...key, file: job.file, summary: job.summary, commit: job.commit }, lines);
}

export async function logs(settings: Settings, text = ''): Promise<number> {
  const { failed, follow, task, 'show-secrets': showSecrets } = settings.options;
  if (!failed || follow || task !== undefined)
    throw new DroverError(
      'with --operator, logs takes --failed, and neither --follow nor --task',
      '"nomad alloc logs" has the rest.',
    );
  const client = new OperatorClient(settings);
  const key = await findRemoteJob(client, settings, text);
  const output = await client.get<FailedOutput>(
    keyPath(key).replace('/jobs/', '/logs/'),
    showSecrets ? { secrets: 'show' } : {},
  );
  if (output.tasks.length === 0) throw new DroverError(`${keyText(key)}: ${output.summary}`);
  return printOutput(settings, { key, record: null }, output);
}

export function trailReader(settings: Settings): TrailReader {
  const client = new OperatorClient(settings);
  let mark = 0;
  return async (owner) => {
    const { sources, operator } = await client.get<Omit<Listing, 'jobs'>>('/sources');
    if (operator.notReady !== null) throw new UnavailableError(`the operator is not ready: ${operator.notReady}`);
    const named = sources.filter((one) => one.owner === owner.name);
    const [source, another] = sourcesAt(named, owner.source, client.cluster);
    if (!source) throw new DroverError('the operator shows you no source of this folder', NO_SOURCE);
    if (another) throw new DroverError('several sources of the operator have this folder', 'Choose with --cluster.');
    const { trail } = await client.get<{ trail: Trail }>(`/sources/${encodeURIComponent(source.name)}/trail`);
    if (source.leaderInstance !== null && operator.role !== 'no leader') mark++;
    return { trail, mark: String(mark) };
  };
}
