import { FileError } from '../model/errors.js';
import type { Value, Variables } from '../model/project.js';
import { textsIn } from '../model/public-text.js';
import { layersOf } from './git-variables.js';
import type { Given } from './hcl/assign.js';
import type { Trace } from './inputs.js';
import { PACK_PREFIX } from './outside.js';
import { hasIgnoredSettings } from './secrets.js';
import type { Setting, Settings, VarFile } from './setting.js';
import { LIMITS } from './limits.js';
import { settingsOf, weightOf } from './var-files.js';
import { VariableTotal } from './variable-total.js';

/** The position of each of its `vars`, whatever folder it is in. */
export const PROJECT_FILE = 'drover.toml';

/** What it costs to record that a job depends on a variable. */
const WORK_PER_NAME = 150;

/** The `vars` of drover.toml, which many jobs may share. */
const written = new WeakMap<Variables, { readonly settings: Settings; readonly texts: readonly string[] }>();

/** The variables of one job in one region. Asking for one records that the job depends on it. */
export class JobVariables {
  /** Weakest first. Jobs share them, so they are never merged. */
  readonly layers: Settings[] = [];
  /** The layers, less the files that Git ignores. */
  readonly tracked: Settings[] = [];

  private constructor(
    private readonly trace: Trace,
    private readonly total: VariableTotal,
  ) {}

  /** `findDefaultFile` is asked for a variable file if drover.toml names none. */
  static async gather(
    trace: Trace,
    region: string,
    findDefaultFile?: () => Promise<string | undefined>,
  ): Promise<JobVariables> {
    const layers = layersOf(trace.unit.settings, region);
    const found = layers.every(({ varFiles }) => varFiles.length === 0) && (await findDefaultFile?.());
    if (found) layers.unshift({ varFiles: [found], vars: {} });
    const variables = new JobVariables(trace, new VariableTotal(trace.unit.file, layers));
    for (const { varFiles, vars } of layers) {
      for (const path of varFiles) await variables.addFile(path);
      variables.addWritten(vars);
    }
    if (variables.weight > LIMITS.largeRender) trace.share.beforeRisk();
    variables.checkRequired();
    return variables;
  }

  /** Of its variable files. */
  get weight(): number {
    return weightOf(this.total);
  }

  use(name: string): Given | undefined {
    const inGit = this.inGit(name);
    this.trace.noteNow(inGit ? `override:${name}` : `var:${name}`);
    const { strong, weak } = this.trace.world.outside;
    return strong.get(name) ?? inGit ?? weak.get(name);
  }

  isOutside(name: string): boolean {
    const { strong, weak } = this.trace.world.outside;
    return strong.has(name) || (weak.has(name) && !this.inGit(name));
  }

  /** Records nothing. */
  all(): Settings {
    const { strong, weak } = this.trace.world.outside;
    const own = [...weak].filter(([name]) => !name.startsWith(PACK_PREFIX));
    return new Map<string, Setting>([own, ...this.layers, strong].flatMap((layer) => [...layer]));
  }

  private inGit(name: string): Setting | undefined {
    return this.layers.findLast((layer) => layer.has(name))?.get(name);
  }

  private async addFile(path: string): Promise<void> {
    const { trace } = this;
    const { settings, size } = await loadVarFile(trace, path);
    this.total.add(size);
    this.layers.push(settings);
    if (!trace.readIgnored || !trace.world.isIgnored(path)) this.tracked.push(settings);
  }

  private addWritten(vars: Variables): void {
    const { trace } = this;
    const { settings, texts } = written.get(vars) ?? {
      settings: settingsOf(PROJECT_FILE, vars),
      texts: textsIn(vars),
    };
    written.set(vars, { settings, texts });
    this.layers.push(settings);
    if (!trace.readIgnored || !trace.world.isIgnored(PROJECT_FILE)) this.tracked.push(settings);
    if (!hasIgnoredSettings(trace.world)) trace.texts.push(texts);
  }

  private checkRequired(): void {
    const { file, settings } = this.trace.unit;
    this.trace.share.charge(settings.requiredVars.length * WORK_PER_NAME);
    const missing = settings.requiredVars.filter((name) => {
      const given = this.use(name);
      return !given || isEmpty(given.value);
    });
    if (missing.length === 0) return;
    const problem = `required_vars: no value, or an empty one, for ${missing.map((name) => `"${name}"`).join(', ')}`;
    throw new FileError({ file }, problem, `Give one, for example with --var ${missing[0]}=VALUE.`);
  }
}

function isEmpty(value: Value | undefined): boolean {
  if (typeof value === 'string') return value.trim() === '';
  return value === null || (typeof value === 'object' && Object.keys(value).length === 0);
}

async function loadVarFile(trace: Trace, path: string): Promise<VarFile> {
  const { settings, size, unlessPack } = await trace.text(path, () => trace.world.varFile(path));
  if (unlessPack && !trace.unit.pack) throw unlessPack;
  if (settings && size) return { settings, size };
  throw new FileError({ file: path }, 'there is no such variable file', 'Add it, or take it out of var_files.');
}
