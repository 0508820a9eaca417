/** The texts of a job that reach its tasks, and that they can therefore print. */
import { groupsOf, type Job, type Task } from '../model/job.js';
import { textsIn } from '../model/public-text.js';
import { isLikelySecret, scrubBy } from '../model/secret-shapes.js';
import { looksSecret, MASK, redact } from '../model/secrets.js';
import { PLACEHOLDERS } from '../model/verification.js';

type Fields = Readonly<Record<string, unknown>>;

/** What Drover tells a smoke test. */
const DROVERS_META = new Set(PLACEHOLDERS.map((name) => `drover_${name}`));
const READS_SERVICES = /\b(?:nomadS|s)ervices?\b/;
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
    task.Env,
    task['Meta'],
    task['User'],
    without(task['Config'], (key) => key === 'image'),
    fieldsOf(task['Templates'], 'EmbeddedTmpl', 'DestPath'),
    fieldsOf(task['Artifacts'], 'GetterSource', 'GetterOptions', 'GetterHeaders', 'RelativeDest'),
  ];
}

/** A template can read the tags of the job's own services. */
function discovered(job: Job): unknown[] {
  const owners = groupsOf(job).flatMap((group) => [group, ...(group.Tasks ?? [])]);
  const templates = textsIn(owners.map((one) => fieldsOf(one['Templates'], 'EmbeddedTmpl')));
  if (!templates.some((text) => READS_SERVICES.test(text))) return [];
  return owners.map(({ Services }) => fieldsOf(Services, 'Tags', 'CanaryTags', 'Meta', 'CanaryMeta', 'Address'));
}

function settingsOf(job: Job): unknown[] {
  return [
    discovered(job),
    without(job.Meta, (key) => job['Dispatched'] === true && DROVERS_META.has(key)),
    groupsOf(job).map((group) => [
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
  return secretsIn(settingsOf(job), null)[0];
}

function secretsIn(value: unknown, name: string | null): string[] {
  if (typeof value === 'object' && value !== null)
    return Object.entries(value).flatMap(([key, inner]) => secretsIn(inner, looksSecret(key) ? key : name));
  return textsIn(value).flatMap((text) => {
    if (name !== null && isLikelySecret(name, '=', text)) return `${name}=${MASK}`;
    const masked = redact(scrubBy(text, isLikelySecret), []);
    if (masked === text) return [];
    const before = masked.slice(0, Math.max(0, masked.indexOf(MASK)));
    return `${before
      .slice(before.lastIndexOf('\n') + 1)
      .slice(-40)
      .trimStart()}${MASK}`;
  });
}
