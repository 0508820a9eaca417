import { randomInt } from 'node:crypto';
import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { LANES } from './faults/index.ts';
import { PARTS } from './story.ts';

export interface Options {
  seed: number;
  faults: number;
  keep: boolean;
  /** Another build of the command. */
  program?: string;
  /** Parts of the scene, and lanes of faults, to leave out. */
  without: string[];
}

const OMISSIBLE = [...Object.keys(PARTS), ...Object.keys(LANES)];

export const USAGE = `Usage: npm run chaos -- [--seed N] [--faults 1..5000] [--keep] [--program FILE] [--without PART,...]
The parts are ${OMISSIBLE.join(', ')}.`;

const text = { type: 'string' } as const;
const FLAGS = { seed: text, faults: text, program: text, without: text, keep: { type: 'boolean' } } as const;

/** Undefined if they make no sense. */
export function readOptions(args: string[]): Options | undefined {
  try {
    const { values } = parseArgs({ args, options: FLAGS });
    const { seed = String(randomInt(1e6)), faults = '200', keep = false } = values;
    // npm runs a script in the package's folder, and says where it was called.
    const program = values.program && resolve(process.env.INIT_CWD ?? '.', values.program);
    const without = values.without?.split(',') ?? [];
    const sound = [
      /^\d{1,15}$/.test(seed),
      /^[1-9]\d*$/.test(faults) && Number(faults) <= 5000,
      program === undefined || existsSync(program),
      without.every((part) => OMISSIBLE.includes(part)),
    ];
    return sound.every(Boolean) ? { seed: Number(seed), faults: Number(faults), keep, program, without } : undefined;
  } catch {
    return undefined;
  }
}
