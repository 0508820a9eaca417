/**
 * Nomad's parse endpoint has no file functions, so their calls are replaced before the text is sent. A call with
 * literal arguments becomes its result. Any other becomes a lookup in a table of results, which fails on a missing
 * entry with an error that spells out the arguments. The entry is then added, and the text is sent again.
 */
import { posix } from 'node:path';
import { FileError, type Position } from '../../model/errors.js';
import type { ParseError } from '../../model/parse.js';
import type { Value } from '../../model/project.js';
import type { Edit } from '../edits.js';
import { checkSize, counted, inMib, LIMITS } from '../limits.js';
import type { Item } from './body.js';
import { isolate } from './isolate.js';
import { literalsOf, toHcl } from './literal.js';
import type { Call, Outline } from './outline.js';
import type { Span } from './scan.js';

/** Paths are as the job wrote them. */
export interface JobFiles {
  read(path: string): Promise<Uint8Array | undefined>;
  exists(path: string): Promise<boolean>;
  /** Relative to `folder`. */
  list(folder: string, pattern: string): Promise<readonly string[]>;
}

const ANSWERED = new Set(['file', 'filebase64', 'fileexists', 'fileset', 'basename', 'dirname']);
const MACHINE_BOUND = new Set(['abspath', 'pathexpand']);
const EXACT_UTF8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: true });
const QUESTION = /drover-asks:(\d+):([A-Za-z0-9+/=]+)/g;

interface Site {
  readonly call: Call;
  readonly literal: readonly Value[] | undefined;
  /** The `try` and `can` calls around it, which would swallow its question. */
  readonly guards: readonly Call[];
  /** By encoded arguments: the result as HCL, or the failure, which counts only if the call is evaluated. */
  readonly answers: Map<string, string | FileError>;
}

export class FileCalls {
  /** How many questions have been answered so far. */
  answered = 0;
  private readonly sites: readonly Site[];
  private characters: number;

  constructor(
    private readonly outline: Outline,
    private readonly files: JobFiles,
    private readonly at: (offset: number) => Position,
  ) {
    const { calls, scan } = outline;
    this.characters = scan.source.length;
    const bound = calls.find(({ name }) => MACHINE_BOUND.has(name));
    if (bound) {
      const problem = `${bound.name}() would give another result on each machine`;
      throw new FileError(
        at(bound.offset),
        problem,
        'Write the path relative to the job file, or pass it as a variable.',
      );
    }
    const sites: Site[] = [];
    const guards: Call[] = [];
    for (const call of calls) {
      while ((guards.at(-1)?.args.to ?? Infinity) < call.args.from) guards.pop();
      if (call.name === 'try' || call.name === 'can') guards.push(call);
      if (!ANSWERED.has(call.name)) continue;
      sites.push({ call, literal: literalsOf(scan, call.args), guards: [...guards], answers: new Map() });
      if (sites.length <= LIMITS.includedFiles) continue;
      const problem = `more than the limit of ${counted(LIMITS.includedFiles, 'calls of file functions')}`;
      throw new FileError(at(call.offset), problem, 'Use fewer of them.');
    }
    this.sites = sites;
  }

  async answerLiterals(): Promise<void> {
    for (const site of this.sites) {
      if (site.literal) await this.answer(site, Buffer.from(JSON.stringify(site.literal)).toString('base64'));
    }
  }

  /** Answers the questions in `error`. */
  async learnFrom(error: ParseError): Promise<void> {
    for (const { site, key } of this.questionsIn(error)) if (!site.answers.has(key)) await this.answer(site, key);
  }

  /** The failed call behind `error`, if there is one. */
  failureIn(error: ParseError): FileError | undefined {
    return this.questionsIn(error)
      .map(({ site, key }) => site.answers.get(key))
      .find((answer) => answer instanceof FileError);
  }

  edits(): Edit[] {
    return this.sites.flatMap(({ call, literal, answers }, index) => {
      const ask = (key: string): string => `parseint("drover-asks:${index}:${key}", 10)`;
      const [[key, answer] = ['', '']] = answers;
      if (literal) {
        const end = this.outline.scan.tokens[call.args.to]?.end ?? 0;
        return [{ start: call.offset, end, text: typeof answer === 'string' ? answer : ask(key) }];
      }
      const table = [...answers].flatMap(([args, hcl]) => (typeof hcl === 'string' ? [`"${args}" = ${hcl}`] : []));
      const lookup = `try({${table.join(', ')}}[drover_key], ${ask('${drover_key}')})`;
      return this.wrap(call, '([for drover_key in [base64encode(jsonencode([', `]))] : ${lookup}][0])`);
    });
  }

  /** For each call whose question `try` or `can` would swallow, further edits that let it out. */
  *guardProbes(): Iterable<Edit[]> {
    for (const { call, literal, guards } of this.sites) {
      if (literal || guards.length === 0) continue;
      const local = this.localAround(call);
      yield [
        ...guards.flatMap((guard) => this.wrap(guard, '([', guard.name === 'try' ? '][0])' : '] != [])')),
        ...(local ? isolate(this.outline, local) : []),
      ];
    }
  }

  /** For each local that has a call, further edits that keep the failures of other locals from hiding its own. */
  *localProbes(): Iterable<Edit[]> {
    // Both are in the order of the text.
    let next = 0;
    for (const local of this.outline.locals) {
      while ((this.sites[next]?.call.args.from ?? Infinity) <= local.span.from) next++;
      const site = this.sites[next];
      if (site && encloses(local.span, site.call)) yield isolate(this.outline, local);
    }
  }

  private localAround(call: Call): Item | undefined {
    return this.outline.locals.find(({ span }) => encloses(span, call));
  }

  /** Replaces a call's name and parentheses, and keeps its arguments. */
  private wrap({ offset, args }: Call, before: string, after: string): Edit[] {
    const { tokens } = this.outline.scan;
    const close = tokens[args.to]?.start ?? 0;
    return [
      { start: offset, end: tokens[args.from - 1]?.end ?? 0, text: before },
      { start: close, end: close + 1, text: after },
    ];
  }

  private questionsIn(error: ParseError): { site: Site; key: string }[] {
    return [...error.message.matchAll(QUESTION)].flatMap(([, index, key = '']) => {
      const site = this.sites[Number(index)];
      return site ? [{ site, key }] : [];
    });
  }

  private async answer({ call, answers }: Site, key: string): Promise<void> {
    const fail = (problem: string, hint?: string): FileError =>
      new FileError(this.at(call.offset), `${call.name}(): ${problem}`, hint);
    const args = JSON.parse(Buffer.from(key, 'base64').toString()) as Value[];
    let answer;
    try {
      answer = await evaluate(call.name, args, this.files);
    } catch (error) {
      // A read that is not allowed fails the job, and is not for `try` to turn into a default.
      throw error instanceof FileError ? fail(error.message, error.hint) : error;
    }
    answers.set(key, typeof answer === 'string' ? answer : fail(answer.problem, answer.hint));
    this.characters += typeof answer === 'string' ? answer.length : 0;
    if (++this.answered > LIMITS.includedFiles)
      throw fail(`more than the limit of ${counted(LIMITS.includedFiles, 'files')}`);
    if (this.characters > LIMITS.jobCharacters) {
      throw fail(`the included files pass the limit of ${inMib(LIMITS.jobCharacters)}`);
    }
  }
}

function encloses({ from, to }: Span, { args }: Call): boolean {
  return from < args.from && args.to < to;
}

async function evaluate(
  name: string,
  args: readonly Value[],
  files: JobFiles,
): Promise<string | { problem: string; hint?: string }> {
  if (args.length !== (name === 'fileset' ? 2 : 1) || args.some((arg) => typeof arg === 'object')) {
    return { problem: name === 'fileset' ? 'takes a folder and a pattern, as strings' : 'takes one path, as a string' };
  }
  const [path = '', pattern = ''] = args.map(String);
  if (path.length > LIMITS.pathLength) {
    return { problem: `this path is longer than the limit of ${counted(LIMITS.pathLength, 'characters')}` };
  }
  if (name === 'basename') return toHcl(posix.basename(path) || path.slice(0, 1) || '.');
  if (name === 'dirname') return toHcl(posix.join(path.slice(0, path.lastIndexOf('/') + 1), '.'));
  if (name === 'fileexists') return toHcl(await files.exists(path));
  if (name === 'fileset') return `convert(${toHcl(await files.list(path, pattern))}, set(string))`;
  const bytes = await files.read(path);
  if (!bytes) return { problem: `there is no file "${path}"`, hint: 'Paths are relative to the job file.' };
  checkSize(path, bytes);
  if (name === 'filebase64') return `"${Buffer.from(bytes).toString('base64')}"`;
  // In HCL, a control character takes six.
  const controls = bytes.reduce((count, byte) => count + (byte < 9 || (byte > 13 && byte < 32) ? 1 : 0), 0);
  if (bytes.length + 5 * controls > LIMITS.jobCharacters) {
    throw new FileError(
      { file: path },
      `as text it passes the limit of ${inMib(LIMITS.jobCharacters)}`,
      'Use filebase64() for it.',
    );
  }
  try {
    return toHcl(EXACT_UTF8.decode(bytes));
  } catch {
    return { problem: `"${path}" is not UTF-8 text`, hint: 'Use filebase64() for it.' };
  }
}
