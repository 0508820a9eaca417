import { Cron } from 'croner';
import { isGlob } from '../glob/syntax.js';
import type { Window } from '../model/project.js';
import { oneLine } from '../model/text.js';
import type { WindowEntry } from './schema.js';
import { jobMatcher } from './select.js';
import { keyError, quote, type TomlSource } from './toml.js';

/** Every job is matched against every window whenever a rollout might start. */
const MOST_GLOB_CHARACTERS = 4000;

/** The `[[windows]]` of a `drover.toml`, checked. */
export function readWindows(entries: readonly WindowEntry[], source: TomlSource): Window[] {
  let globCharacters = 0;
  return entries.map(({ name, kind, cron, duration, timezone, jobs = [], regions }, index) => {
    const refuse = (key: string, problem: string, hint: string): never => {
      throw keyError(source, ['windows', index, key], `of the window ${quote(name)} ${problem}`, hint);
    };
    if (entries.findIndex((other) => other.name === name) < index) {
      refuse('name', 'is used by an earlier one', 'Give each window a name of its own.');
    }
    const problem = cronProblem(cron);
    if (problem) refuse('cron', problem, 'Write minute, hour, day of month, month and day of week: "0 18 * * FRI".');
    if (!isTimeZone(timezone)) {
      refuse(
        'timezone',
        `is not a known time zone: ${quote(timezone)}`,
        'Use a name such as "Europe/Berlin" or "UTC".',
      );
    }
    globCharacters += jobs.filter(isGlob).join('').length;
    if (globCharacters > MOST_GLOB_CHARACTERS) {
      const problem = `brings the globs of all windows past the limit of ${MOST_GLOB_CHARACTERS} characters`;
      refuse('jobs', problem, 'Use fewer and wider globs, or plain names, which do not count.');
    }
    const matches = jobMatcher(jobs);
    return {
      name: oneLine(name),
      kind,
      cron: cron.trim(),
      duration,
      timezone,
      appliesTo: (job) => (!regions || job.region === null || regions.includes(job.region)) && matches(job),
    };
  });
}

export function cronProblem(cron: string): string | undefined {
  // Croner would take text with a colon for a single date.
  if (cron.includes(':')) return 'is not a cron line';
  try {
    return new Cron(cron.trim(), { utcOffset: 0 }).nextRun(new Date('2000-01-01'))
      ? undefined
      : 'names a day that never comes';
  } catch (error) {
    return `is not a cron line (${oneLine((error as Error).message.replace(/^CronPattern: |\.$/g, ''))})`;
  }
}

export function isTimeZone(timeZone: string): boolean {
  try {
    return timeZone === 'UTC' || Boolean(new Intl.DateTimeFormat('en-US', { timeZone }));
  } catch {
    return false;
  }
}
