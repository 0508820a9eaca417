import type { z } from 'zod';
import { FileError } from '../model/errors.js';
import { nearest, oneLine, truncate } from '../model/text.js';
import { lineFinder, type KeyPath } from '../toml/lines.js';

export { parseToml } from '../toml/parse.js';

/** A TOML file's name, as errors give it, and its text. */
export interface TomlSource {
  readonly file: string;
  readonly text: string;
}

const KINDS: Readonly<Record<string, string>> = {
  string: 'text in quotes',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a table',
  record: 'a table',
};

/**
 * `data` as `schema` reads it, or a `FileError` with the line of the first mistake. Use `z.strictObject`, so that
 * unknown keys are caught. A schema's own messages follow the key's name ("must be ..."). No value is quoted.
 */
export function validate<Schema extends z.ZodType>(
  schema: Schema,
  data: unknown,
  source: TomlSource,
): z.output<Schema> {
  const result = schema.safeParse(data, { error: wordIssue });
  if (result.success) return result.data;
  const issues = result.error.issues.flatMap(closestIssues);
  // A misspelt key also leaves the right one missing, and the spelling is the cause.
  const unknown = issues.find((issue) => issue.code === 'unrecognized_keys');
  if (!unknown) throw keyError(source, issues[0]?.path ?? [], issues[0]?.message ?? 'is not valid');
  const [key = ''] = unknown.keys;
  const position = { file: source.file, line: lineFinder(source.text)([...unknown.path, key]) };
  const where = unknown.path.length > 0 ? ` in ${pathText(unknown.path)}` : '';
  throw new FileError(position, `unknown key ${quote(key)}${where}`, unknown.message);
}

/** An error about the key at `path`, with its line. `problem` follows the key's name. */
export function keyError({ file, text }: TomlSource, path: KeyPath, problem: string, hint?: string): FileError {
  return new FileError({ file, line: lineFinder(text)(path) }, `${pathText(path)} ${problem}`.trim(), hint);
}

/** A user's text, fit for a message. */
export function quote(text: string): string {
  return `"${truncate(oneLine(text), 100)}"`;
}

/** `jobs[2].region.us`, counting from 1. */
function pathText(path: KeyPath): string {
  const parts = path.map((key) =>
    typeof key === 'number' ? `[${key + 1}]` : `.${truncate(oneLine(String(key)), 100)}`,
  );
  return parts.join('').slice(1);
}

/** For a union, the issues of the one choice that was evidently meant; for a table's key, what is wrong with it. */
function closestIssues(issue: z.core.$ZodIssue): z.core.$ZodIssue[] {
  const choices = issue.code === 'invalid_union' ? issue.errors : issue.code === 'invalid_key' ? [issue.issues] : [];
  const meant = choices.find(
    (issues) => !issues.some(({ code, path }) => code === 'invalid_type' && path.length === 0),
  );
  return meant?.flatMap((inner) => closestIssues({ ...inner, path: [...issue.path, ...inner.path] })) ?? [issue];
}

function wordIssue(issue: z.core.$ZodRawIssue): string {
  switch (issue.code) {
    case 'unrecognized_keys': {
      const known = Object.keys((issue.inst as z.ZodObject).shape);
      const guess = nearest(issue.keys[0] ?? '', known);
      return guess ? `Did you mean "${guess}"?` : `The keys known here are: ${known.join(', ')}.`;
    }
    case 'invalid_type':
      return issue.input === undefined ? 'is missing' : `must be ${KINDS[issue.expected] ?? issue.expected}`;
    case 'invalid_value':
      return `must be ${issue.values.map((value) => JSON.stringify(value)).join(' or ')}`;
    case 'too_small':
      if (issue.origin !== 'number' && issue.minimum === 1) return 'must not be empty';
      return `must be ${issue.inclusive ? 'at least' : 'more than'} ${issue.minimum}${unitOf(issue.origin)}`;
    case 'too_big':
      return `must be ${issue.inclusive ? 'at most' : 'less than'} ${issue.maximum}${unitOf(issue.origin)}`;
    case 'invalid_format':
      return issue.format === 'regex' ? `must match ${issue.pattern}` : `must be a valid ${issue.format}`;
    default:
      return 'is not valid';
  }
}

function unitOf(origin: string): string {
  return origin === 'string' ? ' characters long' : origin === 'array' ? ' items long' : '';
}
