/** A job must not be restarted with a variable's default only because this pass lacks the value that it runs with. */
import type { DesiredJob, Inputs, KnownRender, RenderedJob } from '../model/desired.js';
import { isGood } from '../model/outcome.js';
import type { JobRecord } from '../model/record.js';

export interface Lack {
  readonly of: 'outside value' | 'moved file' | 'undeclared variable';
  readonly summary: string;
}

export function quotedNames(names: readonly string[]): string {
  return names.map((name) => `"${name}"`).join(', ');
}

/** The variables that a job was deployed with from outside Git, and that this render of it was not given. */
export function withheldNames(record: Pick<KnownRender, 'inputs'>, desired: Pick<DesiredJob, 'inputs'>): string[] {
  return record.inputs.outside.filter((name) => !desired.inputs.outside.includes(name));
}

/** Those values that the job may be running with: the record's, and until that has gone well, those of the spec before. */
export function outsideValuesOf({ inputs, outsideBefore, rollout }: JobRecord): Pick<Inputs, 'outside' | 'overridden'> {
  if (!outsideBefore || isGood(rollout.verdict?.outcome ?? 'unknown')) return inputs;
  return {
    outside: [...new Set([...outsideBefore.outside, ...inputs.outside])],
    overridden: { ...outsideBefore.overridden, ...inputs.overridden },
  };
}

/** For the record of a new spec. Undefined if that takes all of them. */
export function outsideBefore(record: JobRecord, desired: Pick<DesiredJob, 'inputs'>): JobRecord['outsideBefore'] {
  const { outside, overridden } = outsideValuesOf(record);
  const left = outside.filter((name) => !desired.inputs.outside.includes(name));
  return left.length > 0 ? { outside: left, ...(overridden && { overridden }) } : undefined;
}

/** A variable that Git has changed since it was overridden is not lacking: the later word wins. */
export function lackOfOutsideValues(
  record: Pick<KnownRender, 'inputs'>,
  desired: Pick<DesiredJob, 'inputs'>,
  rendered: Pick<RenderedJob, 'gitDigest'>,
): Lack | null {
  const lacking = withheldNames(record, desired).filter((name) => {
    const overridden = record.inputs.overridden?.[name];
    return overridden === undefined || overridden === rendered.gitDigest(name);
  });
  if (lacking.length === 0) return null;
  const way = 'give that again, set it in Git, or sync with --reset-vars';
  return { of: 'outside value', summary: `it was deployed with ${quotedNames(lacking)} from outside Git; ${way}` };
}

/** The names that a pack's template reads in vain, and did not when it gave the recorded job. */
export function newlyUndeclared(
  record: Pick<KnownRender, 'inputs'>,
  { inputs }: Pick<KnownRender, 'inputs'>,
): string[] {
  return (inputs.undeclared ?? []).filter((name) => !record.inputs.undeclared?.includes(name));
}

export function lackOfDeclarations(
  record: Pick<KnownRender, 'inputs'>,
  desired: Pick<KnownRender, 'inputs'>,
): Lack | null {
  const names = newlyUndeclared(record, desired);
  if (names.length === 0) return null;
  const what = `its template now reads ${quotedNames(names)}, which the pack does not declare`;
  return { of: 'undeclared variable', summary: `${what}; correct or declare that, or sync with --reset-vars` };
}

/**
 * `leftEntry`: a `[[jobs]]` entry with variables matches the old path and not the new one, and none does the reverse.
 * `leftFiles` is a `fileset` pattern whose files have stayed behind.
 */
export function lackAfterMove(
  record: KnownRender,
  desired: KnownRender,
  { leftEntry, leftFiles }: { leftEntry: boolean; leftFiles?: string },
): Lack | null {
  if (record.file === desired.file) return null;
  // A render reads `override:NAME` where Git gives the variable a value, and `var:NAME` where it gives none.
  const lost = record.inputs.reads
    .flatMap((read) => /^override:(.*)/s.exec(read)?.[1] ?? [])
    .filter((name) => desired.inputs.reads.includes(`var:${name}`) && !desired.inputs.outside.includes(name));
  if (lost.length === 0 && !leftEntry) {
    const what = `its file has moved from ${record.file}, and no longer finds ${leftFiles}`;
    return leftFiles ? { of: 'moved file', summary: `${what}; move those too, or sync with --reset-vars` } : null;
  }
  const what = lost.length > 0 ? quotedNames(lost) : 'the variables of its [[jobs]] entry';
  const way = 'give the new path the same in drover.toml, or sync with --reset-vars';
  return { of: 'moved file', summary: `its file has moved from ${record.file}, and has lost ${what}; ${way}` };
}
