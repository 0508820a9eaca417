import { positionText } from '../model/errors.js';
import { groupsOf, type Job, type Task } from '../model/job.js';
import { type Locate, positionFinder } from './edits.js';

/** What Nomad fills in on the node, and what a task commonly inherits there. */
const AT_RUN_TIME =
  /^(NOMAD_|CONSUL_|VAULT_|(node|attr|meta|device|driver|env|secret|nomad)\.|(HOME|PATH|USER|PWD|HOSTNAME|TMPDIR)$)/;
/** Fields whose text is for some other program, in which `${name}` is at home. */
const SCRIPTS = new Set(['EmbeddedTmpl', 'Query']);
const MOST_SHOWN = 5;

export interface Rendered {
  readonly file: string;
  readonly job: Job;
  /** After templating. */
  readonly source: string;
  readonly locate: Locate;
  /** The variables that the job declares. */
  readonly declared: ReadonlySet<string>;
  readonly ofTemplate: readonly string[];
  readonly unrepeatable: readonly string[];
}

export function warningsFor(rendered: Rendered): string[] {
  const { file, source, locate, ofTemplate, unrepeatable } = rendered;
  const at = (offset: number): string => positionText(positionFinder(source, locate)(offset));
  const warnings = unrepeatable.map(
    (call) => `${file}: ${call} gives another result each time; the job is deployed again only when its inputs change`,
  );
  warnings.push(...ofTemplate);
  for (const { name, offset, hint } of leftovers(rendered).slice(0, MOST_SHOWN)) {
    warnings.push(`${at(offset)}: nothing fills in \${${name}}${hint}`);
  }
  return [...new Set(warnings)];
}

/** Where the source has a `${name}` that Nomad's parser let through, and that no node will know. */
function leftovers({ job, source, declared }: Rendered): { name: string; offset: number; hint: string }[] {
  if (!/\$\{(?!(?:var|local|node|attr|meta)\.|NOMAD_)/.test(source)) return [];
  const groups = groupsOf(job);
  const tasks = groups.flatMap(({ Tasks }) => Tasks ?? []);
  const defined = new Set(tasks.flatMap(({ Env }) => Object.keys(Env ?? {})));
  // Nomad tells a storage plugin where its socket is.
  if (tasks.some((task) => task['CSIPluginConfig'])) defined.add('CSI_ENDPOINT');
  const fromTemplates = tasks.some(hasEnvTemplate);
  const names = new Set<string>();
  const visit = (value: unknown, key: string): void => {
    if (typeof value === 'object') for (const field in value) visit(value[field as keyof object], field);
    if (typeof value !== 'string' || !value.includes('${')) return;
    for (const [, name = ''] of value.matchAll(/\$\{([A-Za-z_][\w.-]{0,200})\}/g)) {
      const known = AT_RUN_TIME.test(name) || (defined.has(name) && key !== name) || SCRIPTS.has(key);
      if ((declared.has(name) && !defined.has(name)) || !(known || (fromTemplates && !/[a-z]/.test(name))))
        names.add(name);
    }
  };
  visit(job, '');
  const found = [];
  for (const { index, 1: name = '' } of source.matchAll(/(?<!\$)\$\{\s*([A-Za-z_][\w.-]{0,200})\s*\}/g)) {
    const hint = declared.has(name) ? `; for the variable, write \${var.${name}}` : '';
    if (names.delete(name)) found.push({ name, offset: index, hint });
  }
  return found;
}

function hasEnvTemplate({ Templates }: Task): boolean {
  return Array.isArray(Templates) && (Templates as ({ Envvars?: boolean } | null)[]).some((one) => one?.Envvars);
}
