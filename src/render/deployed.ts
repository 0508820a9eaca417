import type { KnownRender } from '../model/desired.js';
import { withoutMark } from '../model/pack.js';
import type { JobSettings, Project } from '../model/project.js';
import type { Snapshot } from '../model/snapshot.js';
import { LIMITS } from './limits.js';

/** What syncs have accepted so far. No pull request can add to it. */
export interface Deployed {
  readonly renders: readonly KnownRender[];
  /** How many templates of packs gave no job, and so have no record. */
  readonly blanks: number;
}

/** Which files count as deployed, for the allowance of one pass. */
export class DeployedFiles {
  private readonly files: Set<string>;
  /** How many more templates each entry of a pack can vouch for, as when the pack gains an optional one. */
  private readonly ofEntry = new Map<JobSettings, number>();
  /** How many more files of any kind: one for each blank template, and for each file that has moved or gone. */
  private spare: number;

  constructor(
    { renders, blanks }: Deployed,
    private readonly project: Project,
    snapshot: Snapshot,
  ) {
    this.files = new Set(renders.map(({ file }) => file));
    for (const { file, inputs } of renders)
      if (inputs.pack !== undefined) this.ofEntry.set(project.settingsFor(file), LIMITS.newTemplates);
    const present = new Set(snapshot.files);
    const gone = renders.filter(({ file, inputs }) => !inputs.registry && !present.has(withoutMark(file)));
    this.spare = blanks + gone.length;
  }

  admit(file: string): boolean {
    if (this.files.has(file)) return true;
    const settings = this.project.settingsFor(file);
    const left = (settings.pack && this.ofEntry.get(settings)) || 0;
    if (left === 0 && this.spare === 0) return false;
    if (left > 0) this.ofEntry.set(settings, left - 1);
    else this.spare--;
    this.files.add(file);
    return true;
  }
}
