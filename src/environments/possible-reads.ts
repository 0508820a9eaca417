/**
 * A record names what its job read in one render. In another commit the job may have taken other branches, so there its
 * text has to tell. That errs towards too much.
 */
import { posix } from 'node:path';
import { entryFinder, inFolder, JOB_TEMPLATE_ENDING, withoutMark } from '../model/pack.js';
import { isNamedAsJob } from '../render/discover.js';
import { isLevantTemplate, namesInActions } from '../render/formats/levant/actions.js';
import type { Definitions } from './definitions.js';
import { textOf } from './former-jobs.js';

const DECLARED = /\bvariable[ \t]+"?([\w-]+)/g;
/** The path is captured if it is spelt out. */
const INCLUDE =
  /\bfileset\s*\(|\bfile(?:(?:base64|exists)?\s*\(|Contents\b|Relative\b)(?:\s*"([^"$%[\n]*)"\s*(?=[-)|\]]))?/g;

/** The job's own text, and for a pack's template, those of the pack's helpers. */
export function textsOf(at: Definitions, file: string): Promise<string[]> {
  const pack = entryFinder(at.project.packs)(file);
  const isHelper = (path: string): boolean =>
    path.startsWith(inFolder(pack?.folder ?? '', '')) && /\/_[^/]*\.tpl$/.test(path);
  const helpers = pack && !pack.registry ? at.snapshot.files.filter(isHelper) : [];
  return Promise.all([withoutMark(file), ...helpers].map((path) => textOf(at, path)));
}

/** The variables that the job may read in that commit, and which of `paths`. */
export async function possibleReads(at: Definitions, file: string, paths: readonly string[]): Promise<string[]> {
  const text = (await textsOf(at, file)).join('\n');
  const pack = entryFinder(at.project.packs)(file);
  const isTemplate = pack !== undefined || isLevantTemplate(text);
  const names = [...[...text.matchAll(DECLARED)].map(([, name]) => name), ...(isTemplate ? namesInActions(text) : [])];
  const included = [...text.matchAll(INCLUDE)].map(([, path]) => path && posix.basename(path));
  const varFiles = new Set(at.project.settingsFor(file).varFiles);
  // An include that is not spelt out may be of any file that has no other use.
  const isIncluded = (path: string): boolean =>
    included.includes(posix.basename(path)) ||
    (included.includes(undefined) && !isNamedAsJob(path) && !varFiles.has(path) && path !== at.project.file);
  const isOfPack = (path: string): boolean =>
    pack?.registry === null &&
    path.startsWith(inFolder(pack.folder, '')) &&
    !path.endsWith(JOB_TEMPLATE_ENDING) &&
    !varFiles.has(path);
  return [
    ...new Set([...names, ...(pack?.ownVars ?? [])].map((name) => `var:${name}`)),
    ...paths.filter((path) => isIncluded(path) || isOfPack(path)).map((path) => `file:${path}`),
    ...(isTemplate && !pack ? [`levant:${posix.dirname(file)}`] : []),
  ];
}
