import type { TemplateSource } from '../gotemplate/sources.js';
import { SPEW } from '../gotemplate/spew.js';
import { isLeftOutOfSprig, SPRIG } from '../gotemplate/sprig/index.js';
import { type GoTemplate, runTemplate, type TemplateOutput } from '../gotemplate/template.js';
import type { GoValue } from '../gotemplate/values.js';
import { nearest } from '../model/text.js';
import { PackContext, type PackData } from './context.js';
import { CONTEXT_FUNCTIONS, PACK, type PackHost, readingFunctions, withoutBlanks } from './functions.js';

export { ParsedFiles } from '../gotemplate/sources.js';
export type { PackData, PackHost, TemplateSource };

export interface PackTemplateInput extends Pick<GoTemplate, 'source' | 'file' | 'helpers' | 'meter' | 'parsed'> {
  /** The pack that has the template. */
  readonly pack: PackData;
  /** The one that is deployed: the same, or one that depends on it. */
  readonly top: PackData;
  readonly host: PackHost;
}

export interface RenderedPackTemplate extends TemplateOutput {
  /** As `pack` names them. */
  readonly usedVariables: readonly string[];
  /** What it read of its context, and found nothing. */
  readonly missing: readonly string[];
}

/** Renders one template of a pack. It throws as `runTemplate` does. */
export async function renderPackTemplate(input: PackTemplateInput): Promise<RenderedPackTemplate> {
  const { pack, top, host } = input;
  let context: PackContext | undefined;
  const data = (called: ReadonlySet<string>): GoValue => {
    context = new PackContext(pack);
    const isPresentKind = [...Object.keys(CONTEXT_FUNCTIONS), 'fileRelative'].some((name) => called.has(name));
    return isPresentKind ? context : context.asOlder({ isTop: pack === top });
  };
  const functions = [SPEW, SPRIG, CONTEXT_FUNCTIONS, PACK, readingFunctions(host, top.path)];
  const output = await runTemplate({ data, functions, hintFor, ...input });
  return {
    text: withoutBlanks(output.text),
    unrepeatable: output.unrepeatable,
    sourcePosition: output.sourcePosition,
    usedVariables: context?.used() ?? [],
    missing: context?.missing() ?? [],
  };
}

function hintFor(name: string, known: readonly string[]): string {
  const near = isLeftOutOfSprig(name) ? undefined : nearest(name, known);
  return near ? `Did you mean "${near}"?` : 'docs/nomad-pack.md lists the functions.';
}
