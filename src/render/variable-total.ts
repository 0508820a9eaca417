import { FileError } from '../model/errors.js';
import type { VariableSettings } from '../model/project.js';
import { counted, inMib, LIMITS } from './limits.js';
import type { Size } from './setting.js';

/** The size of one job's variable files so far. It throws a `FileError` as soon as they are too large together. */
export class VariableTotal implements Size {
  tokens = 0;
  characters = 0;

  constructor(
    private readonly jobFile: string,
    layers: readonly VariableSettings[],
  ) {
    const files = layers.reduce((count, { varFiles }) => count + varFiles.length, 0);
    if (files > LIMITS.varFiles) this.refuse(`${LIMITS.varFiles} files`);
  }

  add({ tokens, characters }: Size): void {
    if ((this.tokens += tokens) > LIMITS.variableTokens) this.refuse(counted(LIMITS.variableTokens, 'tokens'));
    if ((this.characters += characters) > LIMITS.variableCharacters) this.refuse(inMib(LIMITS.variableCharacters));
  }

  private refuse(limit: string): never {
    const problem = `its variable files together pass the limit of ${limit}`;
    throw new FileError({ file: this.jobFile }, problem, 'Give the job only the files that it needs.');
  }
}
