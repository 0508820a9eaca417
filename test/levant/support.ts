import { readFileSync } from 'node:fs';
import { functionNames } from '../../src/gotemplate/template.ts';
import { levantFunctions, renderTemplate } from '../../src/levant/template.ts';

export const fixturePath = (name) => new URL(`fixtures/${name}`, import.meta.url);
export const fixture = (name) => readFileSync(fixturePath(name), 'utf8');

/** The templates of a case file: one a line, `⏎` for a line break, under `# headings`. */
export function casesIn(name) {
  let topic = '';
  return fixture(name)
    .split(/\r?\n/)
    .flatMap((line) => {
      if (line.startsWith('# ')) topic = line.slice(2);
      return line === '' || line.startsWith('# ') ? [] : [{ topic, source: line.replaceAll('⏎', '\n') }];
    });
}

const refuse = () => {
  throw new Error('This template was not expected to read anything');
};

const NO_HOST = { env: refuse, readFile: refuse, consulKey: refuse };

export const FUNCTION_NAMES = functionNames(levantFunctions(NO_HOST));

export function render(source, variables = {}, host = {}) {
  return renderTemplate({
    source,
    file: 'job.nomad',
    variables,
    host: { ...NO_HOST, ...host },
  });
}
