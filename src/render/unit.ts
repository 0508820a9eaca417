import type { Blank, Inputs, RenderedJob } from '../model/desired.js';
import { describeError, FileError, positionText, UnavailableError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import type { Job } from '../model/job.js';
import { packName, withoutMark } from '../model/pack.js';
import type { JobParser } from '../model/parse.js';
import { PublicText, textsIn } from '../model/public-text.js';
import { redact, type Redacted, shortened } from '../model/secrets.js';
import { type Draft, NoJob } from './draft.js';
import { openJobFile } from './formats/index.js';
import { digest, specText } from './hash.js';
import { Trace, type Unit } from './inputs.js';
import { place } from './placement.js';
import { type Doubt, isComputed, isPublic, type Mask, partsInDoubt, privacyOf, withheldOf } from './privacy.js';
import type { World } from './world.js';

const LONGEST_SUMMARY = 1500;
const WORK_PER_CALL = 20_000;

export interface Failure {
  readonly kind: 'failure';
  readonly outcome: 'invalid' | 'unknown';
  readonly summary: Redacted;
  /** For readers who may not see values from outside Git, if the summary could have been built from one. */
  readonly publicSummary?: string;
  readonly guess: Partial<JobKey>;
}

/** What a unit came to, and from what. Small enough to keep for every job. */
export type Verdict = { readonly inputs: Inputs } & (
  | {
      readonly kind: 'job';
      readonly key: JobKey;
      readonly specHash: string;
      readonly asked?: readonly string[] | undefined;
      /** Those of the reads whose names may have been made of a value from outside Git. */
      readonly privateReads?: readonly string[] | undefined;
    }
  | { readonly kind: 'elsewhere'; readonly region: string }
  /** A pack's template that prints nothing. */
  | ({ readonly kind: 'blank' } & Blank)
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
  if (isPublic(world, unit)) trace.texts.push([text]);
  else if (unit.pack) trace.texts.push([unit.file]);
  try {
    const placed = await place(trace, await openJobFile({ trace, text, parse: charging(trace, parse) }));
    if (trace.outage) throw trace.outage;
    const { reads, hash } = trace.inputs();
    if ('elsewhere' in placed) {
      const inputs = { reads, hash, outside: [] };
      return { verdict: { kind: 'elsewhere', region: placed.elsewhere, inputs }, lasting: true };
    }
    const result = await jobResult(trace, text, placed, { reads, hash });
    const { inputs } = result.verdict;
    const [doubt] = inputs.withheld
      ? await partsInDoubt(trace, placed.key, inputs, (other) => keyIn(other, unit, text, parse))
      : [];
    if (doubt) throw mayHoldSecret(unit, doubt);
    return result;
  } catch (error) {
    const { reads, hash } = trace.inputs();
    if (error instanceof NoJob && !trace.outage) {
      const inputs = { reads, hash, outside: error.outside, ...packInputs(trace), ...costOf(trace) };
      const asked = trace.packReads?.asked ?? [];
      return { verdict: { kind: 'blank', region: error.region, inputs, asked }, lasting: trace.complete };
    }
    const { mask, isPrivate } = await privacyOf(trace, text, reads);
    const withheld = isPrivate && withheldOf(trace, trace.guess, new PublicText(trace.texts.flat()));
    const failed = failure(unit.file, trace.outage ?? error, mask);
    const hidden = isPrivate && !trace.outage && { publicSummary: withoutMessage(unit.file, error) };
    const guess = { ...trace.guess };
    for (const { part } of withheld ? await partsInDoubt(trace, guess, withheld) : []) guess[part] = undefined;
    const verdict = { ...failed, ...hidden, guess, inputs: { reads, hash, outside: [], ...withheld } };
    return { verdict, lasting: trace.complete && !trace.share.refused && failed.outcome === 'invalid' };
  } finally {
    await trace.share.end();
  }
}

/** The first call to Nomad's parser is paid for with the job's text. */
function charging({ share }: Trace, parse: JobParser): JobParser {
  let calls = 0;
  return async (request) => {
    if (calls++ > 0) share.charge(WORK_PER_CALL + request.hcl.length);
    return parse(request);
  };
}

function mayHoldSecret({ file }: Unit, doubt: Doubt): FileError {
  const names = doubt.names.map((name) => `"${name}"`).join(' or ');
  const problem = `the job's ${doubt.part} may be made of a value from ${names} that looks secret, and would publish it`;
  const hint = 'Build it from another value. If this one is no secret, rename it or put it into Git.';
  return new FileError({ file: withoutMark(file) }, problem, hint);
}

/** Undefined if the file gives no job in that world. */
async function keyIn(world: World, unit: Unit, text: string, parse: JobParser): Promise<JobKey | undefined> {
  const trace = new Trace(world, unit);
  try {
    const placed = await place(trace, await openJobFile({ trace, text, parse }));
    return 'key' in placed ? placed.key : undefined;
  } catch (error) {
    if (error instanceof UnavailableError) throw error;
    return undefined;
  } finally {
    await trace.share.end();
  }
}

async function jobResult(
  trace: Trace,
  text: string,
  placed: { readonly key: JobKey; readonly draft: Draft },
  { reads, hash }: Pick<Inputs, 'reads' | 'hash'>,
): Promise<UnitResult> {
  const { world } = trace;
  const { outside, repeatable, ...rendered } = placed.draft;
  const spec = specText(rendered.job);
  // Nomad's functions can make much of little.
  await trace.share.raiseTo(spec.length);
  const overridden = Object.fromEntries(outside.map((name) => [name, rendered.gitDigest(name)]));
  const { mask, isPrivate } = await privacyOf(trace, text, reads);
  const publicText = publicTextOf(trace.texts, isPrivate ? null : rendered.job);
  const withheld = isPrivate && withheldOf(trace, placed.key, publicText);
  const inputs = {
    reads,
    hash,
    outside,
    ...(outside.length > 0 && { overridden }),
    ...withheld,
    ...packInputs(trace),
    ...costOf(trace),
  };
  const { flagValues } = world.outside;
  const privateReads = isPrivate ? reads.filter((read) => isComputed(read, trace, publicText)) : undefined;
  return {
    verdict: {
      kind: 'job',
      key: placed.key,
      specHash: digest(spec),
      inputs,
      asked: trace.packReads?.asked,
      privateReads,
    },
    lasting: trace.complete,
    rendered: { ...rendered, publicText, flagValues, warnings: rendered.warnings.map((one) => mask(one)) },
    repeatable,
    included: trace.included,
  };
}

function costOf({ share: { cost } }: Trace): Pick<Inputs, 'cost'> {
  return cost > 0 ? { cost } : {};
}

function packInputs({ unit, packReads }: Trace): Pick<Inputs, 'pack' | 'registry' | 'undeclared'> {
  if (!unit.pack) return {};
  const [{ entry }, undeclared] = [unit.pack, packReads?.undeclared ?? []];
  return {
    pack: packName(entry),
    ...(entry.registry && { registry: { url: entry.registry.url, ref: entry.registry.ref } }),
    ...(undeclared.length > 0 && { undeclared }),
  };
}

/** `job` is given if all of it comes from Git. */
function publicTextOf(files: readonly (readonly string[])[], job: Job | null): PublicText {
  return new PublicText(() => [...files.flat(), ...textsIn(job)]);
}

export function withoutMessage(file: string, error: unknown): string {
  const where =
    error instanceof FileError && error.position.file === withoutMark(file) ? positionText(error.position) : file;
  return `${where}: the error could quote a value from outside Git, so it is only in Drover's own output`;
}

/** Only a `FileError` is the file's fault. */
export function failure(file: string, error: unknown, mask: Mask = (message) => redact(message, [])): Failure {
  const invalid = error instanceof FileError;
  const message =
    invalid && [file, withoutMark(file)].includes(error.position.file)
      ? describeError(error)
      : `${file}: ${describeError(error)}`;
  const summary = shortened(mask(message, error), LONGEST_SUMMARY);
  return { kind: 'failure', outcome: invalid ? 'invalid' : 'unknown', summary, guess: {} };
}
