import type { JobFormat } from '../../model/project.js';
import { isBinary } from '../discover.js';
import type { Format, JobFile, JobSource } from '../format.js';
import { checkSize } from '../limits.js';
import { hcl } from './hcl/index.js';
import { json } from './json.js';
import { levant } from './levant/index.js';

/** The first that recognises a file has it. A template comes before what it expands to. */
const FORMATS: Readonly<Record<JobFormat, Format>> = { levant, json, hcl };

function detect(file: string, text: string): Format {
  return Object.values(FORMATS).find((format) => format.recognises(file, text)) ?? hcl;
}

/** A job that is not in the format that drover.toml `named` still counts, so that it is refused and not passed over. */
export function holdsJob(file: string, text: string, named: JobFormat | null): boolean {
  if (isBinary(text)) return false;
  const detected = detect(file, text);
  return [...new Set([named ? FORMATS[named] : detected, detected])].some((format) => format.holdsJob(file, text));
}

export function openJobFile(source: JobSource): JobFile {
  const { trace, text } = source;
  const { file, settings } = trace.unit;
  checkSize(file, text);
  trace.texts.push(text);
  return (settings.format ? FORMATS[settings.format] : detect(file, text)).open(source);
}

/** The variables that the text may ask for, in any format. */
export function mentionedVariables(text: string): Set<string> {
  return new Set(Object.values(FORMATS).flatMap((format) => [...format.mentions(text)]));
}
