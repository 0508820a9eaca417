// What several invariants need to know of Git's history and Nomad's.
import type { Commit, Evidence, Version } from '../evidence.ts';

/** How long after its process has ended, or been overtaken, a call may still reach Nomad and be heard of. */
export const LAG = 10_000;

/** What Git said of one subject from some move of the branch on. The revision is undefined while it had no file. */
export interface Change {
  revision: string | undefined;
  commit: Commit;
}

/** A time in which the manual lets a commit be deployed although the branch has left it. */
export interface Detour {
  commit: Commit;
  from: number;
  until: number;
}

export class History {
  /** All that Git has ever had. */
  readonly subjects: string[];
  readonly detours: Detour[];
  private readonly versions = new Map<string, Version[]>();
  private readonly commits: Map<string, Commit>;

  constructor(readonly evidence: Evidence) {
    this.subjects = [...new Set(evidence.commits.flatMap(({ wants }) => Object.keys(wants)))];
    this.commits = new Map(evidence.commits.toReversed().map((commit) => [commit.sha, commit]));
    for (const version of evidence.versions) {
      if (!this.versions.get(version.subject)?.push(version)) this.versions.set(version.subject, [version]);
    }
    this.detours = [...this.blindSyncs(), ...this.resets()];
  }

  /** As it was first pushed. */
  commit(sha: string): Commit {
    return this.commits.get(sha)!;
  }

  /** The commit itself, and then its ancestors. */
  lineOf(commit: Commit): Commit[] {
    const line = [this.commit(commit.sha)];
    for (let { parent } = commit; parent; { parent } = line.at(-1)!) line.push(this.commit(parent));
    return line;
  }

  versionsOf(subject: string): Version[] {
    return this.versions.get(subject) ?? [];
  }

  changesOf(subject: string): Change[] {
    return this.evidence.commits
      .filter(({ wants }, index, all) => index === 0 || wants[subject] !== all[index - 1].wants[subject])
      .map((commit) => ({ revision: commit.wants[subject], commit }));
  }

  /** A commit that cannot be placed, because the origin cannot be asked, deploys. */
  private blindSyncs(): Detour[] {
    const blind = this.evidence.syncs.filter(({ blind }) => blind);
    return blind.map(({ sha, at, until }) => ({ commit: this.commit(sha), from: at, until: until + LAG }));
  }

  /** A descendant of the synced commit deploys. So a commit that a reset has dropped may, until a later one is synced. */
  private resets(): Detour[] {
    const { commits, statuses } = this.evidence;
    return commits.flatMap((tip, index) => {
      if (this.commit(tip.sha) === tip) return [];
      const later = statuses.find(({ sha, state }) => state === 'pending' && this.commit(sha).at > tip.at);
      const dropped = commits
        .slice(commits.indexOf(this.commit(tip.sha)), index)
        .filter((commit) => commit.sha !== tip.sha && this.lineOf(commit).includes(this.commit(tip.sha)));
      return dropped.map((commit) => ({ commit, from: tip.at, until: (later?.at ?? Infinity) + LAG }));
    });
  }
}
