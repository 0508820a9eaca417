/** The texts of a job that reach its tasks, and that they can therefore print. */
import { groupsOf, type Job, type Task } from '../model/job.js';
import { textsIn } from '../model/public-text.js';
import { holdsSecret } from '../model/secret-shapes.js';
import { looksSecret } from '../model/secrets.js';
import { PLACEHOLDERS } from '../model/verification.js';

type Fields = Readonly<Record<string, unknown>>;

/** What Drover tells a smoke test. */
const DROVERS_META = new Set(PLACEHOLDERS.map((name) => `drover_${name}`));
/** A switch, a small number, or what the node fills in. */
const NO_SECRET = /^(true|false|.{0,3}|\$\{[\w.-]+\})$/i;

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
    fieldsOf(task['VolumeMounts'], 'Destination'),
  ];
}

function settingsOf(job: Job): unknown[] {
  return [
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

/** Whether one of them is a secret by its name or its shape. Someone may have committed it. */
export function givesTasksSecret(job: Job): boolean {
  return isSecret(settingsOf(job), false);
}

function isSecret(value: unknown, isNamedSo: boolean): boolean {
  if (typeof value === 'object' && value !== null)
    return Object.entries(value).some(([key, inner]) => isSecret(inner, isNamedSo || looksSecret(key)));
  return textsIn(value).some((text) => (isNamedSo && !NO_SECRET.test(text)) || holdsSecret(text));
}
