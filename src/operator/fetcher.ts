/** The newest snapshot of one source, and whose it is. A fetch that fails leaves the last one in place. */
import { peekOwnerName } from '../config/owner-name.js';
import { loadProject } from '../config/project.js';
import type { Owner } from '../decide/ownership.js';
import { describeError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import { redact } from '../model/secrets.js';
import type { Commit, Snapshot } from '../model/snapshot.js';
import type { Source } from '../wiring/source.js';
import { Trouble } from './log.js';
import { Coalescer } from './pacing.js';
import type { Surroundings } from './surroundings.js';

const REMEMBERED_COMMITS = 100;

export interface Fetched {
  readonly snapshot: Snapshot;
  readonly owner: Owner;
  /** When the fetch began. */
  readonly at: number;
}

export class Feed {
  latest: Fetched | undefined;
  readonly trouble: Trouble;
  /** The latest ones, by SHA. */
  readonly commits = new Map<string, Commit>();
  readonly fetches = new Coalescer(() => this.fetch());
  private closed = false;

  constructor(
    readonly source: Source,
    private readonly around: Surroundings,
  ) {
    this.trouble = new Trouble(around.log, 'fetching works again');
  }

  close(): Promise<void> {
    this.closed = true;
    return this.source.close();
  }

  private async fetch(): Promise<void> {
    const { metrics, source } = this.around;
    const at = Date.now();
    try {
      const snapshot = await this.source.snapshot();
      const name = snapshot === this.latest?.snapshot ? this.latest.owner.name : await this.ownerName(snapshot);
      this.remember(snapshot.commit);
      this.latest = { snapshot, owner: { name, source: snapshot.source }, at };
      this.trouble.set(null);
    } catch (error) {
      if (this.closed) return;
      const kept = this.latest?.snapshot.commit;
      const staying = kept ? `, staying at commit ${shortSha(kept.sha)}` : '';
      this.trouble.set(`the fetch failed${staying}: ${redact(describeError(error), [])}`);
    }
    metrics.fetches.inc({ source: source.name, result: this.trouble.text === null ? 'ok' : 'error' });
    this.around.changed();
  }

  /** A commit that breaks drover.toml, or empties the folder, is still the same owner's, and turns that status red. */
  private async ownerName(snapshot: Snapshot): Promise<string | null> {
    const project = await loadProject(snapshot).catch(() => null);
    if (project && (project.file !== null || project.candidates.length > 0)) return project.name;
    return this.latest ? this.latest.owner.name : peekOwnerName(snapshot);
  }

  private remember(commit: Commit | null): void {
    if (!commit || commit.sha === this.latest?.snapshot.commit?.sha) return;
    this.around.log.info({ commit: commit.sha }, `at commit ${shortSha(commit.sha)}`);
    this.commits.set(commit.sha, commit);
    const [oldest] = this.commits.keys();
    if (oldest !== undefined && this.commits.size > REMEMBERED_COMMITS) this.commits.delete(oldest);
  }
}
