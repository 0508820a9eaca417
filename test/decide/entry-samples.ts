import type { Finding } from '../../src/decide/entry.ts';
import type { Block } from '../../src/decide/gate.ts';
import { plainResult } from '../../src/decide/results.ts';
import type { Outcome } from '../../src/model/outcome.ts';
import { KEY } from './samples.ts';

export const specOf = (name: string) => ({ specHash: name, inputs: { hash: name, reads: [], outside: [] } });

export const resultOf = (outcome: Outcome, summary: string = outcome) =>
  plainResult({ key: KEY, file: 'web' }, outcome, summary);

/** `spec` is null for a job that Git no longer has. */
export function finding(spec: string | null, work: Finding['work'], rest: Partial<Finding> = {}): Finding {
  const result = work === 'none' ? resultOf('deployed') : null;
  return {
    key: KEY,
    file: 'web',
    spec: spec === null ? null : specOf(spec),
    work,
    result,
    found: false,
    unfinished: null,
    ...rest,
  };
}

export const SUSPENDED: Block = { reason: 'suspension', outcome: 'waiting', summary: 'suspended', until: null };
