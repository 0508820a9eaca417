import type { FileError, Position } from '../model/errors.js';
import type { Value } from '../model/project.js';

/** A value for a variable, and where it was given. */
export interface Setting {
  /** Undefined for an HCL expression that only Nomad can evaluate. */
  readonly value: Value | undefined;
  /** Its source, if that is HCL. */
  readonly hcl?: string;
  /** How a number or boolean was written. A string variable gets this: `1.10`, not `1.1`. */
  readonly spelling?: string;
  readonly position: Position;
}

export type Settings = ReadonlyMap<string, Setting>;

/** What it takes to read a variable file, and to hold its values. */
export interface Size {
  readonly tokens: number;
  readonly characters: number;
}

export interface VarFile {
  readonly settings: Settings;
  readonly size: Size;
  /** Set if it is written as only Nomad Pack allows. It is the error for any other use. */
  readonly unlessPack?: FileError | undefined;
}

/** Its values are built only when asked for, since YAML's can be far larger than its text. */
export interface ParsedVarFile extends Pick<VarFile, 'unlessPack'> {
  readonly size: Size;
  settings(): Settings;
}

/** The ways in which a file can give `a.b.c`: each name at its top, longest first, with the keys that follow it. */
export function spellingsOf(name: string): [top: string, keys: string[]][] {
  const parts = name.split('.');
  return parts.map((_, cut) => [parts.slice(0, parts.length - cut).join('.'), parts.slice(parts.length - cut)]);
}
