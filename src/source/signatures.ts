/** Asks Git whether a listed key signed a commit. The machine's own keys and Git settings have no say. */
import { execFile } from 'node:child_process';
import { hash } from 'node:crypto';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { describeError, UnavailableError } from '../model/errors.js';
import { decodeText } from '../model/text.js';
import { LOCAL_TIMEOUT, runGit } from './git.js';

/** Paths. They are read for each question, so that a key which is taken out stops counting at once. */
export type KeyFiles = Readonly<Partial<Record<'allowed' | 'revoked' | 'gpg', string>>>;

type Keys = Record<keyof KeyFiles, Buffer>;

/** A key can expire while its file stays the same. */
const TRUSTED_FOR = 600_000;

export class Signatures {
  private readonly answers = new Map<string, Promise<string | null>>();

  constructor(private readonly files: KeyFiles) {}

  /** Completes "the commit …". Null if its signature is good. Throws if that cannot be told. */
  async problemWith(gitDir: string, sha: string): Promise<string | null> {
    const keys = await this.readKeys();
    const question = [sha, ...Object.values(keys).map((bytes) => hash('sha256', bytes))].join();
    const known = this.answers.get(question);
    if (known) return known;
    const [answer, forget] = [verify(gitDir, sha, keys), (): boolean => this.answers.delete(question)];
    this.answers.set(question, answer);
    answer.then(() => setTimeout(forget, TRUSTED_FOR).unref(), forget);
    return answer;
  }

  /** Git passes over a list of revoked keys that is missing, so each file is read here. */
  async readKeys(): Promise<Keys> {
    const read = async (file: string | undefined): Promise<Buffer> =>
      file === undefined
        ? Buffer.alloc(0)
        : readFile(file).catch((error: unknown) => {
            throw new UnavailableError(`cannot read the keys of signers: ${describeError(error)}`, 'Check the path.');
          });
    const { allowed, revoked, gpg } = this.files;
    return { allowed: await read(allowed), revoked: await read(revoked), gpg: await read(gpg) };
  }
}

async function verify(cwd: string, sha: string, keys: Keys): Promise<string | null> {
  const home = await mkdtemp(join(tmpdir(), 'drover-keys-'));
  try {
    const [allowed, revoked] = [join(home, 'allowed'), join(home, 'revoked')];
    await writeFile(allowed, decodeText(keys.allowed));
    await writeFile(
      revoked,
      keys.revoked.subarray(0, 6).toString() === 'SSHKRL' ? keys.revoked : decodeText(keys.revoked),
    );
    await writeFile(join(home, 'gpg.conf'), 'no-autostart\nno-auto-key-retrieve\n');
    if (keys.gpg.length > 0) await importKeys(home, keys.gpg);
    const config = Object.entries({
      'gpg.ssh.allowedSignersFile': allowed,
      'gpg.ssh.revocationFile': revoked,
      'gpg.ssh.program': 'ssh-keygen',
      'gpg.openpgp.program': 'gpg',
      'gpg.x509.program': 'false',
      'gpg.minTrustLevel': 'undefined',
    });
    // Only the exit code is the verdict: `%G?` calls a good OpenPGP signature and an unlisted SSH one the same.
    const { code, stderr } = await runGit(['verify-commit', '--raw', sha], { cwd, config, env: { GNUPGHOME: home } });
    return code === 0 ? null : whyNot(stderr, keys);
  } finally {
    await rm(home, { recursive: true, force: true });
  }
}

async function importKeys(home: string, keys: Buffer): Promise<void> {
  const file = join(home, 'keys');
  await writeFile(file, keys.includes('-----BEGIN PGP') ? decodeText(keys) : keys);
  await promisify(execFile)('gpg', ['--homedir', home, '--batch', '--import', file], { timeout: LOCAL_TIMEOUT }).catch(
    ({ code }: NodeJS.ErrnoException) => {
      throw code === 'ENOENT'
        ? new UnavailableError('the gpg program was not found', 'Install GnuPG, which --gpg-keys needs.')
        : new UnavailableError('gpg cannot read --gpg-keys', 'Make the file with "gpg --export --armor".');
    },
  );
}

function whyNot(said: string, { allowed }: Keys): string {
  if (allowed.length > 0 && /cannot (run|exec) '?ssh-keygen/.test(said))
    throw new UnavailableError(
      'the ssh-keygen program was not found',
      'Install OpenSSH, which --allowed-signers needs.',
    );
  if (/^(fatal|error): .*not found|^fatal:/m.test(said)) throw new UnavailableError('Git cannot read the commit');
  if (said.trim() === '') return 'is not signed';
  if (/REVKEYSIG|revoked/i.test(said)) return 'is signed by a key that has been revoked';
  if (/EXPKEYSIG|EXPSIG|expired/i.test(said)) return 'is signed by a key that has expired';
  if (/NO_PUBKEY|No principal matched|cannot run gpg/i.test(said)) return 'is signed by a key that is not listed';
  return 'has a signature that is not valid, or whose key has been revoked';
}
