import type { Position } from '../model/errors.js';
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
