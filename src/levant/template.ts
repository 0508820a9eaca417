import type { FunctionTable } from '../gotemplate/functions.js';
import { SPEW } from '../gotemplate/spew.js';
import { isLeftOutOfSprig, SPRIG } from '../gotemplate/sprig/index.js';
import { type GoTemplate, runTemplate, type TemplateOutput } from '../gotemplate/template.js';
import type { GoValue } from '../gotemplate/values.js';
import { WatchedVariables } from '../gotemplate/watched.js';
import type { Variables } from '../model/project.js';
import { compareText, nearest } from '../model/text.js';
import { LEVANT } from './functions.js';
import { readingFunctions, type TemplateHost } from './reads.js';

export type { TemplateHost };

export interface TemplateInput extends Pick<GoTemplate, 'source' | 'file' | 'meter'> {
  readonly variables: Variables;
  readonly host: TemplateHost;
  /** Is told which variables could have had a part in a failure, before that is thrown. */
  readonly blame?: (names: readonly string[]) => void;
}

export interface RenderedTemplate extends TemplateOutput {
  /** The top-level names that it read, set or not. A template that takes `.` as a whole reads them all. */
  readonly usedVariables: string[];
  /** True if it took `.` as a whole, so that one more variable would change it. */
  readonly usesAll: boolean;
}

/** What Levant adds to Go's functions. Sprig's `slice` replaces Go's, as it does there. */
export function levantFunctions(host: TemplateHost): FunctionTable[] {
  return [readingFunctions(host), LEVANT, SPEW, SPRIG];
}

/** Renders a Levant template. It throws as `runTemplate` does. */
export async function renderTemplate({
  variables,
  host,
  blame,
  ...template
}: TemplateInput): Promise<RenderedTemplate> {
  const root = new WatchedVariables();
  const data = (): GoValue => root.fill(variables);
  const output = await runTemplate({ ...template, data, functions: levantFunctions(host), hintFor }).catch(
    (error: unknown) => {
      blame?.([...root.used]);
      throw error;
    },
  );
  return { ...output, usedVariables: [...root.used].sort(compareText), usesAll: root.listed };
}

function hintFor(name: string, known: readonly string[]): string {
  const near = isLeftOutOfSprig(name) ? undefined : nearest(name, known);
  return near ? `Did you mean "${near}"? A variable starts with a dot.` : 'docs/levant.md lists the functions.';
}
