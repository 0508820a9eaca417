import { FileError, type Position, positionText } from '../../model/errors.js';
import type { Job } from '../../model/job.js';
import { type Diagnostic, ParseError } from '../../model/parse.js';
import { lineAndColumn, offsetAt } from '../../model/position.js';
import { applyEdits, type Edit, type Edited, type Locate, positionFinder } from '../edits.js';
import { inMib, LIMITS } from '../limits.js';
import { isTypoOf } from '../typos.js';
import { asDefaults, type Assignment, variablesText } from './assign.js';
import { readBody } from './body.js';
import { FileCalls, type JobFiles } from './file-calls.js';
import type { Outline } from './outline.js';

const DIAGNOSTICS_SHOWN = 3;
/** A token costs each round as much as this many characters of plain text. */
const CHARACTERS_PER_TOKEN = 10;

export interface HclJob {
  readonly file: string;
  readonly outline: Outline;
  readonly locate: Locate;
  readonly assignments: readonly Assignment[];
  readonly files: JobFiles;
  parse(hcl: string, variables: string): Promise<Job>;
}

/** Has Nomad parse the job. `text` has its variables and files filled in. Throws a `FileError` if it is at fault. */
export async function parseHcl(request: HclJob): Promise<{ job: Job; text: string }> {
  const { file, outline, assignments } = request;
  const { source, error: broken } = outline.scan;
  const at = positionFinder(source, request.locate);
  // Also keeps from Nomad what is nested deep enough to overflow its stack.
  if (broken) throw new FileError(at(broken.offset), broken.message);
  if (!outline.job) {
    const { items, error } = readBody(outline.scan);
    if (error) throw new FileError(at(error.offset), error.message);
    const slip = items.find(({ name }) => isTypoOf(name, 'job'));
    if (slip) throw new FileError(at(slip.offset), 'this does not start a job block', 'Write job "NAME" {.');
    const hint = 'To remove a job, delete its file. If this is no job file, exclude it in drover.toml.';
    throw new FileError({ file }, 'there is no job block in this file', hint);
  }
  const calls = new FileCalls(outline, request.files, at);
  await calls.answerLiterals();

  // Blank lines number the variables after the job, which is the only way to tell whose line a diagnostic names.
  const firstVariableLine = lineAndColumn(source, source.length).line + 2;
  const variables = assignments.length > 0 ? '\n'.repeat(firstVariableLine - 1) + variablesText(assignments) : '';
  let [rounds, sent] = [0, 0];
  const attempt = async (edits: readonly Edit[]): Promise<Attempt> => {
    const edited = applyEdits(source, [...calls.edits(), ...edits]);
    sent += edited.text.length + variables.length + outline.scan.tokens.length * CHARACTERS_PER_TOKEN;
    if (++rounds > LIMITS.pathRounds || sent > LIMITS.sentCharacters) throw unsettled(file);
    // A heredoc needs a line break after its end.
    return { edited, result: await request.parse(`${edited.text}\n`, variables).catch(keepParseError) };
  };

  const { edited, result } = await settle(calls, attempt);
  if (result instanceof ParseError) throw explain(result, request, edited, firstVariableLine);
  const edits = [...calls.edits(), ...asDefaults(outline.scan, assignments)];
  return { job: result, text: applyEdits(source, edits).text };
}

function unsettled(file: string): FileError {
  const limit = `${LIMITS.pathRounds} parses, or ${inMib(LIMITS.sentCharacters)} of text in all`;
  const problem = `its computed paths are not settled within the limit of ${limit}`;
  return new FileError({ file }, problem, 'Use fewer of them, and none that is random.');
}

interface Attempt {
  readonly edited: Edited;
  readonly result: Job | ParseError;
}

/** Parses until no file call has a question left. Throws if one that counts has failed. */
async function settle(calls: FileCalls, attempt: (edits: readonly Edit[]) => Promise<Attempt>): Promise<Attempt> {
  const probe = async (probes: Iterable<Edit[]>): Promise<ParseError[]> => {
    const errors = [];
    for (const edits of probes) {
      const { result } = await attempt(edits);
      if (!(result instanceof ParseError)) continue;
      await calls.learnFrom(result);
      errors.push(result);
    }
    return errors;
  };
  for (;;) {
    const before = calls.answered;
    await probe(calls.guardProbes());
    const last = await attempt([]);
    const errors = [];
    if (last.result instanceof ParseError) {
      await calls.learnFrom(last.result);
      errors.push(...(calls.answered === before ? await probe(calls.localProbes()) : []), last.result);
    }
    if (calls.answered > before) continue;
    const failed = errors.map((error) => calls.failureIn(error)).find((error) => error !== undefined);
    if (failed) throw failed;
    return last;
  }
}

function keepParseError(error: unknown): ParseError {
  if (error instanceof ParseError) return error;
  throw error;
}

function explain({ diagnostics }: ParseError, request: HclJob, edited: Edited, firstVariableLine: number): FileError {
  const { file, outline, locate, assignments } = request;
  const at = positionFinder(outline.scan.source, locate);
  const unsetNames = new Set(diagnostics.map(({ unsetVariable }) => unsetVariable));
  const unset = outline.variables.filter(({ name }) => unsetNames.has(name));
  if (unset[0]) {
    const problem = `no value for ${unset.map(({ name }) => `"${name}"`).join(', ')}`;
    return new FileError(at(unset[0].offset), problem, 'Give it a default, or set it in drover.toml or with --var.');
  }

  const place = ({ line, column, message }: Diagnostic): { position: Position; text: string } => {
    const text = message.replace(/\.$/, '');
    if (line === null) return { position: { file }, text };
    if (line < firstVariableLine) {
      return { position: at(edited.original(offsetAt(edited.text, { line, column: column ?? 1 }))), text };
    }
    let next = firstVariableLine;
    const culprit = assignments.find(({ hcl }) => (next += hcl.split('\n').length) > line) ?? assignments.at(-1);
    if (!culprit) return { position: { file }, text };
    const { declaration, setting } = culprit;
    return {
      position: at(declaration.offset),
      text: `"${declaration.name}" from ${positionText(setting.position)}: ${text}`,
    };
  };
  const [first = { position: { file }, text: 'Nomad refuses it' }, ...rest] = diagnostics
    .slice(0, DIAGNOSTICS_SHOWN)
    .map(place);
  const more = diagnostics.length > DIAGNOSTICS_SHOWN ? [`and ${diagnostics.length - DIAGNOSTICS_SHOWN} more`] : [];
  const others = rest.map(({ position, text }) => `${positionText(position)}: ${text}`);
  return new FileError(first.position, [first.text, ...others, ...more].join('; '));
}
