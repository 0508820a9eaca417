import { isMap, isScalar, type Scalar } from 'yaml';
import { FileError } from '../model/errors.js';
import type { Variables } from '../model/project.js';
import { numberOf } from './hcl/literal.js';
import type { ParsedVarFile, Setting, Settings } from './setting.js';
import { parseYaml, type YamlDocument } from './yaml-document.js';

/** Reads YAML as Levant does: version 1.1's booleans and octal numbers, merge keys, and the last of two equal keys. */
export function readYaml(file: string, text: string): ParsedVarFile {
  const parsed = parseYaml(file, text, (scalar) => {
    if (scalar.type === 'PLAIN' && !scalar.tag) scalar.value = asVersionOneOne(scalar);
  });
  return { size: parsed.size, settings: () => settingsIn(file, parsed) };
}

function settingsIn(file: string, { document, entries }: YamlDocument): Settings {
  const { contents } = document;
  if (contents === null || (isScalar(contents) && contents.value === null)) return new Map();
  if (!isMap(contents)) throw new FileError({ file }, 'a variable file must be a mapping of names to values');

  let values: Variables;
  try {
    // Through JSON, dates and binary values become plain data.
    values = JSON.parse(JSON.stringify(document.toJS())) as Variables;
  } catch {
    throw new FileError({ file }, 'not valid YAML: "<<" merges something that is not a mapping');
  }
  const settings = Object.entries(values).map(([name, value]): [string, Setting] => {
    const { position = { file }, source } = entries.get(name) ?? {};
    return [
      name,
      { value, spelling: typeof value === 'number' || typeof value === 'boolean' ? source : undefined, position },
    ];
  });
  return new Map(settings);
}

function asVersionOneOne({ source = '', value }: Scalar): unknown {
  if (/^(y|Y|yes|Yes|YES|on|On|ON)$/.test(source)) return true;
  if (/^(n|N|no|No|NO|off|Off|OFF)$/.test(source)) return false;
  if (/^0[0-7]+$/.test(source)) return parseInt(source, 8);
  if (/^-?[1-9][\d_]*$/.test(source)) return numberOf(source.replaceAll('_', ''));
  return typeof value === 'number' && !Number.isFinite(value) ? source : value;
}
