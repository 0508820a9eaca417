/** What happens by the clock: a pass that trusts no cache, and the drift report. Only the leader, or a dry run, does it. */
import { mkdir, rename, rm, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { Cron } from 'croner';
import { describeError } from '../model/errors.js';
import { formatDrift, formatOfFile } from '../report/formats/index.js';
import type { Target } from './target.js';

/** Returns the way to stop. */
export function startSchedules(target: Target): () => void {
  const { log, settings } = target;
  const { timezone, sync, report } = settings.schedules;
  const schedule = (cron: string | null, what: string, work: () => Promise<void>): Cron[] => {
    const run = async (): Promise<void> => {
      if (target.role === 'standby') return;
      log.info(`the scheduled ${what} is due`);
      await work().catch((error: unknown) => log.error(`the scheduled ${what} failed: ${describeError(error)}`));
    };
    return cron === null ? [] : [new Cron(cron, { timezone, protect: true }, run)];
  };
  const crons = [
    ...schedule(sync, 'sync', () => target.request({ fetch: true, fresh: true })),
    ...schedule(report, 'drift report', () => reportDrift(target)),
  ];
  return () => crons.forEach((cron) => cron.stop());
}

async function reportDrift(target: Target): Promise<void> {
  const report = await target.reportDrift();
  const file = target.settings.schedules.reportFile;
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
