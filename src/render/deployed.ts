import type { KnownRender } from '../model/desired.js';
import type { JobSettings, Project } from '../model/project.js';
import { LIMITS } from './limits.js';

/** Which files count as deployed, for the allowance of one pass. */
export class DeployedFiles {
  private readonly files: Set<string>;
  /** How many more templates without a job each entry of a pack can vouch for. */
  private readonly credit = new Map<JobSettings, number>();

  constructor(
    renders: readonly KnownRender[],
    private readonly project: Project,
  ) {
    this.files = new Set(renders.map(({ file }) => file));
    for (const { file, inputs } of renders)
      if (inputs.pack !== undefined) this.credit.set(project.settingsFor(file), LIMITS.blankTemplates);
  }

  admit(file: string): boolean {
    if (this.files.has(file)) return true;
    const settings = this.project.settingsFor(file);
    const left = (settings.pack && this.credit.get(settings)) || 0;
    if (left === 0) return false;
    this.credit.set(settings, left - 1);
    this.files.add(file);
    return true;
  }
}
