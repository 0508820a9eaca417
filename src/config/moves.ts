import { isDeepStrictEqual } from 'node:util';
import type { Project } from '../model/project.js';
import { PathPatterns } from './paths.js';

const patterns = new WeakMap<Project, PathPatterns>();

/**
 * Whether a file that moves gets other variables only because it leaves `[[jobs]]` entries behind. One that enters an
 * entry is meant to have that entry's. `folder` is that of drover.toml.
 */
export function losesVariables(project: Project, folder: string, move: { from: string; to: string }): boolean {
  if (move.from === move.to || project.settingsFor(move.to).pack) return false;
  const entries = patterns.get(project) ?? new PathPatterns(folder, project.paths);
  patterns.set(project, entries);
  const before = entries.matching(move.from);
  if (!entries.matching(move.to).every((entry) => before.includes(entry))) return false;
  const variablesOf = (file: string): unknown => {
    const { varFiles, vars, byRegion } = project.settingsFor(file);
    return [varFiles, vars, byRegion];
  };
  return !isDeepStrictEqual(variablesOf(move.from), variablesOf(move.to));
}
