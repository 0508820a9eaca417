import { existsSync } from 'node:fs';
import { readdir, writeFile } from 'node:fs/promises';
import { LEVANT_FILES } from '../../levant/autoload.js';
import { createConsulReader } from '../../levant/consul.js';
import { nestVariables } from '../../levant/nest.js';
import { renderTemplate, type RenderedTemplate, type TemplateHost } from '../../levant/template.js';
import { decodeFile } from '../../model/encoding.js';
import { describeError, DroverError, positionText } from '../../model/errors.js';
import { lineAndColumn } from '../../model/position.js';
import type { Variables } from '../../model/project.js';
import { PublicText } from '../../model/public-text.js';
import { MASK } from '../../model/secrets.js';
import { LIMITS } from '../../render/limits.js';
import { valuesIn, withParts } from '../../model/value-parts.js';
import { provenMessage } from '../../render/proven-message.js';
import { isOrdinary, type Named, namedIn } from '../../render/secret-names.js';
import { readVarText, valuesOf } from '../../render/var-files.js';
import { fileProblem, isOutsideGit, readBytes } from './files.js';
import type { Flags } from './flags.js';
import type { Log } from './log.js';

export interface Rendered extends RenderedTemplate {
  readonly file: string;
  /** The template, and every file that it read from Git. */
  readonly publicText: PublicText;
  readonly files: readonly string[];
}

export async function render(flags: Flags, log: Log): Promise<boolean> {
  const { text } = await renderFromFlags(flags, log);
  const out = flags.text('out');
  if (out === undefined) process.stdout.write(text);
  else await writeFile(out, text).catch((error: unknown) => Promise.reject(fileProblem(`write ${out}`, error)));
  return true;
}

/** Renders the template that the command line names. It may read any file, environment variable and Consul key. */
export async function renderFromFlags(flags: Flags, log: Log): Promise<Rendered> {
  const [texts, files, named]: [string[], string[], Named[]] = [[], [], []];
  const file = await templateOf(flags);
  const readFile = async (path: string): Promise<string> => {
    const text = decodeFile(path, await readBytes(path, LIMITS.fileBytes));
    if (path === file || !(await isOutsideGit(path))) texts.push(text);
    else {
      for (const value of valuesIn(text)) log.secrets.add(value);
      named.push(...namedIn(path, text));
    }
    files.push(path);
    log.write('debug', `read ${path}`);
    return text;
  };
  const secret = (name: string, value: string | undefined): string | undefined => {
    if (value?.trim()) for (const part of withParts(value.trim())) log.secrets.add(part);
    named.push(...namedIn(name, value ?? ''));
    return value;
  };
  const consul = createConsulReader(process.env, flags.text('consul-address'));
  const host: TemplateHost = {
    readFile,
    env: (name) => secret(name, Object.hasOwn(process.env, name) ? process.env[name] : undefined),
    async consulKey(key) {
      const value = secret(key, await consul(key));
      const shown = log.masks && named.length > 1 && !new PublicText(texts).has(key) ? MASK : key;
      log.write('debug', `the Consul key ${shown} is ${value === undefined ? 'not set' : 'set'}`);
      return value;
    },
  };

  const source = await readFile(file);
  let variables: Variables = {};
  for (const path of varFilesOf(flags))
    variables = { ...variables, ...valuesOf((await readVarText(path, await readFile(path))).settings) };
  const pairs = flags.pairs('var');
  for (const [name, value] of pairs) secret(name, value);
  const given = nestVariables(pairs);
  const publicText = new PublicText(() => [...texts, ...pairs.map(([name]) => name)]);
  const rendered = await renderTemplate({ source, file, variables: { ...variables, ...given }, host }).catch(
    (error: unknown) => Promise.reject(provenError(error, { publicText, files }, log)),
  );
  log.isOpen = (id) => isOrdinary(id, named, publicText);
  warnOfBlank(rendered, log);
  return { ...rendered, file, publicText, files };
}

/** A template can make anything of a value, and an error can quote that. */
export function provenError(error: unknown, known: Pick<Rendered, 'publicText' | 'files'>, log: Log): unknown {
  if (!(error instanceof DroverError) || !log.masks || log.secrets.size === 0) return error;
  const evidence = { ...known, secrets: [...log.secrets], hint: 'Add -show-secrets to see what is masked.' };
  return new DroverError(provenMessage(describeError(error), evidence));
}

function warnOfBlank({ text, sourcePosition }: RenderedTemplate, log: Log): void {
  const offset = text.indexOf('<no value>');
  if (offset < 0) return;
  const { line, column } = lineAndColumn(text, offset);
  log.write(
    'warn',
    `${positionText(sourcePosition(line, column))}: a variable has no value, so the output says "<no value>"`,
  );
}

async function templateOf({ operands }: Flags): Promise<string> {
  if (operands.length > 1) {
    throw new DroverError(
      `expected one template, but got ${operands.length} arguments`,
      'A switch takes its value after "=", as in -force=true.',
    );
  }
  const found = operands.length > 0 ? operands : (await readdir('.')).filter((name) => name.endsWith('.nomad'));
  if (found.length === 1 && found[0] !== undefined) return found[0];
  const problem = found.length === 0 ? 'there is no *.nomad file here' : `there are ${found.length} *.nomad files here`;
  throw new DroverError(problem, 'Name the template after the flags.');
}

function varFilesOf(flags: Flags): readonly string[] {
  const named = flags.all('var-file');
  return named.length > 0 ? named : LEVANT_FILES.filter((name) => existsSync(name)).slice(0, 1);
}
