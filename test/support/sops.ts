import { execFileSync } from 'node:child_process';
import { mkdirSync, symlinkSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { findProgram } from './programs.ts';
import type { World } from './world.ts';

// These keys were made for the tests, and guard nothing.
export const AGE_RECIPIENT = 'age1dxpz73dwh4kane67k708r47d08qsqlnh3mz2m826znyg3vvcf4ashxrjth';
export const AGE_KEY = 'AGE-SECRET-KEY-1RTYTRMFP69D2VMTZ8V0Z9A8RDSXCLHKZAT0D3J4J2MHNTJNDU9NQ3Q3K7M';
export const OTHER_AGE_KEY = 'AGE-SECRET-KEY-1XZP7XSGJK74GRGP744GR866LY8QCL8JCTWW2HP95A7DRNP5DVGNS3Q924G';

/** Runs the real `sops` with the tests' key. */
export async function sops(args: string[], input?: string): Promise<string> {
  const env = { SOPS_AGE_KEY: AGE_KEY, SOPS_DISABLE_VERSION_CHECK: '1' };
  return execFileSync(await findProgram('sops'), ['--config', '/dev/null', ...args], { env, input, encoding: 'utf8' });
}

export function encrypt(text: string, format: 'yaml' | 'json' | 'dotenv' = 'yaml'): Promise<string> {
  const types = ['--input-type', format, '--output-type', format, '--filename-override', 'secret'];
  return sops(['encrypt', '--age', AGE_RECIPIENT, ...types], text);
}

/** Gives the world's later commands `sops` and the key. */
export async function withSops(w: World): Promise<void> {
  const bin = join(w.tmp, 'bin');
  mkdirSync(bin);
  symlinkSync(await findProgram('sops'), join(bin, 'sops'));
  Object.assign(w.env, { PATH: bin + delimiter + process.env.PATH, SOPS_AGE_KEY: AGE_KEY });
}
