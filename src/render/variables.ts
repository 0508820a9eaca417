import { FileError } from '../model/errors.js';
import type { Value } from '../model/project.js';
import { layersOf } from './git-variables.js';
import type { Given } from './hcl/assign.js';
import type { Trace } from './inputs.js';
import { leavesOf } from './outside.js';
import type { Setting, Settings } from './setting.js';
import { settingsOf } from './var-files.js';

/** The variables of one job in one region. Asking for one records that the job depends on it. */
export class JobVariables {
  private constructor(
    private readonly trace: Trace,
    private readonly inGit: Settings,
    /** `inGit`, as it would be without the files that Git ignores. */
    readonly tracked: Settings,
  ) {}

  /** `findDefaultFile` is asked for a variable file if drover.toml names none. */
  static async gather(
    trace: Trace,
    region: string,
    findDefaultFile?: () => Promise<string | undefined>,
  ): Promise<JobVariables> {
    const layers = layersOf(trace.unit.settings, region);
    if (layers.every(({ varFiles }) => varFiles.length === 0)) {
      const found = await findDefaultFile?.();
      if (found) layers.unshift({ varFiles: [found], vars: {} });
    }
    const given: [string, Setting][] = [];
    for (const { varFiles, vars } of layers) {
      for (const path of varFiles) for (const entry of await loadVarFile(trace, path)) given.push(entry);
      for (const entry of settingsOf('drover.toml', vars)) given.push(entry);
      trace.texts.push(...leavesOf(vars));
    }
    const tracked = given.filter(([, { position }]) => !trace.readIgnored || !trace.world.isIgnored(position.file));
    const variables = new JobVariables(trace, new Map(given), new Map(tracked));
    variables.checkRequired();
    return variables;
  }

  use(name: string): Given | undefined {
    this.trace.noteNow(this.inGit.has(name) ? `override:${name}` : `var:${name}`);
    const { strong, weak } = this.trace.world.outside;
    return strong.get(name) ?? this.inGit.get(name) ?? weak.get(name);
  }

  isOutside(name: string): boolean {
    const { strong, weak } = this.trace.world.outside;
    return strong.has(name) || (weak.has(name) && !this.inGit.has(name));
  }

  /** Records nothing. */
  all(): Settings {
    const { strong, weak } = this.trace.world.outside;
    return new Map<string, Setting>([...weak, ...this.inGit, ...strong]);
  }

  private checkRequired(): void {
    const { file, settings } = this.trace.unit;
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

async function loadVarFile(trace: Trace, path: string): Promise<Settings> {
  const { settings } = await trace.text(path, () => trace.world.varFile(path));
  if (settings) return settings;
  throw new FileError({ file: path }, 'there is no such variable file', 'Add it, or take it out of var_files.');
}
