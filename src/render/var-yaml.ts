import { type Document, isMap, isScalar, LineCounter, parseDocument, type Scalar, visit } from 'yaml';
import { FileError, type Position } from '../model/errors.js';
import type { Variables } from '../model/project.js';
import { numberOf } from './hcl/literal.js';
import { parseJson } from './json.js';
import type { Setting, Settings } from './setting.js';

/** Anchors are for sharing a block between a few services; many thousands of uses are an attack on memory. */
const MAX_ALIASES = 10_000;

/** Reads YAML as Levant does: version 1.1's booleans and octal numbers, merge keys, and the last of two equal keys. */
export function readYaml(file: string, text: string): Settings {
  const lineCounter = new LineCounter();
  const at = (offset: number): Position => {
    const { line, col } = lineCounter.linePos(offset);
    return { file, line, column: col };
  };
  const options = { lineCounter, merge: true, uniqueKeys: false, prettyErrors: false, logLevel: 'error' } as const;
  const document = parseDocument(text, options);
  const [error] = document.errors;
  // The library's messages can quote the text, which may hold secrets; its codes do not.
  if (error) throw new FileError(at(error.pos[0]), `not valid YAML: ${error.code.toLowerCase().replaceAll('_', ' ')}`);
  const { contents } = document;
  if (contents === null || (isScalar(contents) && contents.value === null)) return new Map();
  if (!isMap(contents)) throw new FileError({ file }, 'a variable file must be a mapping of names to values');

  const nodes = new Map(contents.items.map(({ key, value }) => [String(key), value]));
  return new Map(
    Object.entries(valuesIn(file, document)).map(([name, value]): [string, Setting] => {
      const node = nodes.get(name);
      const spelled = isScalar(node) && (typeof value === 'number' || typeof value === 'boolean');
      return [
        name,
        { value, spelling: spelled ? node.source : undefined, position: node ? at(node.range[0]) : { file } },
      ];
    }),
  );
}

function valuesIn(file: string, document: Document): Variables {
  let json;
  try {
    visit(document, {
      Scalar(key, node) {
        if (key !== 'key' && node.type === 'PLAIN' && !node.tag) node.value = asVersionOneOne(node);
      },
    });
    json = JSON.stringify(document.toJS({ maxAliasCount: MAX_ALIASES }));
  } catch {
    const problem = `an alias has no anchor or refers to itself, or aliases expand more than ${MAX_ALIASES} times`;
    throw new FileError({ file }, `not valid YAML: ${problem}`);
  }
  return parseJson(json, () => ({ file })) as Variables;
}

function asVersionOneOne({ source = '', value }: Scalar): unknown {
  if (/^(y|Y|yes|Yes|YES|on|On|ON)$/.test(source)) return true;
  if (/^(n|N|no|No|NO|off|Off|OFF)$/.test(source)) return false;
  if (/^0[0-7]+$/.test(source)) return parseInt(source, 8);
  if (/^-?[1-9][\d_]*$/.test(source)) return numberOf(source.replaceAll('_', ''));
  return typeof value === 'number' && !Number.isFinite(value) ? source : value;
}
