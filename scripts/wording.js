// Collects Drover's own wording for src/render/wording.ts. It is read from the source at each build, so it is never stale.
import { readdirSync, readFileSync } from 'node:fs';
import { join, sep } from 'node:path';

/** Those whose errors can end a render. */
const FOLDERS = ['render', 'gotemplate', 'levant', 'pack', 'glob', 'source', 'model', 'consul', join('cli', 'levant')];
const COMMENT = /^\s*(\/\/|\/?\*|import |\} from ).*/gm;
const LITERAL = /'((?:[^'\\\n]|\\.)*)'|"((?:[^"\\\n]|\\.)*)"|`((?:\$\{(?:[^{}]|\{[^{}]*\})*\}|[^`\\\n]|\\.)*)`/g;
const GAP = /(?<!\\)\$\{(?:[^{}]|\{[^{}]*\})*\}/g;

/** The text of each string, and of each part of a template string. A slip here can only mask more than it need. */
function literalsIn(code) {
  return [...code.matchAll(LITERAL)].flatMap(([, single, double, template]) =>
    template === undefined
      ? [single ?? double]
      : [...template.split(GAP), ...(template.match(GAP) ?? []).flatMap(literalsIn)],
  );
}

export function ownWording(src) {
  const texts = readdirSync(src, { recursive: true })
    .filter((path) => path.endsWith('.ts') && FOLDERS.some((folder) => path.startsWith(folder + sep)))
    .flatMap((path) => literalsIn(readFileSync(join(src, path), 'utf8').replace(COMMENT, '')))
    .map((text) => text.replace(/\\(['"`\\$])/g, '$1'));
  return [...new Set(texts.filter((text) => /[a-z]/i.test(text) && !text.includes('\\n')))].sort().join('\n');
}
