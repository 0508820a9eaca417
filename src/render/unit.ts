import type { Inputs, RenderedJob } from '../model/desired.js';
import { describeError, FileError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import type { JobParser } from '../model/parse.js';
import { redact } from '../model/secrets.js';
import { oneLine, truncate } from '../model/text.js';
import { openJobFile } from './formats/index.js';
import { digest, specText } from './hash.js';
import { Trace, type Unit } from './inputs.js';
import { place } from './placement.js';
import type { World } from './world.js';

const LONGEST_SUMMARY = 1500;

export interface Failure {
  readonly kind: 'failure';
  readonly outcome: 'invalid' | 'unknown';
  readonly summary: string;
  readonly guess: Partial<JobKey>;
}

/** What a unit came to, and from what. Small enough to keep for every job. */
export type Verdict = { readonly inputs: Inputs } & (
  | { readonly kind: 'job'; readonly key: JobKey; readonly specHash: string }
  | { readonly kind: 'elsewhere'; readonly region: string }
  | Failure
);

export interface UnitResult {
  readonly verdict: Verdict;
  /** True if the same inputs give the same verdict, or one that is as good. */
  readonly lasting: boolean;
  readonly rendered?: RenderedJob;
  readonly repeatable?: boolean;
  readonly included?: ReadonlySet<string>;
}

/** Never throws: what goes wrong with one file is that file's verdict. */
export async function renderUnit(world: World, unit: Unit, text: string, parse: JobParser): Promise<UnitResult> {
  const trace = new Trace(world, unit);
  const mask = (message: string, reads: readonly string[]): string =>
    world.options.showSecrets ? message : redact(message, world.secretsOf(reads));
  try {
    const placed = await place(trace, await openJobFile({ trace, text, parse }));
    if (trace.outage) throw trace.outage;
    const { reads, hash } = trace.inputs();
    if ('elsewhere' in placed) {
      const inputs = { reads, hash, outside: [] };
      return { verdict: { kind: 'elsewhere', region: placed.elsewhere, inputs }, lasting: true };
    }
    const { outside, repeatable, ...rendered } = placed.draft;
    const spec = specText(rendered.job);
    // Nomad's functions can make much of little.
    await trace.share.raiseTo(spec.length);
    const overridden = Object.fromEntries(outside.map((name) => [name, rendered.gitDigest(name)]));
    const inputs = { reads, hash, outside, ...(outside.length > 0 && { overridden }) };
    return {
      verdict: { kind: 'job', key: placed.key, specHash: digest(spec), inputs },
      lasting: trace.complete,
      rendered: { ...rendered, warnings: rendered.warnings.map((warning) => mask(warning, inputs.reads)) },
      repeatable,
      included: trace.included,
    };
  } catch (error) {
    const inputs = { ...trace.inputs(), outside: [] };
    const failed = failure(unit.file, trace.outage ?? error, (message) => mask(message, inputs.reads));
    const verdict = { ...failed, guess: trace.guess, inputs };
    return { verdict, lasting: trace.complete && !trace.share.refused && failed.outcome === 'invalid' };
  } finally {
    await trace.share.end();
  }
}

/** Only a `FileError` is the file's fault. */
export function failure(file: string, error: unknown, mask = (message: string) => message): Failure {
  const invalid = error instanceof FileError;
  const message = invalid && error.position.file === file ? describeError(error) : `${file}: ${describeError(error)}`;
  const summary = truncate(oneLine(mask(message)), LONGEST_SUMMARY);
  return { kind: 'failure', outcome: invalid ? 'invalid' : 'unknown', summary, guess: {} };
}
