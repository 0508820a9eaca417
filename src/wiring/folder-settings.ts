import { realpathSync } from 'node:fs';
import { posix, relative, sep } from 'node:path';
import { optionsIn } from '../config/settings-file.js';
import { settingsOfSource } from '../config/settings-sources.js';
import type { Settings } from '../config/settings.js';
import { DroverError } from '../model/errors.js';
import { locateFolder } from '../source/locate.js';

/** The settings of the source that has this folder of a checkout, and so its cluster and its variables. */
export function settingsOfFolder(settings: Settings, dir: string | undefined): Settings {
  const { file, source, flags } = settings;
  if (!file.sources?.length || source || flags.repo !== undefined) return settings;
  const { top } = locateFolder(dir ?? '.');
  const real = realpathSync(dir ?? '.');
  const path = relative(realpathSync(top), real).replaceAll(sep, '/');
  const names = file.sources
    .filter((one) =>
      one.dir === undefined
        ? posix.join('/', optionsIn(one).path ?? '', '/') === posix.join('/', path, '/')
        : [real, `${top}/${path}`].includes(one.dir),
    )
    .map(({ name }) => name);
  if (names.length > 1)
    throw new DroverError(`the sources ${names.join(' and ')} both have this folder`, 'Choose one with --source.');
  return names[0] === undefined ? settings : settingsOfSource(settings, names[0]);
}
