import { isMap, isScalar, type Pair, visit } from 'yaml';
import { FileError } from '../../model/errors.js';
import { parseYaml } from '../yaml-document.js';
import { quoted } from './fields.js';

/** Every scalar but an empty one is the text that is written. A key that is set twice is refused, at any depth. */
export function readFlatYaml(file: string, text: string): Record<string, unknown> {
  const { document } = parseYaml(file, text, (scalar) => {
    if (scalar.type === 'PLAIN' && scalar.source) scalar.value = scalar.source;
  });
  if (document.contents === null) return {};
  if (!isMap(document.contents)) throw new FileError({ file }, 'it must be a mapping of names to values');
  for (const pair of document.contents.items) {
    const slip = slipIn(pair, text);
    const start = isScalar(pair.key) ? pair.key.range?.[0] : 0;
    if (slip) throw new FileError({ file, line: text.slice(0, start).split('\n').length }, ...slip);
  }
  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const { key } of items) {
        if (!isScalar(key) || key.source === '<<') throw new FileError({ file }, 'each key must be a plain name');
        if (seen.has(key.source))
          throw new FileError({ file }, `${quoted(key.source ?? '')} is set twice`, 'Keep one.');
        seen.add((key.value = key.source));
      }
    },
  });
  return document.toJS() as Record<string, unknown>;
}

/** YAML takes these for its own signs, and would drop a part of the value. The name may be a part of it, and is not quoted. */
function slipIn({ key, value }: Pair, text: string): [problem: string, hint: string] | null {
  if (value === null || (isScalar(value) && value.value === null))
    return [
      'an item has no value',
      'Put a space after the colon, and quotes around a value that is empty or has a comma.',
    ];
  if (isScalar(key) && key.type === 'PLAIN' && /[=\s]/.test(key.source ?? ''))
    return ['an item\'s name has "=" or a space', 'Write NAME: value. If the name is meant, put it in quotes.'];
  if (!isScalar(value)) return null;
  const isCut =
    (value.tag !== undefined && value.tag !== 'tag:yaml.org,2002:str') ||
    (value.anchor !== undefined && !text.includes(`*${value.anchor}`)) ||
    (value.type === 'PLAIN' && /^[ \t]+#\S/.test(text.slice(value.range?.[1]).slice(0, 80)));
  return isCut ? ['YAML would drop a part of this value, at "!", "&" or "#"', 'Put the value in quotes.'] : null;
}
