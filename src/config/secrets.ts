import { readFileSync } from 'node:fs';
import type { Environment } from '../model/environment.js';
import { DroverError, describeError } from '../model/errors.js';
import { decodeText } from '../model/text.js';

/** Gives a secret's present value. */
export type Secret = () => string | undefined;

const REREAD_AFTER = 1000;

/** A secret from the variable `name`, else from the file that `name_FILE` names, else from `file`. */
export function secretFrom(env: Environment, name: string, file?: string): Secret {
  const direct = env[name]?.trim();
  if (direct) return constant(checked(direct, name));
  const path = env[`${name}_FILE`] || file;
  return path ? secretFile(path) : constant(undefined);
}

function constant(value: string | undefined): Secret {
  return () => value;
}

/** Follows a file that rotates. While it is missing or empty, as it can be half-way through that, the last value stands. */
export function secretFile(path: string): Secret {
  const read = (): string => checked(decodeText(readFileSync(path)).trim(), path);
  let value: string;
  try {
    value = read();
  } catch (error) {
    if (error instanceof DroverError) throw error;
    throw new DroverError(`cannot read a secret: ${describeError(error)}`, 'Check the path, and who may read it.');
  }
  let readAt = performance.now();
  return () => {
    if (performance.now() - readAt < REREAD_AFTER) return value || undefined;
    readAt = performance.now();
    try {
      value = read() || value;
    } catch {
      // The last value stands.
    }
    return value || undefined;
  };
}

/** It goes into a header, and the error for a bad header could quote it. */
function checked(value: string, origin: string): string {
  if (!/\p{Cc}/u.test(value)) return value;
  throw new DroverError(`the secret in ${origin} has a line break or control character`, 'Keep only the secret there.');
}
