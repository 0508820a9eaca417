import type { Settings } from '../../config/settings.js';
import { folderName } from '../../environments/uses.js';
import { DroverError } from '../../model/errors.js';
import { oneLine, truncate } from '../../model/text.js';
import { settingsOfFolder } from '../../wiring/folder-settings.js';
import { setValues } from '../set-values.js';

export function set(settings: Settings, ...args: (string | undefined)[]): Promise<number> {
  const dir = args[0]?.includes('=') ? undefined : args.shift();
  const values = new Map<string, string>();
  for (const text of args) {
    // It is not quoted: it may be a value that lost its name.
    const [, name, value = ''] = /^([^=]+)=(.*)$/s.exec(text ?? '') ?? [];
    if (name === undefined) throw new DroverError('a variable has no name, or no value', 'Write it as name=value.');
    if (values.has(name)) throw new DroverError(`"${name}" is given twice`, 'Give it once.');
    // It is what a pipeline gives when its own variable is not set.
    if (value === '')
      throw new DroverError(`the value of "${name}" is empty`, 'If you mean that, change the file by hand.');
    values.set(name, value);
  }
  if (values.size === 0) throw new DroverError('there is nothing to set', 'Add name=value.');
  return setValues(settingsOfFolder(settings, dir), dir, (base) =>
    Promise.resolve({ values, message: `Set ${listed(values)} in ${folderName(base)}\n` }),
  );
}

export function listed(values: ReadonlyMap<string, string>): string {
  return truncate(oneLine([...values].map(([name, value]) => `${name}=${value}`).join(', ')), 120);
}
