/** What happens by the clock: a pass that trusts no cache, and the drift report. Only the leader, or a dry run, does it. */
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Cron } from 'croner';
import { DroverError, describeError } from '../model/errors.js';
import { formatDrift, formatOfFile } from '../report/formats/index.js';
import type { Steward } from './target.js';

/** Returns the way to stop. */
export function startSchedules(steward: Steward): () => void {
  const { source, operator, log } = steward.around;
  const { timezone, sync, report } = source.schedules;
  const schedule = (cron: string | null, what: string, work: () => Promise<void>): Cron[] => {
    const run = async (): Promise<void> => {
      if (!steward.post?.leading && !operator.dryRun) return;
      log.info(`the scheduled ${what} is due`);
      await work().catch((error: unknown) => log.error(`the scheduled ${what} failed: ${describeError(error)}`));
    };
    return cron === null ? [] : [new Cron(cron, { timezone, protect: true }, run)];
  };
  const crons = [
    ...schedule(sync, 'sync', () => steward.prompt({ fetch: true, fresh: true })),
    ...schedule(report, 'drift report', () => reportDrift(steward)),
  ];
  return () => crons.forEach((cron) => cron.stop());
}

async function reportDrift(steward: Steward): Promise<void> {
  await steward.prompt({ fetch: true });
  const { post, feed, trouble, isCurrent, around } = steward;
  const found = post?.term.drift();
  // An old look must not go out under today's date.
  if (!post || !found || !isCurrent)
    throw new DroverError(trouble.text ?? feed.trouble.text ?? 'there has been no pass yet');
  const caveats = [feed.trouble.text, trouble.text].filter((text) => text !== null);
  const report = { ...found, warnings: [...found.warnings, ...caveats] };
  await post.term.announce(report);
  const file = around.source.schedules.reportFile;
  if (file !== null)
    await replaceFile(file, await formatDrift(report, formatOfFile(file) ?? 'terminal', { color: false }));
}

/** A reader sees the old file or the new one, never a part. */
async function replaceFile(file: string, text: string): Promise<void> {
  const draft = `${file}.${process.pid}.tmp`;
  await mkdir(dirname(file), { recursive: true });
  try {
    await writeFile(draft, text, { flush: true });
    await rename(draft, file);
  } finally {
    await rm(draft, { force: true });
  }
}
