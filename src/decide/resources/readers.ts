/** Which tasks read a Variable, going by their templates. */
import { nanosToMs } from '../../model/duration.js';
import type { JobKey } from '../../model/identity.js';
import { groupsOf, type Job } from '../../model/job.js';

/** A node waits this long for a changed value to settle, unless the template says otherwise. */
const USUAL_WAIT = 5000;
const CALL = /\b(nomadVar(?:Exists|ListSafe|List)?)\b\s*(?:"([^"\\\n]*)"|`([^`]*)`)?/g;
const USES_EVERY_ITEM = /\brange\b|\.(Tuples|Keys|Values)\b|\bto(Unescaped)?(JSON|YAML|TOML)|\bsprig_to/;

export interface WireTemplate {
  readonly EmbeddedTmpl?: string | null;
  readonly LeftDelim?: string | null;
  readonly RightDelim?: string | null;
  readonly SourcePath?: string | null;
  readonly ChangeMode?: string | null;
  readonly Once?: boolean | null;
  readonly Splay?: number | null;
  readonly Wait?: { readonly Min?: number | null } | null;
}

export interface Template {
  readonly group: string;
  readonly task: string;
  readonly text: string;
  /** The paths that it names. One may end in `@namespace` or `@namespace.region`. */
  readonly paths: readonly string[];
  /** The prefixes that it lists. */
  readonly prefixes: readonly string[];
  /** It computes a path, or its text is in a file that only the node has. */
  readonly isOpaque: boolean;
  /** A change makes the node restart or signal the task, which shows in its events. */
  readonly reacts: boolean;
  /** How long after a change the node has acted on it. */
  readonly delay: number;
}

/** Only those that may read a Variable. */
export function templatesOf(job: Job): Template[] {
  const tasks = groupsOf(job).flatMap(({ Name: group, Tasks }) => (Tasks ?? []).map((task) => ({ group, task })));
  return tasks.flatMap(({ group, task }) =>
    ((task['Templates'] ?? []) as WireTemplate[]).flatMap(
      ({ EmbeddedTmpl, SourcePath, ChangeMode, Once, Splay, Wait }) => {
        const text = EmbeddedTmpl ?? '';
        const calls = [...text.matchAll(CALL)].map(([, name = '', one, other]) => ({
          lists: name.includes('List'),
          path: one ?? other,
        }));
        if (calls.length === 0 && !SourcePath) return [];
        const isOnce = Once || (task.Lifecycle && !task.Lifecycle.Sidecar);
        return {
          group,
          task: task.Name,
          text,
          paths: calls.flatMap(({ lists, path }) => (lists ? [] : (path ?? []))),
          prefixes: calls.flatMap(({ lists, path }) => (lists ? (path ?? '') : [])),
          isOpaque: calls.length === 0 || calls.some(({ path }) => path === undefined),
          reacts: !isOnce && ['restart', 'signal'].includes(ChangeMode || 'restart'),
          delay: (nanosToMs(Wait?.Min ?? 0) || USUAL_WAIT) + nanosToMs(Splay ?? USUAL_WAIT * 1e6),
        };
      },
    ),
  );
}

/** The Variable that a path in one of the job's templates stands for. */
export function variableAt(path: string, job: Omit<JobKey, 'id'>): JobKey {
  const [id = '', place = ''] = path.split('@');
  const [namespace, region] = place.split('.');
  return { region: region || job.region, namespace: namespace || job.namespace, id: id.replace(/^\/+/, '') };
}

function isBeside(a: Omit<JobKey, 'id'>, b: JobKey): boolean {
  return a.region === b.region && a.namespace === b.namespace;
}

export function names({ paths }: Template, job: JobKey, variable: JobKey): boolean {
  return paths.some((path) => path.includes(variable.id) && isSame(variableAt(path, job), variable));
}

function isSame(a: JobKey, b: JobKey): boolean {
  return isBeside(a, b) && a.id === b.id;
}

/** Under `nomad/jobs/`, a job with no policy of its own can read only what is named after it. */
export function mayRead(template: Template, job: JobKey, variable: JobKey): boolean {
  if (names(template, job, variable)) return true;
  const listed = template.prefixes.map((prefix) => variableAt(prefix, job));
  if (listed.length > 0) return listed.some((one) => isBeside(one, variable) && variable.id.startsWith(one.id));
  const isAnothers = variable.id.startsWith('nomad/jobs/') && variable.id.split('/')[2] !== job.id.split('/')[0];
  return template.isOpaque && isBeside(job, variable) && !isAnothers;
}

/** Whether a change of these items must change what the template renders, as far as its text shows. */
export function usesAny({ text }: Template, items: readonly string[]): boolean {
  const words = new Set(text.match(/(?<=\.)\w+|(?<=")[^"\s]+(?=")/g));
  return (
    USES_EVERY_ITEM.test(text.replace(/\brange\s+(\$\w+,?\s*)*(:=\s*)?(nomadService|service|ls|tree)/g, '')) ||
    items.some((item) => words.has(item))
  );
}
