import { posix } from 'node:path';
import { assembleDraft, type Draft } from '../../draft.js';
import type { Format, JobSource } from '../../format.js';
import type { Trace } from '../../inputs.js';
import { startsAsJsonObject } from '../../json.js';
import { JobVariables } from '../../variables.js';
import { hcl } from '../hcl/index.js';
import { outlineJob, parseHclJob } from '../hcl/parse-job.js';
import { json, parseJsonJob } from '../json.js';
import { isLevantTemplate, namesInActions, onlyIncludes, withoutActions } from './actions.js';

/** A Levant template, whose output is a job in HCL or JSON. */
export const levant: Format = {
  recognises: (_file, text) => isLevantTemplate(text),
  holdsJob(file, text, beforeScan) {
    if (onlyIncludes(text)) return true;
    const output = withoutActions(text);
    return (json.recognises(file, output) ? json : hcl).holdsJob(file, output, beforeScan);
  },
  mentions: namesInActions,
  open: (source) => ({ draft: (region) => draft(source, region) }),
};

async function draft(source: JobSource, region: string): Promise<Draft> {
  const { trace, text } = source;
  const variables = await JobVariables.gather(trace, region, () => findLevantFile(trace));
  const expanded = await (await import('./expand.js')).expandTemplate(trace, text, variables);
  const { source: output, locate } = expanded;
  const parsed = startsAsJsonObject(output)
    ? parseJsonJob(trace, expanded)
    : await parseHclJob(source, { outline: outlineJob(trace, output), locate, variables, region });
  return assembleDraft({ trace, text, variables, expanded, parsed });
}

async function findLevantFile(trace: Trace): Promise<string | undefined> {
  const folder = posix.dirname(trace.unit.file);
  await trace.note(`levant:${folder}`);
  return trace.world.levantFile(folder);
}
