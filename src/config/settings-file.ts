/** The `--config` file: the flags that say where and with what rights, and what no flag can say. */
import { readFile } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import * as z from 'zod';
import { DroverError, describeError } from '../model/errors.js';
import { decodeText } from '../model/text.js';
import { type Flag, type FlagName, FLAGS, type Options } from './flags.js';
import { parseToml, validate } from './toml.js';

const PATH_FLAGS: readonly FlagName[] = ['cache-dir', 'ssh-key', 'known-hosts', 'var-file'];

const FILE_FLAGS = (Object.entries(FLAGS) as [FlagName, Flag][]).filter(([, flag]) => flag.inFile);

function keyOf(name: FlagName): string {
  return name.replaceAll('-', '_');
}

/** Paths in the file are relative to the file. */
function schemaFor(folder: string) {
  const path = z
    .string()
    .min(1)
    .transform((text) => resolve(folder, text));
  const valueOf = (name: FlagName, { value, list }: Flag): z.ZodType => {
    const one = PATH_FLAGS.includes(name) ? path : value === 'N' ? z.int().transform(String) : z.string();
    return value === undefined ? z.boolean() : list ? z.array(one) : one;
  };
  const flags = Object.fromEntries(FILE_FLAGS.map(([name, flag]) => [keyOf(name), valueOf(name, flag)]));
  const access = {
    token_file: path,
    ca_cert: path,
    client_cert: path,
    client_key: path,
    tls_server_name: z.string(),
  };
  const region = z.strictObject({ ...access, address: z.string(), token_env: z.string() }).partial();
  return z
    .strictObject({
      ...flags,
      ...access,
      forge_token_file: path,
      git_token_file: path,
      regions: z.record(z.string(), region),
    })
    .partial();
}

export type SettingsFile = z.output<ReturnType<typeof schemaFor>>;

export async function readSettingsFile(file: string): Promise<{ options: Options; data: SettingsFile }> {
  const bytes = await readFile(file).catch((error: unknown) => {
    throw new DroverError(`cannot read the settings: ${describeError(error)}`, 'Check --config or DROVER_CONFIG.');
  });
  const text = decodeText(bytes);
  const data = validate(schemaFor(dirname(resolve(file))), parseToml(text, file), { file, text });
  const given = FILE_FLAGS.map(([name]) => [name, (data as Record<string, unknown>)[keyOf(name)]] as const);
  return { options: Object.fromEntries(given.filter(([, value]) => value !== undefined)), data };
}
