/** promote, abort, retry, suspend, resume, release and prune. */
import { actorOf, durationOption, type Settings } from '../../config/settings.js';
import { readable } from '../../ledger/ledger.js';
import { describeError, DroverError } from '../../model/errors.js';
import { type JobKey, keyText } from '../../model/identity.js';
import type { JobResult } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import type { Cluster } from '../../cluster/cluster.js';
import { type Actor, actorOn, type Seen } from '../../control/actor.js';
import * as deployments from '../../control/deployment.js';
import { prune as confirmPrune } from '../../control/prune.js';
import { release as releaseJob } from '../../control/release.js';
import { retry as retryJob } from '../../control/retry.js';
import * as suspensions from '../../control/suspend.js';
import { findJob, readLedgers } from '../../cluster/lookup.js';
import { withCluster } from '../context.js';
import { print, printJson, warn } from '../output.js';
import { ProgressView } from '../terminal/index.js';

function seenIn({ options }: Settings): Seen {
  const given = options['job-version'];
  if (given === undefined || /^v?\d{1,9}$/.test(given))
    return { version: given ? Number(given.replace('v', '')) : undefined };
  throw new DroverError(`--job-version is "${given}"`, 'Give a version of the job, such as 3.');
}

function actorFor(settings: Settings, cluster: Cluster): Actor {
  return actorOn(cluster, { by: actorOf(settings), reason: settings.options.reason ?? null });
}

/** Does something to the one job that `text` names, and prints what came of it. */
function onJob(
  settings: Settings,
  query: { text: string; orUnmanaged?: boolean },
  act: (actor: Actor, key: JobKey) => Promise<string | JobResult>,
): Promise<number> {
  return withCluster(settings, async (cluster) => {
    const ledgers = await readLedgers(cluster);
    const { region, namespace } = settings.flags;
    const key = findJob(ledgers, { ...query, region, namespace, certain: true }, cluster.settings.namespace);
    ledgers.failures.forEach(warn);
    const record = readable(cluster.ledger(key.region).anyRecord(key));
    const done = await act(actorFor(settings, cluster), key);
    const entry = typeof done === 'string' ? { ...key, file: record?.file ?? null, summary: done } : done;
    if (settings.options.json) printJson(record?.commit ?? null, [entry]);
    else print(oneLine(`${keyText(key)}: ${entry.summary}`));
    return typeof done !== 'string' && done.outcome === 'rollback-failed' ? 3 : 0;
  });
}

/** Does something to the region that --region names, or to every region. One that fails does not stop the others. */
function onRegions(settings: Settings, act: (actor: Actor, region: string) => Promise<string>): Promise<number> {
  return withCluster(settings, async (cluster) => {
    const { region } = settings.flags;
    const { byRegion, failures } = await readLedgers(cluster);
    if (region !== undefined) await cluster.requireRegions([region], '--region');
    const regions = region === undefined ? [...byRegion.keys()] : [region];
    const actor = actorFor(settings, cluster);
    const outcomes = await Promise.allSettled(
      regions.map(async (name) => ({ region: name, summary: await act(actor, name) })),
    );
    const done = outcomes.flatMap((one) => (one.status === 'fulfilled' ? [one.value] : []));
    if (settings.options.json) printJson(null, [], { regions: done });
    else print(done.map(({ summary }) => summary).join('\n'));
    const undone = [
      ...outcomes.flatMap((one, index) =>
        one.status === 'rejected' ? [`region ${regions[index]}: ${describeError(one.reason)}`] : [],
      ),
      ...(region === undefined ? failures.map((failure) => `${failure}; nothing was changed there`) : []),
    ];
    if (undone.length > 0) throw new DroverError(undone.join('\n'));
    return 0;
  });
}

export function promote(settings: Settings, text = ''): Promise<number> {
  return onJob(settings, { text }, (actor, key) => deployments.promote(actor, key, seenIn(settings)));
}

export function abort(settings: Settings, text = ''): Promise<number> {
  return onJob(settings, { text }, async (actor, key) => {
    const { summary, version } = await deployments.abort(actor, key, seenIn(settings));
    const view = new ProgressView(process.stderr, settings.env);
    view.notice(`${keyText(key)}: ${summary}`);
    try {
      const { signal } = new AbortController();
      return (
        (await deployments.followAborted(
          actor.cluster,
          key,
          version,
          (progress) => view.progress(keyText(key), progress),
          signal,
        )) ?? summary
      );
    } finally {
      view.close();
    }
  });
}

export function retry(settings: Settings, text = ''): Promise<number> {
  return onJob(settings, { text }, (actor, key) =>
    retryJob(actor, key, { ...seenIn(settings), restart: settings.options.restart ?? false }),
  );
}

export function release(settings: Settings, text = ''): Promise<number> {
  return onJob(settings, { text }, releaseJob);
}

export function prune(settings: Settings, text = ''): Promise<number> {
  return onJob(settings, { text }, confirmPrune);
}

function checkScope({ flags }: Settings, text: string | undefined): void {
  if (text !== undefined && flags.all) throw new DroverError('both JOB and --all were given', 'Give one.');
  // Someone who means one namespace must not get every job.
  if (text === undefined && flags.namespace !== undefined) {
    throw new DroverError('--namespace needs a JOB', 'Name a job, a --region, or --all: a namespace is no scope.');
  }
}

export function suspend(settings: Settings, text?: string): Promise<number> {
  checkScope(settings, text);
  const duration = durationOption('for', settings.options.for) ?? null;
  if (text === undefined)
    return onRegions(settings, (actor, region) => suspensions.suspend(actor, region, null, duration));
  return onJob(settings, { text, orUnmanaged: true }, (actor, key) =>
    suspensions.suspend(actor, key.region, key, duration),
  );
}

export function resume(settings: Settings, text?: string): Promise<number> {
  checkScope(settings, text);
  const all = settings.options.all ?? false;
  if (text === undefined)
    return onRegions(settings, (actor, region) => suspensions.resume(actor, region, null, { all }));
  return onJob(settings, { text }, (actor, key) => suspensions.resume(actor, key.region, key, { all: false }));
}
