import type { RenderedJob } from '../model/desired.js';
import { FileError } from '../model/errors.js';
import type { Job, Submission } from '../model/job.js';
import { inFile, type Locate } from './edits.js';
import { gitDigester, type Written } from './git-values.js';
import type { Trace } from './inputs.js';
import type { JobVariables } from './variables.js';
import { warningsFor } from './warnings.js';

/** What a job file comes to with one region's variables, before it is known where the job goes. */
export interface Draft extends Pick<RenderedJob, 'job' | 'text' | 'submission' | 'gitDigest'> {
  /** Not masked yet. */
  readonly warnings: readonly string[];
  readonly outside: readonly string[];
  readonly repeatable: boolean;
}

/** Thrown in place of a draft by a template that is meant to give nothing with these variables. */
export class NoJob extends FileError {
  constructor(
    file: string,
    readonly region: string,
    /** What it took from outside Git. */
    readonly outside: readonly string[],
  ) {
    super({ file }, 'the template gives no job');
  }
}

/** What one step of a render used, beyond Git. */
interface Step {
  /** The functions that give another result each time. */
  readonly unrepeatable: readonly string[];
  /** The variables whose values came from outside Git. */
  readonly outside: readonly string[];
}

/** A job file's text after templating. */
export interface Expanded extends Step {
  readonly source: string;
  readonly locate: Locate;
  readonly warnings: readonly string[];
  /** What Nomad may keep as the job's source. It holds no value from outside Git. */
  readonly storable: string;
}

/** The `gitDigest` of a variable that the job has stopped using, which is a change in Git like any other. */
const UNUSED = 'unused';

/** What a parser made of an `Expanded`. */
export interface Parsed extends Step {
  /** Variables that it declares, and never refers to. */
  readonly unused?: readonly string[];
  readonly job: Job;
  /** With its variables and included files filled in. */
  readonly text: string;
  readonly syntax: Submission['Format'];
  /** The values from Git, as the text of a variable file. */
  readonly storableVariables: string;
  /** The variables that the text declares, each with its default if it has one. */
  readonly declared: readonly { readonly name: string; readonly default: Written | undefined }[];
}

/** For a file that is no template. */
export function unexpanded(file: string, text: string): Expanded {
  return { source: text, locate: inFile(file), unrepeatable: [], outside: [], warnings: [], storable: text };
}

export interface DraftParts {
  readonly trace: Trace;
  /** The job file as it is in Git. */
  readonly text: string;
  readonly variables: JobVariables;
  readonly expanded: Expanded;
  readonly parsed: Parsed;
}

export function assembleDraft({ trace, text, variables, expanded, parsed }: DraftParts): Draft {
  const { job, declared, storableVariables } = parsed;
  const unrepeatable = [...new Set([...expanded.unrepeatable, ...parsed.unrepeatable])];
  const digestOf = gitDigester(variables.tracked, declared, text);
  // A template may still read a variable that the HCL does not.
  const unused = new Set(expanded.source === text ? parsed.unused : []);
  return {
    job,
    text: parsed.text,
    submission: {
      Source: trace.readIgnored ? text : expanded.storable,
      Format: parsed.syntax,
      ...(storableVariables && !trace.readIgnored && { Variables: storableVariables }),
    },
    warnings: warningsFor({
      file: trace.unit.file,
      job,
      source: expanded.source,
      locate: expanded.locate,
      declared: new Set(declared.map(({ name }) => name)),
      unrepeatable,
      ofTemplate: expanded.warnings,
    }),
    gitDigest: (name) => (unused.has(name) ? UNUSED : digestOf(name)),
    outside: [...new Set([...expanded.outside, ...parsed.outside])].sort(),
    repeatable: unrepeatable.length === 0,
  };
}
