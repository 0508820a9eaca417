import type { Cluster } from '../../cluster/cluster.js';
import { findJob, readLedgers } from '../../cluster/lookup.js';
import { loadProject } from '../../config/project.js';
import { type Settings, urlOption } from '../../config/settings.js';
import { beginRollback, followRollback } from '../../control/rollback.js';
import { recordedResult } from '../../decide/results.js';
import { syncedCommit } from '../../ledger/heads.js';
import { readable } from '../../ledger/ledger.js';
import { storeUndone, undoneIn } from '../../ledger/undone.js';
import { describeError, DroverError } from '../../model/errors.js';
import { type JobKey, keyText, sameRepository } from '../../model/identity.js';
import { DEFAULT_JOB_SETTINGS, type JobSettings } from '../../model/project.js';
import type { JobRecord } from '../../model/record.js';
import { type JobResult, locate } from '../../model/report.js';
import type { Snapshot } from '../../model/snapshot.js';
import { oneLine } from '../../model/text.js';
import { withheldKey, withhold } from '../../model/withheld.js';
import { type Forge, ForgeError } from '../../report/forges/forge.js';
import { locateFolder } from '../../source/locate.js';
import { atMost } from '../../timing/timers.js';
import { forgeFor } from '../../wiring/forge.js';
import { recaller } from '../../wiring/pass.js';
import { openSource, type Source } from '../../wiring/source.js';
import { withCluster } from '../context.js';
import { print, printJson, warn } from '../output.js';
import { ProgressView } from '../terminal/index.js';
import { actorFor, seenIn } from './steer.js';

const FLUSH = 20_000;
/** A rollback does not wait longer for Git to give the job's settings. They apply from when they come. */
const SETTINGS_WAIT = 2000;

export function rollback(settings: Settings, text = '', dir?: string): Promise<number> {
  return withCluster(settings, async (cluster) => {
    const ledgers = await readLedgers(cluster);
    const { region, namespace } = settings.flags;
    const key = findJob(ledgers, { text, region, namespace, certain: true }, cluster.settings.namespace);
    ledgers.failures.forEach(warn);
    const checkout = new Checkout(settings, dir, readable(cluster.ledger(key.region).record(key)));
    const view = new ProgressView(process.stderr, settings.env);
    try {
      const actor = actorFor(settings, cluster);
      const recall = async (commit: string, of: JobKey): ReturnType<ReturnType<typeof recaller>> =>
        recaller(settings, cluster)(await checkout.open(), commit, of);
      const resolve = async (start: string): Promise<string | null> =>
        (await (await checkout.open()).history?.resolve(start)) ?? null;
      await atMost(SETTINGS_WAIT, checkout.readSettings());
      const record = await beginRollback(actor, key, { ...seenIn(settings), to: settings.options.to, recall, resolve });
      for await (const update of followRollback(actor, record, { recall, settings: () => checkout.jobSettings })) {
        if (update.type === 'progress') view.progress(keyText(key), update.progress);
        else if (update.type === 'verdict' && update.result) break;
      }
      view.close();
      const after = readable(cluster.ledger(key.region).record(key));
      const result = after?.rollout.undo && recordedResult(after);
      if (!after || !result)
        throw new DroverError(
          `a new rollout of ${keyText(key)}, or another rollback, has taken the place of the rollback`,
          '"drover status" shows how it stands.',
        );
      if (settings.options.json) printJson(after.commit, [result]);
      else print(oneLine(`${keyText(key)}: ${result.summary}`));
      if (after.rollout.undo?.by === 'revert' && !after.rollout.verdict?.final)
        warn(`this is a revert made in Nomad, whose canaries wait for "drover promote ${keyText(key)}"`);
      await tellCommit(settings, cluster, { record: after, result, checkout }).catch((error: unknown) => {
        warn(`the commit turns red with the next sync, or by a running operator: ${describeError(error)}`);
      });
      return result.outcome === 'rolled-back' ? 0 : 3;
    } finally {
      view.close();
      await checkout.close();
    }
  });
}

/** The job's repository, if it is at hand. A rollback works from any folder unless it has to render. */
class Checkout {
  jobSettings: JobSettings = DEFAULT_JOB_SETTINGS;
  private source: Promise<Source> | undefined;
  private snapshot: Promise<Snapshot | null> | undefined;

  constructor(
    private readonly settings: Settings,
    private readonly dir: string | undefined,
    private readonly record: JobRecord | null,
  ) {}

  async readSettings(): Promise<void> {
    const project = await this.open()
      .then(loadProject)
      .catch(() => null);
    if (project && this.record) this.jobSettings = project.settingsFor(this.record.file);
  }

  async open(): Promise<Snapshot> {
    const snapshot = await (this.snapshot ??= (this.source = openSource(this.settings, this.dir)).then((source) =>
      source.folder === null || locateFolder(source.folder).inGit ? source.snapshot() : null,
    ));
    if (snapshot && this.record && sameRepository(snapshot.source, this.record.source))
      return {
        ...snapshot,
        source: { ...snapshot.source, path: this.record.source.path, preview: this.record.source.preview },
      };
    throw new DroverError(
      "Git is needed for this, and this folder is not in the job's repository",
      'Run it in a checkout of that, or give --repo.',
    );
  }

  async close(): Promise<void> {
    await this.source?.then((source) => source.close()).catch(() => undefined);
  }
}

/** The newest commit turns red too, as it would with the next pass. */
async function tellCommit(
  settings: Settings,
  cluster: Cluster,
  { record, result, checkout }: { record: JobRecord; result: JobResult; checkout: Checkout },
): Promise<void> {
  const { commit, key } = record;
  if (commit === null) return;
  const owner = { name: record.owner, source: record.source };
  const ledgers = cluster.knownLedgers().filter((ledger) => ledger.head(owner).index > 0);
  const home = { owner, ledgers, claimed: ledgers };
  for (const ledger of ledgers) {
    await storeUndone(ledger, home, undoneIn(home));
    // Or the next pass would take the newest commit's stored results to be the ones that it last wrote.
    await ledger.updateHead(owner, (head) =>
      head.results ? { ...head, results: { ...head.results, digest: '' } } : head,
    );
  }
  if (!ledgers.some((ledger) => readable(ledger.head(owner))?.statuses.length)) return;

  const forge = await checkout
    .open()
    .then((snapshot) => forgeFor(settings, snapshot, warn))
    .catch((error: unknown) => absentForge(describeError(error)));
  const { StatusReporter } = await import('../../report/statuses/reporter.js');
  const publicUrl = urlOption('public-url', settings.options['public-url']) ?? null;
  const reporter = new StatusReporter({
    forge: forge ?? absentForge('none is set up here, which takes its token and perhaps --forge'),
    name: owner.name,
    publicUrl,
    cluster: settings.options.cluster,
    runUrl: null,
    branch: null,
    warn,
  });
  const part = { entry: locate(result), result, changed: true, headline: result.summary };
  const newest = syncedCommit(cluster.ledger(key.region), owner)?.sha;
  reporter.turnRed(home, newest);
  if (newest !== undefined) reporter.undo(newest, withhold(part, new Map(withheldKey(record))));
  await reporter.flush(FLUSH).finally(() => reporter.close());
}

/** With this one the statuses are only logged, as owed. They then go out whatever becomes of the job's record. */
function absentForge(why: string): Forge {
  const message = `the commit turns red with the next sync, or by a running operator, since the forge cannot be told: ${why}`;
  const refuse = (): Promise<never> => Promise.reject(new ForgeError(message, 'access'));
  return {
    label: 'the forge',
    commentLimit: 0,
    postStatus: refuse,
    readStatuses: refuse,
    upsertComment: refuse,
    check: refuse,
  };
}
