import type { Cluster } from '../../cluster/cluster.js';
import { jobMatcher } from '../../config/select.js';
import { durationOption, type Settings } from '../../config/settings.js';
import { readTrail } from '../../control/trail.js';
import { storedResult } from '../../decide/commit-results.js';
import { followCommit, type TrailReader, type WaitRequest } from '../../environments/wait.js';
import type { CommitJob } from '../../model/commit-results.js';
import { DroverError } from '../../model/errors.js';
import { shortSha } from '../../model/identity.js';
import { exitCodeOf } from '../../model/outcome.js';
import { entryLabel } from '../../model/report.js';
import type { Snapshot } from '../../model/snapshot.js';
import { oneLine, truncate } from '../../model/text.js';
import { settingsOfFolder } from '../../wiring/folder-settings.js';
import { withBoth, withSnapshot } from '../context.js';
import { print, printJson, stdoutStyle, warn } from '../output.js';
import { resultsTable } from '../terminal/index.js';

const ROLLING = 'rolling out';
const USUAL_TIMEOUT = 60 * 60_000;

export async function wait(given: Settings, dir?: string): Promise<number> {
  const settings = settingsOfFolder(given, dir);
  const work = async (cluster: Cluster | null, snapshot: Snapshot): Promise<number> => {
    const [{ history, remoteUrl }, { commit: named, only = [] }] = [snapshot, settings.options];
    if (!history)
      throw new DroverError('this folder has no commit to wait for', 'Run it in a checkout, or give --repo.');
    if (named === true)
      throw new DroverError('--commit needs a SHA here', 'Leave it out for the commit that is checked out.');
    const sha = named === undefined ? history.sha : await history.resolve(named);
    if (!sha)
      throw new DroverError(
        `this clone has no commit "${truncate(named ?? '', 64)}"`,
        'Fetch it, and give at least 7 characters of its id. "git rev-parse" gives the id for a name.',
      );
    const isLocal =
      remoteUrl !== null && settings.options.repo === undefined && sha === history.sha && !(await history.isPushed());
    if (isLocal) warn(`commit ${shortSha(sha)} may not have been pushed`);
    return awaitVerdict(settings, cluster, { snapshot, history, sha, selects: jobMatcher(only), only });
  };
  return settings.options.operator === undefined
    ? withBoth(settings, dir, work)
    : withSnapshot(settings, dir, (snapshot) => work(null, snapshot));
}

export function timeoutOf({ options }: Settings): number {
  return durationOption('timeout', options.timeout) ?? USUAL_TIMEOUT;
}

/** Shows progress, prints the results, and gives the exit code. `more` goes into the JSON document. */
export async function awaitVerdict(
  settings: Settings,
  cluster: Cluster | null,
  request: Omit<WaitRequest, 'timeout'>,
  more: object = {},
): Promise<number> {
  const read: TrailReader =
    cluster && settings.options.operator === undefined
      ? (owner) => readTrail(cluster, owner)
      : (await import('../remote/look.js')).trailReader(settings);
  const said = new Set<string>();
  let last: readonly CommitJob[] = [];
  for await (const jobs of followCommit(read, { ...request, timeout: timeoutOf(settings) })) {
    const lines = jobs?.map((job) => `${entryLabel(job)}: ${job.outcome ?? ROLLING}`);
    for (const line of lines ?? [`waiting for the operator to come to commit ${shortSha(request.sha)}`]) {
      if (!said.has(line)) process.stderr.write(`${oneLine(line)}\n`);
      said.add(line);
    }
    last = jobs ?? [];
  }
  const results = last.map(storedResult);
  const others = [...said].some((line) => line.endsWith(ROLLING))
    ? ', and the rollouts that it waited for have ended well'
    : '';
  if (settings.options.json) printJson(request.sha, results, more);
  else
    print(
      results.length > 0
        ? resultsTable(results, stdoutStyle(settings))
        : `Commit ${shortSha(request.sha)} changes no ${settings.options.only ? 'selected ' : ''}job${settings.options.operator ? ' that you may see' : ''}${others}.`,
    );
  return exitCodeOf(results.map(({ outcome }) => outcome));
}
