import type { HttpBindings } from '@hono/node-server';
import type { Context } from 'hono';
import type { ClientErrorStatusCode, ServerErrorStatusCode } from 'hono/utils/http-status';
import { describeError, DroverError, UnavailableError } from '../model/errors.js';
import type { ClusterKey } from '../model/identity.js';
import { redact } from '../model/secrets.js';
import type { AuditEvent } from '../operator/audit.js';
import type { Facade } from '../operator/facade.js';

export type Action = 'read' | 'read-logs' | 'act' | 'sync' | 'scrape';

export interface Env {
  Bindings: HttpBindings;
  Variables: {
    /** The operator, cut down to what the caller may see. Only a route's guard sets it. */
    facade: Facade;
    /** Whether the caller may do something else than the route needs, as a page asks before it offers a button. */
    may: (action: Action, resource: ClusterKey | null) => Promise<boolean>;
    /** The caller, for the history; null if they have proved nothing. `given` is what they call themselves. */
    who: (given?: string) => string | null;
    /** What an action adds to its audit line. */
    deed: Partial<AuditEvent> | undefined;
  };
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
