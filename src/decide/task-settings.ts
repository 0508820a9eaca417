/** The texts of a job that reach its tasks, and that they can therefore print. */
import { groupsOf, type Job, type Task } from '../model/job.js';
import { firstLikelySecret, isLikelySecret } from '../model/likely-secrets.js';
import { textsIn } from '../model/public-text.js';
import { MASK } from '../model/secrets.js';
import { PLACEHOLDERS } from '../model/verification.js';

type Fields = Readonly<Record<string, unknown>>;

/** What Drover tells a smoke test, which it dispatches with an idempotency token. */
const DROVERS_META = new Set(PLACEHOLDERS.map((name) => `drover_${name}`));
/** In a setting, or in a template's `env`. */
const NODE_META = /(?:\$\{|["`])meta\./;

function without(fields: unknown, isLeftOut: (key: string) => boolean): Fields {
  return Object.fromEntries(Object.entries(fields ?? {}).filter(([key]) => !isLeftOut(key)));
}

function fieldsOf(blocks: unknown, ...names: string[]): unknown[] {
  return ((blocks ?? []) as Fields[]).flatMap((block) => names.map((name) => block[name]));
}

/** A task is not told which image it runs from. */
function settingsOfTask(task: Task): unknown[] {
  return [
    task.Name,
    task.Env,
    task['Meta'],
    task['User'],
    without(task['Config'], (key) => key === 'image'),
    fieldsOf(task['Templates'], 'EmbeddedTmpl', 'DestPath'),
    fieldsOf(task['Artifacts'], 'GetterSource', 'GetterOptions', 'GetterHeaders', 'RelativeDest'),
  ];
}

function settingsOf(job: Job): unknown[] {
  return [
    without(job.Meta, (key) => Boolean(job['DispatchIdempotencyToken']) && DROVERS_META.has(key)),
    groupsOf(job).map((group) => [
      group.Name,
      group['Meta'],
      fieldsOf(group['Networks'], 'Hostname'),
      (group.Tasks ?? []).map(settingsOfTask),
    ]),
  ];
}

export function linesGivenToTasks(job: Job): string[] {
  return [...new Set(textsIn(settingsOf(job)).flatMap((text) => text.split('\n')))];
}

export function readsNodeMeta(job: Job): boolean {
  return textsIn(settingsOf(job)).some((text) => NODE_META.test(text));
}

/** What an earlier version was given, and wrote down, may still be there. */
export function keepsFiles(job: Job): boolean {
  return groupsOf(job).some((group) => {
    const { Sticky, Migrate } = (group['EphemeralDisk'] ?? {}) as Fields;
    return Sticky === true || Migrate === true || Object.keys(group.Volumes ?? {}).length > 0;
  });
}

/** A setting that is a secret by its name or its shape, as in `DB_PASSWORD=(masked)`. Someone may have committed it. */
export function secretSetting(job: Job): string | undefined {
  return secretsIn(settingsOf(job), '')[0];
}

function secretsIn(value: unknown, name: string): string[] {
  if (typeof value === 'object' && value !== null)
    return Object.entries(value).flatMap(([key, inner]) => secretsIn(inner, Array.isArray(value) ? name : key));
  return textsIn(value).flatMap((text) =>
    isLikelySecret(name, text) ? `${name}=${MASK}` : text.split('\n').flatMap((line) => firstLikelySecret(line) ?? []),
  );
}
