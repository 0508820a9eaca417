import { jobMatcher, requireMatches } from '../../config/select.js';
import type { Settings } from '../../config/settings.js';
import { asReverted, findUnseenReverts, HIDDEN } from '../../control/unseen-reverts.js';
import {
  presentHeads,
  type RegionState,
  statusEntries,
  type StatusEntry,
  suspensionLines,
} from '../../decide/ledger-status.js';
import { straysBehind } from '../../decide/strays.js';
import { CommitStore } from '../../ledger/commits.js';
import type { Ledger } from '../../ledger/ledger.js';
import { isFromEarlierTurn } from '../../model/commit-results.js';
import { UNNAMED_OWNER } from '../../model/control.js';
import { formatDuration } from '../../model/duration.js';
import { sameSource, shortSha, type SourceId } from '../../model/identity.js';
import { exitCodeOf, isGood } from '../../model/outcome.js';
import { entryLabel } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import { damageIn, readLedgers } from '../../cluster/lookup.js';
import { withCluster, withSnapshot } from '../context.js';
import { print, printJson, stdoutStyle, warn } from '../output.js';
import { outcomeStyle, table } from '../terminal/index.js';

const NO_JOBS = 'No managed jobs. "drover sync" deploys some.';
const NO_MATCH = '--only matches no managed job.';
const EVERY_SOURCE = (): boolean => true;

export function status(settings: Settings, dir?: string): Promise<number> {
  return withCluster(settings, async (cluster) => {
    const { options } = settings;
    const { byRegion, failures } = await readLedgers(cluster);
    const regions = await Promise.all([...byRegion.values()].map(stateOf));
    const isWanted = await sourceFilter(settings, dir, regions);
    const now = cluster.nomad.now();
    const isChosen = jobMatcher(options.only ?? []);
    const jobs = [...byRegion.values()].flatMap((ledger) => ledger.records().filter(({ source }) => isWanted(source)));
    const unseen = await findUnseenReverts(
      cluster,
      jobs.filter(({ key, file }) => isChosen({ ...key, file })),
    );
    const present = regions.map((one) => ({ ...one, records: asReverted(one.records, unseen) }));
    const entries = statusEntries(present, isWanted, now).filter(isChosen);
    if (options['exit-code']) requireMatches(options.only, entries);
    const holes = [...failures, ...[...byRegion.values()].flatMap(damageIn)];
    const refusals = refusalsIn(regions, isWanted, { isOneSource: isWanted !== EVERY_SOURCE });
    const hidden = entries.map(entryLabel).filter((label) => unseen.hidden.has(label));
    if (hidden.length > 0) warn(`${hidden[0]}${hidden.length > 1 ? ' and others' : ''}: ${HIDDEN}`);
    [...holes, ...refusals, ...unfinishedIn(regions, isWanted), ...orphansIn(regions, entries)].forEach(warn);
    straysBehind(entries, jobs).forEach(warn);
    if (options.json) printJson(newestCommit(regions, isWanted), entries);
    else print(entries.length > 0 ? statusTable(settings, entries, now) : options.only ? NO_MATCH : NO_JOBS);
    if (!options.json) print(suspensionLines(regions, now).map(oneLine).join('\n'));
    const outcomes = options['exit-code']
      ? [...entries.map(({ outcome }) => outcome), ...refusals.map(() => 'invalid' as const)]
      : [];
    // That nothing is known of a source is no sign that it is well.
    const isStranger = options['exit-code'] && !isKnown(regions, isWanted);
    if (isStranger) warn('the ledger has nothing of this source; if it has moved, sync it once with --adopt');
    const isBlind = options['exit-code'] && hidden.length > 0;
    return exitCodeOf(holes.length > 0 || isStranger || isBlind ? [...outcomes, 'unknown'] : outcomes);
  });
}

async function stateOf(ledger: Ledger): Promise<RegionState> {
  const heads = ledger.heads();
  const underWay = heads.map(async (head) => {
    const { owner: name, source, commit } = head;
    const isOpen = commit && head.results?.open.includes(commit.sha);
    const results = isOpen && (await new CommitStore(ledger, { name, source }).read(commit.sha));
    return results && !isFromEarlierTurn(results, commit) ? [{ head, results }] : [];
  });
  const [{ region }, records, control] = [ledger.store, ledger.allRecords(), ledger.control()];
  return { region, records, heads, control, underWay: (await Promise.all(underWay)).flat() };
}

/** The source that was named; else the one that we are standing in, if the ledger knows it; else all. */
async function sourceFilter(
  settings: Settings,
  dir: string | undefined,
  regions: readonly RegionState[],
): Promise<(source: SourceId) => boolean> {
  const named = dir !== undefined || (settings.options.repo ?? settings.source) !== undefined;
  if (settings.options.all) return EVERY_SOURCE;
  const opening = withSnapshot(settings, dir, ({ source }) => Promise.resolve(source));
  const here = await (named ? opening : opening.catch(() => null));
  const isHere = (source: SourceId): boolean => here !== null && sameSource(source, here);
  return named || isKnown(regions, isHere) ? isHere : EVERY_SOURCE;
}

function isKnown(regions: readonly RegionState[], isWanted: (source: SourceId) => boolean): boolean {
  return regions.some(({ records, heads }) => [...heads, ...records].some(({ source }) => isWanted(source)));
}

/** A source that has never deployed anything may be a slip in a `path`, long since corrected, so it has to be asked for. */
function refusalsIn(
  regions: readonly RegionState[],
  isWanted: (source: SourceId) => boolean,
  { isOneSource }: { isOneSource: boolean },
): string[] {
  const refused = presentHeads(regions).flatMap(({ source, refused, commit }) =>
    refused && isWanted(source) && (isOneSource || commit) ? [refused] : [],
  );
  return [...new Set(refused.map(({ sha, problem }) => `commit ${shortSha(sha)} cannot be deployed: ${problem}`))];
}

function unfinishedIn(regions: readonly RegionState[], isWanted: (source: SourceId) => boolean): string[] {
  const present = presentHeads(regions);
  const open = regions
    .flatMap(({ underWay = [] }) => underWay)
    .filter(({ head, results }) => present.includes(head) && isWanted(head.source) && results.omitted > 0);
  return [...new Set(open.map(({ results }) => shortSha(results.commit.sha)))].map(
    (sha) => `commit ${sha} has more queued jobs than the ledger names, and the others show how they stood before`,
  );
}

function orphansIn(regions: readonly RegionState[], entries: readonly StatusEntry[]): string[] {
  const orphaned = new Set(
    presentHeads(regions).flatMap(({ owner, orphaned = [] }) => orphaned.map((label) => `${owner} ${label}`)),
  );
  return entries
    .filter((entry) => entry.outcome !== 'pruned' && orphaned.has(`${entry.owner} ${entryLabel(entry)}`))
    .map((entry) => `${entryLabel(entry)} is orphaned: Git no longer has it, and the last pass left it in Nomad`);
}

function newestCommit(regions: readonly RegionState[], isWanted: (source: SourceId) => boolean): string | null {
  const seen = regions
    .flatMap(({ heads }) => heads)
    .flatMap(({ source, commit }) => (commit && isWanted(source) ? [commit] : []));
  return seen.sort((a, b) => b.seenAt - a.seenAt)[0]?.sha ?? null;
}

export function statusTable(settings: Settings, entries: readonly StatusEntry[], now: number): string {
  const labels = entries.map(entryLabel);
  const isContested = (at: number): boolean => labels[at] === labels[at - 1] || labels[at] === labels[at + 1];
  const rows = entries.map((entry, at) => [
    `${labels[at]}${isContested(at) && entry.id !== null ? ` (${entry.owner ?? UNNAMED_OWNER})` : ''}`,
    { text: `${entry.outcome}${entry.held ? ' (held)' : ''}`, style: outcomeStyle(entry.outcome) },
    entry.commit === null ? '-' : shortSha(entry.commit),
    entry.updatedAt === null ? '-' : `${formatDuration(Math.max(1000, now - Date.parse(entry.updatedAt)))} ago`,
    entry.summary,
  ]);
  const notes = entries.flatMap((entry) =>
    (isGood(entry.outcome) ? [] : entry.reasons)
      .filter((note) => !entry.summary.includes(note))
      .map((note) => oneLine(`${entryLabel(entry)}: ${note}`)),
  );
  return [table(['JOB', 'OUTCOME', 'COMMIT', 'WHEN', 'SUMMARY'], rows, stdoutStyle(settings)), ...notes].join('\n');
}
