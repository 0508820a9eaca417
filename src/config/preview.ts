/** What a `drover.toml` means for a review app. */
import { DroverError } from '../model/errors.js';
import type { SourceId } from '../model/identity.js';
import type { JobSettings, Project } from '../model/project.js';
import { truncate } from '../model/text.js';

/** It goes into job ids and host names. */
export function previewOption(text: string | undefined): string | undefined {
  if (text === undefined || /^[a-z\d][a-z\d-]{0,29}$/i.test(text)) return text?.toLowerCase();
  throw new DroverError(
    `--preview is "${truncate(text, 40)}"`,
    'Give up to 30 letters, digits and hyphens, such as pr-42.',
  );
}

/** No `name` can have an "@". */
export function ownerName(name: string | null, { preview }: SourceId): string | null {
  return preview === undefined ? name : `${name ?? 'default'}@${preview}`;
}

export function forSource(project: Project, source: SourceId): Project {
  const { preview } = source;
  if (preview === undefined) return project;
  const known = new Map<JobSettings, JobSettings>();
  const settingsFor = (file: string): JobSettings => {
    const usual = project.settingsFor(file);
    const settings = known.get(usual) ?? { ...usual, vars: { ...usual.vars, preview }, protect: false };
    known.set(usual, settings);
    return settings;
  };
  return { ...project, name: ownerName(project.name, source), resources: new Map(), settingsFor };
}
