/** Decrypts with the `sops` program. Nothing that it prints is passed on: its errors can hold a hash of the plain text. */
import { execFile } from 'node:child_process';
import PQueue from 'p-queue';
import type { Environment } from '../../model/environment.js';
import { DroverError, FileError, UnavailableError } from '../../model/errors.js';
import type { Declaration, DesiredResource, Encryption, Items } from '../../model/resource.js';
import { isObject } from '../../render/json.js';
import { quoted } from '../../render/resources/fields.js';
import { checkSize, dotenvName, dotenvValue } from '../../render/resources/variable.js';

/** What each key service takes from the environment. `sops` would hand its credentials to any server that a file names. */
const SERVICES: Readonly<Record<string, RegExp>> = {
  age: /^SOPS_AGE_KEY(_FILE)?$/,
  pgp: /^(HOME|GNUPGHOME|GPG_TTY|SOPS_GPG_EXEC)$/,
  kms: /^(HOME$|AWS_)/,
  gcp_kms: /^(HOME$|GOOGLE_|CLOUDSDK_)/,
  azure_kv: /^(HOME$|AZURE_|IDENTITY_|MSI_)/,
  hc_vault: /^(HOME$|VAULT_|SOPS_HC_VAULT_)/,
  hckms: /^(HOME$|HUAWEICLOUD_)/,
};
const FOR_NETWORK = /^((HTTPS?|NO)_PROXY|SSL_CERT_(FILE|DIR))$/i;
const TIMEOUT = 30_000;
/** A key file may be put right at any time. */
const REMEMBER_FAILURE = 10_000;

const FAILURES: Readonly<Record<number, readonly [problem: string, hint: string]>> = {
  128: [
    'none of the given keys opens it',
    'Check SOPS_AGE_KEY or SOPS_AGE_KEY_FILE, or add the key with "sops updatekeys".',
  ],
  51: [
    'it was changed after it was encrypted, as its MAC shows',
    'Restore it from Git, and change it only with "sops edit".',
  ],
  25: ['one of its values is damaged or not encrypted', 'Restore it from Git, and change it only with "sops edit".'],
};

/** The file may be sound. A plan goes on without its values. */
export class NoKeyError extends FileError {}

export class Sops {
  private readonly runs = new PQueue({ concurrency: 4 });
  private readonly opened = new WeakMap<Declaration, Promise<Items>>();

  constructor(
    private readonly env: Environment,
    private readonly allowed: readonly string[],
  ) {
    const stray = allowed.find((name) => !Object.hasOwn(SERVICES, name));
    if (stray === undefined) return;
    throw new DroverError(
      `--allow-sops is ${quoted(stray)}`,
      `Give one of ${Object.keys(SERVICES).slice(1).join(', ')}.`,
    );
  }

  /** The Variable's items, in the clear. */
  async itemsOf({ file, declaration }: DesiredResource): Promise<Items> {
    const { encryption, fields } = declaration;
    if (!encryption) return fields as Items;
    this.checkServices(file, encryption);
    let items = this.opened.get(declaration);
    if (items) return items;
    items = this.runs.add(() => this.decrypt(file, declaration.text, encryption));
    this.opened.set(declaration, items);
    items.catch(() => setTimeout(() => this.opened.delete(declaration), REMEMBER_FAILURE).unref());
    return items;
  }

  private checkServices(file: string, { services }: Encryption): void {
    const others = services.filter((name) => name !== 'age');
    const barred = others.find((name) => !this.allowed.includes(name));
    if (barred !== undefined) {
      const hint = Object.hasOwn(SERVICES, barred)
        ? `If it is meant to, run Drover with --allow-sops ${barred}.`
        : 'Encrypt it with age.';
      throw new FileError({ file }, `it names the key service ${quoted(barred)}, which sops would call`, hint);
    }
    if (others.length > 0 || this.env['SOPS_AGE_KEY'] || this.env['SOPS_AGE_KEY_FILE']) return;
    throw new NoKeyError({ file }, 'it is encrypted, and there is no key', 'Set SOPS_AGE_KEY or SOPS_AGE_KEY_FILE.');
  }

  private async decrypt(file: string, text: string, { format, services }: Encryption): Promise<Items> {
    const output = await this.run(file, text, format, services);
    const entries = Object.entries(isObject(output) ? output : {}).map(([name, value]): [string, string] => {
      if (typeof value !== 'string') {
        throw new FileError(
          { file },
          `${quoted(name)} is not text`,
          'Open the file with "sops edit", and put the value in quotes.',
        );
      }
      return format === 'dotenv' ? [dotenvName(name), dotenvValue(value)] : [name, value];
    });
    const items = Object.fromEntries(entries);
    checkSize(file, items);
    return items;
  }

  private run(file: string, text: string, format: string, services: readonly string[]): Promise<unknown> {
    const isPassed = (name: string): boolean =>
      name === 'PATH' || services.some((one) => SERVICES[one]?.test(name) || (one !== 'age' && FOR_NETWORK.test(name)));
    const env = {
      SOPS_DISABLE_VERSION_CHECK: '1',
      ...(!services.includes('hc_vault') && { SOPS_HC_VAULT_ALLOWLIST: 'none' }),
      ...Object.fromEntries(Object.entries(this.env).filter(([name]) => isPassed(name))),
    };
    // With no --config, it reads the nearest .sops.yaml, and fails if that is broken.
    const args = ['--config', '/dev/null', 'decrypt', '--input-type', format, '--output-type', 'json'];
    return new Promise((resolve, reject) => {
      const child = execFile('sops', args, { env, timeout: TIMEOUT, killSignal: 'SIGKILL' }, (error, stdout) => {
        if (error) return reject(failure(file, error));
        try {
          resolve(JSON.parse(stdout));
        } catch {
          reject(failure(file, { code: 0 }));
        }
      });
      child.stdin?.on('error', () => undefined).end(text);
    });
  }
}

function failure(file: string, { code, killed }: { code?: number | string | null; killed?: boolean }): Error {
  if (code === 'ENOENT')
    return new FileError(
      { file },
      'it is encrypted, and the program "sops" is not on PATH',
      'Install sops 3.10 or later.',
    );
  if (killed)
    return new UnavailableError(`sops did not decrypt ${file} within ${TIMEOUT / 1000}s`, 'Check its key service.');
  const [problem, hint] = FAILURES[Number(code)] ?? [
    `sops cannot decrypt it (exit code ${code})`,
    'Run "sops decrypt" on it to see why.',
  ];
  return new FileError({ file }, problem, hint);
}
