/** The incident commands, through an operator. */
import { setTimeout as sleep } from 'node:timers/promises';
import { actorOf, durationOption, type Settings } from '../../config/settings.js';
import { isGlob } from '../../glob/syntax.js';
import { DroverError, UnavailableError } from '../../model/errors.js';
import { type JobKey, keyPath, keyText } from '../../model/identity.js';
import { OUTCOMES } from '../../model/outcome.js';
import { oneLine } from '../../model/text.js';
import type { JobView } from '../../web/job-view.js';
import { seenIn } from '../commands/steer.js';
import { print, printJson } from '../output.js';
import { ProgressView } from '../terminal/index.js';
import { OperatorClient } from './client.js';
import { findRemoteJob, readJobView } from './jobs.js';
import { statusEntryOf } from './look.js';

const PAUSE = 700;
/** How long the operator may be out of reach, or show no sign of following the job. */
const SILENCE = 60_000;

export async function steer(action: string, settings: Settings, text: string | undefined): Promise<number> {
  const { options } = settings;
  if (text === undefined || options.owner !== undefined || options.all)
    throw new DroverError(
      `with --operator, ${action} takes one JOB`,
      'Name it. A region or an owner needs the ledger itself.',
    );
  durationOption('for', options.for);
  const client = new OperatorClient(settings);
  const key = await findRemoteJob(client, settings, text).catch((error: unknown) => {
    throw isGlob(text) ? new DroverError(`with --operator, ${action} takes no glob`, 'Name each job.') : error;
  });
  const { reason, restart, recheck, to, for: duration } = options;
  const request = {
    ...seenIn(settings),
    reason,
    restart,
    recheck,
    to,
    for: duration,
    by: actorOf(settings).slice(0, 60),
  };
  const { job, history } = await readJobView(client, key);
  const { summary } = await client.post<{ summary: string }>(`${keyPath(key)}/${action}`, request);
  const isFollowed = action === 'abort' || action === 'rollback';
  const ended = isFollowed && (await follow(client, settings, key, { summary, after: history.at(-1)?.at ?? 0 }));
  if (options.json) printJson(job.commit, [ended ? statusEntryOf(ended) : { ...key, file: job.file, summary }]);
  else print(oneLine(`${keyText(key)}: ${ended ? ended.summary : summary}`));
  if (!ended) return 0;
  return (action === 'rollback' ? ended.outcome === 'rolled-back' : ended.outcome !== 'rollback-failed') ? 0 : 3;
}

/** Gives the job once the operator shows a verdict that is newer than `after`. */
async function follow(
  client: OperatorClient,
  { env }: Settings,
  key: JobKey,
  { summary, after }: { summary: string; after: number },
): Promise<JobView> {
  const view = new ProgressView(process.stderr, env);
  view.notice(`${keyText(key)}: ${summary}`);
  try {
    for (let heardAt = performance.now(); performance.now() - heardAt < SILENCE; await sleep(PAUSE)) {
      const { job, history = [] } =
        (await readJobView(client, key).catch((error: unknown) => {
          if (!(error instanceof UnavailableError)) throw error;
        })) ?? {};
      const verdict = history.findLast(({ at, event }) => at > after && event in OUTCOMES);
      // A rollback that is under way is `failed` until it is over.
      const isOver = job?.progress === null || job?.outcome === 'rolled-back' || job?.outcome === 'rollback-failed';
      if (job && isOver && job.outcome === verdict?.event) return job;
      if (!job?.progress || job.lastSeen !== null) continue;
      heardAt = performance.now();
      view.progress(keyText(key), job.progress);
    }
    throw new DroverError(`the operator shows no verdict on ${keyText(key)}`, '"drover status" shows how it stands.');
  } finally {
    view.close();
  }
}
