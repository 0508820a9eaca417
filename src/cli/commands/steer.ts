/** promote, abort, retry, release and prune. */
import { actorOf, type Settings } from '../../config/settings.js';
import { readable } from '../../ledger/ledger.js';
import { DroverError } from '../../model/errors.js';
import { type JobKey, keyText } from '../../model/identity.js';
import type { JobResult, Progress } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import type { Cluster } from '../../cluster/cluster.js';
import { type Actor, actorOn, type Seen } from '../../control/actor.js';
import * as deployments from '../../control/deployment.js';
import { prune as confirmPrune } from '../../control/prune.js';
import { recheck } from '../../control/recheck.js';
import { release as releaseJob } from '../../control/release.js';
import { retry as retryJob } from '../../control/retry.js';
import { findJob, readLedgers } from '../../cluster/lookup.js';
import { withCluster } from '../context.js';
import { print, printJson, warn } from '../output.js';
import { ProgressView } from '../terminal/index.js';

export function seenIn({ options }: Settings): Seen {
  const given = options['job-version'];
  if (given === undefined || /^v?\d{1,9}$/.test(given))
    return { version: given ? Number(given.replace('v', '')) : undefined };
  throw new DroverError(`--job-version is "${given}"`, 'Give a version of the job, such as 3.');
}

export function actorFor(settings: Settings, cluster: Cluster): Actor {
  return actorOn(cluster, { by: actorOf(settings), reason: settings.options.reason ?? null });
}

/** Does something to the one job that `text` names, and prints what came of it. */
export function onJob(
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
      const show = (progress: Progress): void => view.progress(keyText(key), progress);
      const result = await deployments.followAborted(actor.cluster, key, version, show, signal);
      if (result?.outcome === 'failed')
        view.notice(
          `Nomad rolls the aborted spec out again if the job is scaled. "drover rollback ${keyText(key)}" prevents that.`,
        );
      return result ?? summary;
    } finally {
      view.close();
    }
  });
}

export function retry(settings: Settings, text = ''): Promise<number> {
  const { recheck: onlyJudge, restart } = settings.options;
  if (onlyJudge && restart) throw new DroverError('both --recheck and --restart were given', 'Give one.');
  if (onlyJudge) return onJob(settings, { text }, (actor, key) => recheck(actor, key, seenIn(settings)));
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
