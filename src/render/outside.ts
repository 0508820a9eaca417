import { nestVariables } from '../levant/nest.js';
import { decodeFile } from '../model/encoding.js';
import type { Environment } from '../model/environment.js';
import { DroverError, FileError, OutsideFileError, type Position } from '../model/errors.js';
import type { Value } from '../model/project.js';
import { holdsSecret } from '../model/secret-shapes.js';
import { looksSecret } from '../model/secrets.js';
import { stableJson } from '../model/stable-json.js';
import type { Given } from './hcl/assign.js';
import { textOf } from './hcl/literal.js';
import { scan } from './hcl/scan.js';
import { withParts } from '../model/value-parts.js';
import type { VarFile } from './setting.js';
import { readVarText } from './var-files.js';

const PREFIX = 'NOMAD_VAR_';
/** Only packs take these, so they keep their whole names. */
export const PACK_PREFIX = 'NOMAD_PACK_VAR_';

export interface GivenVariables {
  /** `--var` */
  readonly vars: Readonly<Record<string, string>>;
  /** `--var-file` */
  readonly varFiles: readonly { readonly path: string; readonly bytes: Uint8Array }[];
}

export interface OutsideOptions extends GivenVariables {
  readonly env: Environment;
  /** Globs of the environment variables that templates may read. */
  readonly allowEnv: readonly string[];
  /** Prefixes of the Consul keys that templates may read. */
  readonly allowConsul: readonly string[];
}

export interface OutsideValue extends Given {
  readonly fingerprint: string;
  readonly secrets: readonly string[];
}

/** The variables that do not come from Git. */
export interface Outside {
  /** `NOMAD_VAR_*` and `NOMAD_PACK_VAR_*`, which anything in Git overrides. */
  readonly weak: ReadonlyMap<string, OutsideValue>;
  /** `--var-file` and `--var`, which override anything in Git. */
  readonly strong: ReadonlyMap<string, OutsideValue>;
  /** The names that the `--var-file`s set. */
  readonly inFiles: readonly { readonly name: string; readonly position: Position }[];
  /** The values of each `--var` that looks secret neither by its name nor by its value. */
  readonly flagValues: readonly string[];
  /** Set if a `--var-file` is written as only Nomad Pack allows. */
  readonly unlessPack: FileError | undefined;
}

export async function readOutside({ env, vars, varFiles }: OutsideOptions): Promise<Outside> {
  const [weak, strong] = [new Map<string, OutsideValue>(), new Map<string, OutsideValue>()];
  for (const [name, value] of Object.entries(env)) {
    const key = name.startsWith(PREFIX) ? name.slice(PREFIX.length) : name.startsWith(PACK_PREFIX) ? name : undefined;
    if (key === undefined || value === undefined) continue;
    weak.set(key, describe({ value, untyped: true, position: { file: name } }));
  }
  let unlessPack: FileError | undefined;
  for (const { path, bytes } of varFiles) {
    const read = async (): Promise<VarFile> => readVarText(path, decodeFile(path, bytes));
    const file = await read().catch(asOutsideError);
    for (const [name, setting] of file.settings) strong.set(name, describe(setting));
    unlessPack ??= file.unlessPack;
  }
  const inFiles = [...strong].map(([name, { position }]) => ({ name, position }));
  const flagValues: string[] = [];
  for (const [name, value] of Object.entries(nestVariables(Object.entries(vars)))) {
    const secret = Object.entries(vars).some(
      ([given, text]) => given.split('.')[0] === name && (looksSecret(given) || holdsSecret(text)),
    );
    strong.set(name, describe({ value, untyped: typeof value === 'string', position: { file: '--var' } }));
    if (!secret) flagValues.push(...(strong.get(name)?.secrets ?? []));
  }
  return { weak, strong, inFiles, flagValues, unlessPack };
}

export function asOutsideError(error: unknown): never {
  throw error instanceof FileError ? new OutsideFileError(error.position, error.problem, error.hint) : error;
}

function describe(given: Given): OutsideValue {
  const { value, hcl, spelling, untyped } = given;
  const expression = untyped ? String(value) : value === undefined ? hcl : undefined;
  const whole = [...leavesOf(value ?? null), spelling ?? '', expression ?? ''].flatMap(withParts);
  const secrets = [...new Set([...whole, ...stringsIn(expression ?? '').flatMap(withParts)])];
  return { ...given, fingerprint: stableJson([value, hcl, spelling, untyped]), secrets: secrets.filter(Boolean) };
}

/** Every string and number in a value, as text. */
export function leavesOf(value: Value): string[] {
  if (value === null || typeof value === 'boolean') return [];
  return typeof value === 'object' ? Object.values(value).flatMap(leavesOf) : [String(value)];
}

function stringsIn(hcl: string): string[] {
  return scan(hcl).tokens.flatMap((token) => (token.kind === 'text' ? [textOf(hcl, token)] : []));
}

export function checkEnvAllowed({ allowEnv }: OutsideOptions, name: string): void {
  const pattern = (glob: string): RegExp =>
    new RegExp(`^${glob.replace(/\W/g, (sign) => ({ '*': '.*', '?': '.' })[sign] ?? `\\${sign}`)}$`, 's');
  if (name.startsWith(PREFIX) || allowEnv.some((glob) => pattern(glob).test(name))) return;
  const hint = `If it is meant to, run Drover with --allow-env ${name}.`;
  throw new DroverError(`the template may not read the environment variable ${name}`, hint);
}

export function checkConsulAllowed({ allowConsul }: OutsideOptions, key: string): void {
  const bare = (path: string): string => path.replace(/^\/+/, '');
  const climbs = key.split(/[/\\]/).includes('..');
  if (!climbs && allowConsul.some((prefix) => bare(key).startsWith(bare(prefix)))) return;
  const hint = climbs ? 'Write the key without "..".' : 'If it is meant to, allow a prefix of it with --allow-consul.';
  throw new DroverError(`the template may not read the Consul key ${key}`, hint);
}
