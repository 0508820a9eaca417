import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import type { ClientErrorStatusCode, ServerErrorStatusCode } from 'hono/utils/http-status';

/** Someone who has shown the token, now or when they signed in. */
export interface Caller {
  readonly via: 'bearer' | 'session';
  /** What they called themselves at sign-in, or empty. Nothing vouches for it. */
  readonly name: string;
}

export interface Env {
  Bindings: HttpBindings;
  Variables: { caller: Caller | null | undefined };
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
