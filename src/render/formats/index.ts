import type { JobFormat } from '../../model/project.js';
import { hasJobLikeName, isBinary } from '../discover.js';
import type { Format, JobFile, JobSource } from '../format.js';
import { checkSize, LIMITS } from '../limits.js';
import { hcl } from './hcl/index.js';
import { json } from './json.js';
import { levant } from './levant/index.js';
import { pack } from './pack/index.js';

/** The first that recognises a file has it. A template comes before what it expands to. */
const FORMATS: Readonly<Record<JobFormat | 'pack', Format>> = { pack, levant, json, hcl };

function detect(file: string, text: string): Format {
  return Object.values(FORMATS).find((format) => format.recognises(file, text)) ?? hcl;
}

/** A job that is not in the format that drover.toml `named` still counts, so that it is refused and not passed over. */
export function holdsJob(
  file: string,
  whole: string,
  named: JobFormat | null,
  beforeScan = (): void => undefined,
): boolean {
  if (isBinary(whole) && !hasJobLikeName(file)) return false;
  // UTF-16 without its mark reads so, and is to be refused as well.
  const text = startOf(whole).replaceAll('\0', '');
  const detected = detect(file, text);
  return [...new Set([named ? FORMATS[named] : detected, detected])].some((format) =>
    format.holdsJob(file, text, beforeScan),
  );
}

/** A longer file can only be refused, and its start shows whether it should be. */
function startOf(text: string): string {
  return text.slice(0, LIMITS.fileBytes);
}

export async function openJobFile(source: JobSource): Promise<JobFile> {
  const { trace, text } = source;
  const { file, settings } = trace.unit;
  checkSize(file, text);
  await trace.share.open(text.length);
  const named = settings.pack ? 'pack' : settings.format;
  return (named ? FORMATS[named] : detect(file, text)).open(source);
}

/** The variables that the text may ask for, in any format. */
export function mentionedVariables(text: string): Set<string> {
  const readers = new Set(Object.values(FORMATS).map(({ mentions }) => mentions));
  return new Set([...readers].flatMap((mentions) => [...mentions(startOf(text))]));
}
