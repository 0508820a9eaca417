/** Tells whether a job that renders differently each time has really changed. */
import { digest } from './hash.js';
import { type GitVariables, type Reader, variablesRead } from './git-variables.js';
import type { Unit } from './inputs.js';
import { splitRead, type World } from './world.js';

/** Errs towards yes. It is for a job that was recognised by its inputs, and so never said what it calls. */
export function mayBeUnrepeatable(text: string): boolean {
  return /\b(?:uuidv4|bcrypt|timeNow\w*|now|ago|shuffle|rand[A-Z]\w*)\b/.test(text);
}

/** These only say where variables come from, or where the job goes. The values and the job's key stand for them. */
const INDIRECT = new Set(['var', 'override', 'outside', 'levant', 'region', 'default']);

/** `Inputs.used`: as `Inputs.hash`, but of the variables that the job asked for, and not of the files that hold them. */
export async function usedHash(world: World, variables: GitVariables, unit: Unit, reader: Reader): Promise<string> {
  const inGit = await variables.of(reader);
  const { strong, weak } = world.outside;
  const parts = [unit.digest, unit.settings.format ?? ''];
  for (const name of [...new Set(variablesRead(reader.reads))].sort()) {
    parts.push(name, strong.get(name)?.fingerprint ?? inGit.get(name)?.digest ?? weak.get(name)?.fingerprint ?? '');
  }
  const varFiles = new Set(variables.varFilesOf(reader).map((path) => `text:${path}`));
  for (const read of reader.reads) {
    if (!INDIRECT.has(splitRead(read)[0]) && !varFiles.has(read))
      parts.push(read, await world.valueOf(read, unit.settings));
  }
  return digest(parts.join('\0'));
}
