import type { RenderedJob } from '../model/desired.js';
import { FileError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import type { Job, Submission } from '../model/job.js';
import type { JobParser } from '../model/parse.js';
import { hasJsonName, isJson, isLevantTemplate } from './discover.js';
import { inFile, type Locate } from './edits.js';
import { gitDigester } from './git-values.js';
import { assign, type Assignment, variablesText } from './hcl/assign.js';
import { attribute, sourceOf } from './hcl/body.js';
import { literalOf } from './hcl/literal.js';
import { type Outline, outline, plainAttribute } from './hcl/outline.js';
import { parseHcl } from './hcl/parse.js';
import type { Trace } from './inputs.js';
import { readJsonJob } from './json-job.js';
import { checkSize } from './limits.js';
import { JobVariables } from './variables.js';
import { UNREPEATABLE_CALLS, warningsFor } from './warnings.js';

/** What a job file comes to with one region's variables, before it is known where the job goes. */
export interface Draft extends RenderedJob {
  readonly outside: readonly string[];
  readonly repeatable: boolean;
}

/** A job file's text after templating. */
export interface Expanded {
  readonly source: string;
  readonly locate: Locate;
  readonly unrepeatable: readonly string[];
  readonly outside: readonly string[];
  /** False if it holds a value from outside Git. */
  readonly storable: boolean;
}

/** A job file that is ready to be rendered for any region. */
export class JobFile {
  readonly templated: boolean;
  /** Undefined for JSON and for a template. */
  readonly outline: Outline | undefined;
  /** What is known of the job's identity without parsing it; it improves as a template is expanded. */
  guess: Partial<JobKey> = {};

  constructor(
    private readonly trace: Trace,
    private readonly text: string,
    private readonly parse: JobParser,
  ) {
    checkSize(trace.unit.file, text);
    const { format } = trace.unit.settings;
    this.templated = format === 'levant' || (format === null && isLevantTemplate(text));
    const json =
      format === 'json' || isJson(text) || (format === null && hasJsonName(trace.unit.file) && !/^job\s/m.test(text));
    this.outline = this.templated || json ? undefined : this.survey(text);
    trace.texts.push(text);
  }

  async draft(region: string): Promise<Draft> {
    const { trace, templated } = this;
    const { file } = trace.unit;
    const variables = await JobVariables.gather(trace, region, templated);
    const expanded: Expanded = templated
      ? await (await import('./template.js')).expandTemplate(trace, this.text, variables)
      : { source: this.text, locate: inFile(file), unrepeatable: [], outside: [], storable: true };
    const { source, locate } = expanded;
    const shape = this.outline ?? (templated && !isJson(source) ? this.survey(source) : undefined);
    const assignments = (shape?.variables ?? []).flatMap((declaration) => {
      const given = variables.use(declaration.name);
      return given ? [assign(declaration, given)] : [];
    });
    const { job, text } = shape
      ? await this.parseHcl(shape, locate, assignments, region)
      : { job: readJsonJob(source, file, locate), text: source };

    const calls = (shape?.calls ?? []).map(({ name }) => name).filter((name) => UNREPEATABLE_CALLS.has(name));
    const unrepeatable = [...new Set([...expanded.unrepeatable, ...calls])];
    const used = assignments.map(({ declaration }) => declaration.name).filter((name) => shape?.refersTo(name));
    const stored = variablesText(assignments.filter(({ declaration }) => !variables.isOutside(declaration.name)));
    const submission: Submission = {
      Source: expanded.storable && !trace.readIgnored ? source : this.text,
      Format: shape ? 'hcl2' : 'json',
      ...(stored && !trace.readIgnored && { Variables: stored }),
    };
    return {
      job,
      text,
      submission,
      warnings: warningsFor({ file, job, source, locate, outline: shape, templated, unrepeatable }),
      isInGit: containedIn(trace.texts),
      gitDigest: gitDigester(variables.tracked, shape, this.text),
      outside: [...new Set([...expanded.outside, ...used.filter((name) => variables.isOutside(name))])].sort(),
      repeatable: unrepeatable.length === 0,
    };
  }

  private survey(source: string): Outline {
    const shape = outline(source);
    const named = attribute(shape.jobItems, 'id') ? plainAttribute(shape, 'id') : shape.job?.labels[0];
    this.guess = {
      id: named || undefined,
      namespace: plainAttribute(shape, 'namespace'),
      region: plainAttribute(shape, 'region'),
    };
    return shape;
  }

  private async parseHcl(
    shape: Outline,
    locate: Locate,
    assignments: readonly Assignment[],
    region: string,
  ): Promise<{ job: Job; text: string }> {
    const { trace } = this;
    const { file, settings } = trace.unit;
    this.guess = { ...this.guess, namespace: this.guess.namespace ?? namespaceVariable(shape, assignments) };
    const namespace = this.guess.namespace ?? settings.namespace ?? trace.world.scene.defaults.namespace;
    const parsed = await parseHcl({
      file,
      outline: shape,
      locate,
      assignments,
      files: trace.jobFiles(),
      parse: (hcl, variables) => this.parse({ hcl, variables, namespace, region }),
    });
    if (!parsed.job?.ID) throw new FileError({ file }, 'the job has no name', 'Write job "NAME" { … }.');
    return parsed;
  }
}

function containedIn(texts: readonly string[]): (value: string) => boolean {
  return (value) => texts.some((text) => text.includes(value));
}

/** The value behind `namespace = var.NAME`. */
function namespaceVariable(
  { scan, jobItems, variables }: Outline,
  assignments: readonly Assignment[],
): string | undefined {
  const item = attribute(jobItems, 'namespace');
  const name = item && /^(?:"\$\{)?var\.([\w-]+)(?:\}")?$/.exec(sourceOf(scan, item.span))?.[1];
  const fallback = variables.find((declaration) => declaration.name === name)?.default;
  const given = assignments.find(({ declaration }) => declaration.name === name)?.setting.value;
  const value = given ?? (fallback && literalOf(scan, fallback));
  return typeof value === 'string' && value !== '' ? value : undefined;
}
