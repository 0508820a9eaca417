import { isMap, isScalar, visit } from 'yaml';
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
  // After a slip such as `{password:x}`, the name is a part of the value, and so is not quoted.
  const bare = document.contents.items.find(({ value }) => value === null || (isScalar(value) && value.value === null));
  if (bare) {
    const line = text.slice(0, isScalar(bare.key) ? bare.key.range?.[0] : 0).split('\n').length;
    const hint = 'Put a space after the colon, and quotes around a value that is empty or has a comma.';
    throw new FileError({ file, line }, 'an item has no value', hint);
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
