import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import type { ClientErrorStatusCode, ServerErrorStatusCode } from 'hono/utils/http-status';
import { describeError, DroverError, UnavailableError } from '../model/errors.js';
import { redact } from '../model/secrets.js';

export interface Env {
  Bindings: HttpBindings;
}

export type Call = Context<Env>;

/** An answer other than success. The message is for the caller: the cause, then the next step. */
export class Refusal extends Error {
  constructor(
    readonly status: ClientErrorStatusCode | ServerErrorStatusCode,
    message: string,
  ) {
    super(message);
  }
}

/** `status` is for a `DroverError`, where the caller is at fault. Null for an error that nobody expected. */
export function asRefusal(error: unknown, status: ClientErrorStatusCode): Refusal | null {
  if (error instanceof Refusal) return error;
  if (!(error instanceof DroverError)) return null;
  return new Refusal(error instanceof UnavailableError ? 502 : status, redact(describeError(error), []));
}
