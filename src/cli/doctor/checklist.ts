import { describeError } from '../../model/errors.js';

export interface Finding {
  readonly status: 'ok' | 'warning' | 'failed';
  readonly detail: string;
  /** The token lacks something, so the policy is worth showing. */
  readonly needsGrant?: boolean;
}

export interface Check extends Finding {
  readonly name: string;
}

export function ok(detail: string): Finding {
  return { status: 'ok', detail };
}

/** A check that throws has failed, and the others go on. */
export async function check(name: string, examine: () => Promise<Finding>): Promise<Check> {
  try {
    return { name, ...(await examine()) };
  } catch (error) {
    return failed(name, error);
  }
}

export function failed(name: string, error: unknown): Check {
  return { name, status: 'failed', detail: describeError(error) };
}
