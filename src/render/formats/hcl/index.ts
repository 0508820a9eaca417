import { hasJobLikeEnding } from '../../discover.js';
import { assembleDraft, unexpanded } from '../../draft.js';
import type { Format, JobFile, JobSource } from '../../format.js';
import { blocks, readBody } from '../../hcl/body.js';
import { plainAttribute } from '../../hcl/outline.js';
import { scan } from '../../hcl/scan.js';
import { startsAsJsonObject } from '../../json.js';
import { JobVariables } from '../../variables.js';
import { json } from '../json.js';
import { GROUP_OR_TASK, holdsMistypedJob } from './mistyped-job.js';
import { outlineJob, parseHclJob } from './parse-job.js';

/** `job`, a label and a brace. A comment, a heredoc, an escape or an interpolation on the way is left to the scanner. */
const MAY_OPEN_JOB =
  /\bjob(?=[\s"])[ \t\r]*(?:\/\*|<<|"[^"\n\\$%]*[\\$%]|(?:"[^"\n\\$%]*"|[^\s"{/]+)[ \t\r]*(?:\{|\/\*))/;

/** A job in HCL2, which Nomad parses. */
export const hcl: Format = {
  recognises: () => true,
  holdsJob,
  *mentions(text) {
    for (const [, name = ''] of text.matchAll(/\b(?:variable[ \t]+"?|var\.)([\p{L}\p{N}_-]+)/gu)) yield name;
  },
  // `format = "hcl"` is how people turn templating off, also for a folder that has JSON jobs among the others.
  open: (source) => (startsAsJsonObject(source.text) ? json.open(source) : open(source)),
};

function open(source: JobSource): JobFile {
  const { trace, text } = source;
  const outline = outlineJob(trace, text);
  return {
    region: plainAttribute(outline, 'region'),
    async draft(region) {
      const variables = await JobVariables.gather(trace, region);
      const expanded = unexpanded(trace.unit.file, text);
      const parsed = await parseHclJob(source, { outline, locate: expanded.locate, variables, region });
      return assembleDraft({ trace, text, variables, expanded, parsed });
    },
  };
}

function holdsJob(file: string, text: string, beforeScan: () => void): boolean {
  const isJobLike = hasJobLikeEnding(file);
  const hasJobLine = isJobLike && /^job[ \t]+"/m.test(text);
  if (!hasJobLine && !MAY_OPEN_JOB.test(text) && !GROUP_OR_TASK.test(text)) return false;
  beforeScan();
  const scanned = scan(text);
  const body = readBody(scanned);
  if (blocks(body.items, 'job').some(({ labels }) => labels.length === 1)) return true;
  if (body.error !== null && hasJobLine) return true;
  return holdsMistypedJob(scanned, body, { isJobLike });
}
