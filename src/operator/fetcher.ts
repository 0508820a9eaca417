/** The newest snapshot of one source, and whose it is. A fetch that fails leaves the last one in place. */
import { peekOwnerName } from '../config/owner-name.js';
import { loadProject } from '../config/project.js';
import type { Owner } from '../decide/ownership.js';
import { describeError } from '../model/errors.js';
import { shortSha } from '../model/identity.js';
import { redact } from '../model/secrets.js';
import type { Snapshot } from '../model/snapshot.js';
import { Pacer } from '../timing/pacer.js';
import { atMost } from '../timing/timers.js';
import type { Signers } from '../wiring/signers.js';
import type { Source } from '../wiring/source.js';
import { type Log, Trouble } from './log.js';
import type { SourceMetrics } from './journal.js';

/** A fetch may go on for minutes. After this long, people are told. */
const PATIENCE = 10_000;

export interface Fetched {
  readonly snapshot: Snapshot;
  readonly owner: Owner;
  /** When the fetch began; null for what an earlier process left in the clone. */
  readonly at: number | null;
  /** The same by `performance.now()`, or 0. */
  readonly uptime: number;
}

export class Fetcher {
  latest: Fetched | undefined;
  readonly trouble: Trouble;
  private readonly fetches = new Pacer(() => this.fetchNow());
  private expected: 'news' | undefined;
  private closed = false;

  constructor(
    private readonly source: Source,
    private readonly log: Log,
    private readonly metrics: SourceMetrics,
    private readonly signers: Signers | null,
  ) {
    this.trouble = new Trouble(log, 'fetching works again');
  }

  get folder(): string | null {
    return this.source.folder;
  }

  get busy(): boolean {
    return this.fetches.busy;
  }

  /** Resolves once a fetch has been tried that began after the call. Never rejects. */
  fetch(expected?: 'news'): Promise<void> {
    this.expected ??= expected;
    return this.fetches.run();
  }

  close(): Promise<void> {
    this.closed = true;
    return this.source.close();
  }

  private async fetchNow(): Promise<void> {
    const began = { at: Date.now(), uptime: performance.now() };
    let isOver = false;
    const fetching = this.source.snapshot(this.expected).finally(() => (isOver = true));
    this.expected = undefined;
    try {
      await atMost(PATIENCE, fetching);
      if (!isOver && this.folder === null) {
        await this.fallBack();
        if (this.trouble.text === null)
          this.trouble.set(`the fetch has had no answer for ${PATIENCE / 1000} s${this.staying()}`);
      }
      await this.take(await fetching, began);
      this.trouble.set(null);
    } catch (error) {
      if (this.closed) return;
      await this.fallBack();
      this.trouble.set(`the fetch failed${this.staying()}: ${redact(describeError(error), [])}`);
    }
    this.metrics.fetched(this.trouble.text === null ? 'ok' : 'error');
  }

  /** With Git down at a restart, the clone still has the commit that was last fetched. */
  private async fallBack(): Promise<void> {
    const cached = this.latest ? null : await this.source.cached().catch(() => null);
    if (cached) await this.take(cached, { at: null, uptime: 0 });
  }

  private staying(): string {
    const kept = this.latest?.snapshot.commit;
    return kept ? `, staying at commit ${shortSha(kept.sha)}` : '';
  }

  private async take(snapshot: Snapshot, began: Pick<Fetched, 'at' | 'uptime'>): Promise<void> {
    const { latest } = this;
    const name = snapshot === latest?.snapshot ? latest.owner.name : await this.ownerName(snapshot);
    const sha = snapshot.commit?.sha;
    if (sha && sha !== latest?.snapshot.commit?.sha) this.log.info({ commit: sha }, `at commit ${shortSha(sha)}`);
    this.latest = { snapshot, owner: { name, source: snapshot.source }, ...began };
  }

  /** A commit that breaks drover.toml, or empties the folder, is still the same owner's, and turns that status red. */
  private async ownerName(fetched: Snapshot): Promise<string | null> {
    // Nor may an unsigned commit rename the source, which would end the healing of its jobs.
    const snapshot = this.signers ? await this.signers.lastSigned(fetched).catch(() => null) : fetched;
    if (!snapshot) return this.latest ? this.latest.owner.name : peekOwnerName(fetched);
    const project = await loadProject(snapshot, { before: this.latest?.snapshot }).catch(() => null);
    if (project && (project.file !== null || project.candidates.length > 0)) return project.name;
    return this.latest ? this.latest.owner.name : peekOwnerName(snapshot);
  }
}
