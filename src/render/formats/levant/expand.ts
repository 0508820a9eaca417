import { posix } from 'node:path';
import { renderTemplate, type TemplateHost } from '../../../levant/template.js';
import { FileError, positionText } from '../../../model/errors.js';
import { partsOf } from '../../../model/parts.js';
import type { Expanded } from '../../draft.js';
import { fromHcl1 } from './hcl1.js';
import { type Locate, positionFinder } from '../../edits.js';
import { inRepository, type Trace } from '../../inputs.js';
import { checkSize, LIMITS } from '../../limits.js';
import type { Settings } from '../../setting.js';
import { valuesOf } from '../../var-files.js';
import type { JobVariables } from '../../variables.js';
import { ABSENT } from '../../world.js';

const MOST_BLANKS_SHOWN = 5;
const WORK_TO_COPY = { name: 30, part: 6, map: 80 };
const WORK_TO_READ = 3000;

/** Runs a Levant template, recording all that it reads. */
export async function expandTemplate(trace: Trace, source: string, variables: JobVariables): Promise<Expanded> {
  const { file } = trace.unit;
  trace.share.beforeRisk();
  // The template gets a copy of them.
  if (variables.weight > LIMITS.largeRender) await trace.share.runAlone();
  const all = variables.all();
  trace.share.charge(workToCopy(all));
  const host = new Host(trace);
  let suspects: Iterable<string> = all.keys();
  const blame = (names: readonly string[]): void => void (suspects = names);
  try {
    const meter = trace.share;
    const result = await renderTemplate({ source, file, variables: valuesOf(all), host, meter, blame });
    await trace.share.raiseTo(result.text.length);
    if (result.usesAll) trace.noteNow('outside:');
    for (const name of result.usedVariables) variables.use(name);
    const outside = result.usedVariables.filter((name) => variables.isOutside(name));
    const output = fromHcl1({ source: result.text, locate: (line, column) => result.sourcePosition(line, column) });
    return {
      ...output,
      warnings: blanksIn(output.source, output.locate),
      unrepeatable: result.unrepeatable,
      outside,
      storable: outside.length === 0 && !host.tookValue ? output.source : source,
    };
  } catch (error) {
    // Any of them may be the cause, or be quoted in the message.
    trace.noteNow('outside:');
    for (const name of suspects) variables.use(name);
    throw error;
  }
}

function workToCopy(variables: Settings): number {
  let work = variables.size * WORK_TO_COPY.name;
  for (const { value } of variables.values()) {
    const { all, maps } = partsOf(value);
    work += all * WORK_TO_COPY.part + maps * WORK_TO_COPY.map;
  }
  return work;
}

function blanksIn(output: string, locate: Locate): string[] {
  const at = positionFinder(output, locate);
  const warnings: string[] = [];
  for (const { index } of output.matchAll(/<no value>/g)) {
    const warning = `${positionText(at(index))}: "<no value>" is in the output: a variable has no value`;
    if (warnings.push(warning) === MOST_BLANKS_SHOWN) break;
  }
  return warnings;
}

class Host implements TemplateHost {
  /** From the environment or Consul. */
  tookValue = false;

  constructor(private readonly trace: Trace) {}

  env(name: string): string | undefined {
    const value = this.trace.world.env(name);
    this.trace.noteNow(`env:${name}`);
    this.tookValue ||= value !== undefined;
    return value;
  }

  async consulKey(key: string): Promise<string | undefined> {
    this.trace.consulKeys.add(key);
    await this.trace.note(`consul:${key}`);
    const value = await this.trace.world.consul(key);
    this.tookValue ||= value !== undefined;
    return value;
  }

  async readFile(path: string): Promise<string> {
    const { trace } = this;
    const [own = '.', ...others] = trace.world.levantFolders(posix.dirname(trace.unit.file));
    const nearest = inRepository(own, path);
    const reachable = others.filter((folder) => !/^\.\.(\/|$)/.test(posix.join(folder, path)));
    const places = [nearest, ...reachable.map((folder) => inRepository(folder, path))];
    for (const place of places) {
      trace.included.add(place);
      trace.share.charge(WORK_TO_READ);
      const paid = await trace.payAhead('text', place);
      const { text, digest, garbled } = await trace.text(place, () => trace.world.loadText(place));
      // The template's position will be put in front, so the message has to carry this file's own.
      if (garbled) throw new FileError({ file: place }, garbled.message, garbled.hint);
      checkSize(place, text);
      await trace.share.include(place, text.length - paid);
      if (digest !== ABSENT) return text;
    }
    throw new FileError({ file: path }, `there is no such file (looked for ${places.join(', ')})`);
  }
}
