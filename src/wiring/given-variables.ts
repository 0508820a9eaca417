/** `--var` and `--var-file`, which a process that lives long has to read again. */
import { readFileSync, statSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { loadSettings } from '../config/load-settings.js';
import type { Settings } from '../config/settings.js';
import { DroverError, describeError } from '../model/errors.js';
import type { GivenVariables } from '../render/outside.js';

export class GivenVariablesReader {
  /** As last read. It stays the same object for as long as nothing changes. */
  current: GivenVariables;
  private configBytes: Uint8Array | undefined;

  constructor(private settings: Settings) {
    this.current = this.read([]);
  }

  async reread(): Promise<GivenVariables> {
    await this.reloadSettings();
    const next = this.read(this.current.varFiles);
    if (!isDeepStrictEqual(next, this.current)) this.current = next;
    return this.current;
  }

  /** The `--config` file names variable files, and has the `vars` of each source. */
  private async reloadSettings(): Promise<void> {
    const { options, flags, env, source } = this.settings;
    if (options.config === undefined || isReadOnce(options.config)) return;
    const bytes = readGiven(options.config, 'the settings');
    if (isDeepStrictEqual(bytes, this.configBytes)) return;
    const given = { ...flags, config: options.config, ...(source && { source: source.name }) };
    this.settings = await loadSettings(given, ['var', 'var-file'], env);
    this.configBytes = bytes;
  }

  private read(earlier: GivenVariables['varFiles']): GivenVariables {
    const { options } = this.settings;
    return {
      vars: Object.fromEntries((options.var ?? []).map(splitVariable)),
      varFiles: (options['var-file'] ?? []).map(
        (path) =>
          earlier.find((file) => file.path === path && isReadOnce(path)) ?? {
            path,
            bytes: readGiven(path, 'a --var-file'),
          },
      ),
    };
  }
}

/** A pipe, as in `--var-file <(sops -d secrets.hcl)`, is empty the second time, or waits for ever. */
function isReadOnce(path: string): boolean {
  return /^\/dev\/(stdin$|fd\/)/.test(path) || statSync(path, { throwIfNoEntry: false })?.isFile() === false;
}

function splitVariable(text: string): [string, string] {
  const at = text.indexOf('=');
  // The text is not quoted: it may be a value that lost its name.
  if (at < 1) throw new DroverError('a --var has no name', 'Write it as --var name=value.');
  return [text.slice(0, at).trim(), text.slice(at + 1)];
}

function readGiven(path: string, what: string): Uint8Array {
  try {
    return readFileSync(path);
  } catch (error) {
    throw new DroverError(`cannot read ${what}: ${describeError(error)}`, 'Check the path.');
  }
}
