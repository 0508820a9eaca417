import { type DesiredJob, type Inputs, type RenderedJob, UNLISTED } from '../model/desired.js';
import { DroverError, UnavailableError } from '../model/errors.js';
import { keyText } from '../model/identity.js';
import { MASK } from '../model/secrets.js';
import { givenValues } from './flag-marks.js';
import { Rereader, type Unit } from './inputs.js';
import { renderUnit, type Verdict } from './unit.js';
import { splitRead, type World } from './world.js';

/** A ledger record holds 64 KiB, and needs room for its history. */
const MOST_READS_BYTES = 8 * 1024;

type JobVerdict = Extract<Verdict, { kind: 'job' }>;

export interface Movable extends DesiredJob {
  /** Makes it the job of a later pass, which must have the same inputs. Returns false if it holds a render of its own. */
  moveTo(world: World): boolean;
}

/** Without `rendered`, the job is rendered when it is first asked for. */
export function desiredJob(
  world: World,
  unit: Omit<Unit, 'digest'>,
  verdict: JobVerdict,
  { rendered, secrets }: { rendered: RenderedJob | undefined; secrets: readonly string[] },
): Movable {
  let loading = rendered && Promise.resolve(rendered);
  let isJustRendered = rendered !== undefined;
  const load = async (): Promise<RenderedJob> => {
    const isChecked = isJustRendered;
    isJustRendered = false;
    // A job outlives its pass in the operator. Someone may have deployed it with a newer value meanwhile.
    if (!isChecked && !(await world.isCurrent(verdict.inputs.reads))) {
      throw new UnavailableError(`a value that ${unit.file} takes from outside Git has just changed`, 'Try again.');
    }
    return (loading ??= renderAgain(world, unit, verdict).catch((error: unknown) => {
      loading = undefined;
      throw error;
    }));
  };
  const moveTo = (next: World): boolean => {
    if (!loading) [world, job.checkedOut] = [next, next.scene.snapshot.commit?.sha];
    return !loading;
  };
  const job = {
    key: verdict.key,
    file: unit.file,
    inputs: storable(verdict),
    allReads: verdict.inputs.reads,
    asked: verdict.asked,
    specHash: verdict.specHash,
    settings: unit.settings,
    secrets,
    ...(secrets.length > 0 && { given: givenValues(verdict.key, secrets, world.outside.flagValues) }),
    checkedOut: world.scene.snapshot.commit?.sha,
    load,
    unload: () => (loading = undefined),
    moveTo,
  };
  return job;
}

/**
 * No hash can be retaken from reads that are too many or too private to name, so each new process parses such a job once.
 * Their kinds stay, since a prune asks whether the job read anything outside Git.
 */
function storable({ inputs, privateReads = [] }: JobVerdict): Inputs {
  const isTooLong = inputs.reads.reduce((sum, read) => sum + Buffer.byteLength(read) + 5, 0) > MOST_READS_BYTES;
  if (!isTooLong && privateReads.length === 0) return inputs;
  const reads = inputs.reads.map((read) =>
    isTooLong || privateReads.includes(read) ? `${splitRead(read)[0]}:${MASK}` : read,
  );
  return { ...inputs, reads: [UNLISTED, ...new Set(reads)] };
}

async function renderAgain(world: World, unit: Omit<Unit, 'digest'>, expected: JobVerdict): Promise<RenderedJob> {
  const { text, digest } = await (unit.pack?.load() ?? world.loadText(unit.file));
  const { verdict, rendered } = await renderUnit(
    world,
    { ...unit, digest, isAdmitted: true },
    text,
    world.options.parse,
  );
  if (verdict.kind === 'failure') {
    throw verdict.outcome === 'invalid' ? new DroverError(verdict.summary) : new UnavailableError(verdict.summary);
  }
  const same = verdict.kind === 'job' && keyText(verdict.key) === keyText(expected.key);
  // The reads of a template can hang on the time, so the hash is retaken from those of the first render.
  if (
    same &&
    rendered &&
    (await new Rereader(world, unit.settings).hashOf({ ...unit, digest }, expected.inputs.reads)) ===
      expected.inputs.hash
  ) {
    return rendered;
  }
  throw new UnavailableError(`${unit.file} changed while it was being read`, 'Try again.');
}
