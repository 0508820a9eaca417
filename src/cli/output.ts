import { mkdir, writeFile } from 'node:fs/promises';
import { dirname } from 'node:path';
import { choiceOption, type Settings } from '../config/settings.js';
import { DroverError, describeError } from '../model/errors.js';
import { type Named, publicEntries } from '../model/report.js';
import { oneLine } from '../model/text.js';
import { type Format, type FormatOptions, FORMATS, formatOfFile, jsonText } from '../report/formats/index.js';
import { useColor } from './terminal/color.js';

export function print(text: string): void {
  if (text !== '') process.stdout.write(text.endsWith('\n') ? text : `${text}\n`);
}

export function printJson<Entry extends Named>(
  commit: string | null,
  entries: readonly Entry[],
  more: object = {},
): void {
  print(jsonText({ schema: 1, commit, ...publicEntries(entries), ...more }));
}

export function warn(text: string): void {
  process.stderr.write(`warning: ${oneLine(text)}\n`);
}

export function stdoutStyle({ env }: Settings): { color: boolean } {
  return { color: useColor(process.stdout, env) };
}

type Formatter = (format: Format, options: FormatOptions) => Promise<string>;

/** Checks `--format` now, and returns what writes the report. With `--output`, stdout still gets the usual one. */
export function reportWriter(settings: Settings): (format: Formatter) => Promise<void> {
  const { format: named, output, json } = settings.options;
  const chosen = choiceOption('format', named, FORMATS);
  const usual = json ? 'json' : 'terminal';
  if (json && output === undefined && (chosen ?? 'json') !== 'json') {
    throw new DroverError(`--json and --format ${chosen} both want stdout`, 'Drop one, or add --output FILE.');
  }
  return async (format) => {
    print(await format(output === undefined ? (chosen ?? usual) : usual, stdoutStyle(settings)));
    if (output === undefined) return;
    const text = await format(chosen ?? formatOfFile(output) ?? usual, {
      color: false,
    });
    try {
      await mkdir(dirname(output), { recursive: true });
      await writeFile(output, text);
    } catch (error) {
      throw new DroverError(`cannot write the report: ${describeError(error)}`, 'Check --output.');
    }
  };
}
