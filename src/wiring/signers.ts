/** Holds a source to the keys that the settings list. */
import type { Settings } from '../config/settings.js';
import { DroverError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import type { Snapshot } from '../model/snapshot.js';
import { Signatures } from '../source/signatures.js';

/** How far back an operator that starts on an unsigned commit looks for the source's name. */
const MOST_ANCESTORS = 30;

export class Signers {
  constructor(readonly signatures: Signatures) {}

  /** Throws unless the files are exactly those of a commit that a listed key signed. */
  async require({ commit, gitDir, uncommitted }: Snapshot): Promise<void> {
    if (!commit || gitDir === null)
      throw new DroverError('only signed commits are deployed, and this folder has no commit', 'Use a Git checkout.');
    const [file] = uncommitted;
    if (file !== undefined)
      throw new DroverError(
        `only signed commits are deployed, and ${file} is not committed`,
        'Commit it, or take it back.',
      );
    await this.requireCommit(gitDir, commit.sha);
  }

  async requireCommit(gitDir: string, sha: string): Promise<void> {
    const problem = await this.signatures.problemWith(gitDir, sha);
    if (problem !== null)
      throw new DroverError(
        `commit ${shortSha(sha)} ${problem}`,
        'Review it, and add a commit that a listed key signs.',
      );
  }

  /** The files of the newest signed commit that leads to this one; null if there is none nearby. */
  async lastSigned(snapshot: Snapshot): Promise<Snapshot | null> {
    const { history, gitDir } = snapshot;
    if (!history || gitDir === null) return null;
    for (const sha of [history.sha, ...(await history.ancestors()).slice(0, MOST_ANCESTORS)]) {
      if ((await this.signatures.problemWith(gitDir, sha)) === null)
        return sha === history.sha && snapshot.uncommitted.size === 0 ? snapshot : history.filesAt(sha, snapshot);
    }
    return null;
  }
}

const made = new WeakMap<Settings, Signers>();

/** Null where any commit may be deployed. */
export function signersOf(settings: Settings): Signers | null {
  const { 'allowed-signers': allowed, 'revoked-signers': revoked, 'gpg-keys': gpg } = settings.options;
  if (allowed === undefined && revoked !== undefined)
    throw new DroverError(
      '--revoked-signers goes with --allowed-signers',
      'An OpenPGP key carries its own revocation.',
    );
  if (allowed === undefined && gpg === undefined) return null;
  const signers = made.get(settings) ?? new Signers(new Signatures({ allowed, revoked, gpg }));
  made.set(settings, signers);
  return signers;
}
