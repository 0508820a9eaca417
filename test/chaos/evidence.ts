// What a campaign is judged by. None of it comes from Drover. Times are epoch milliseconds on this machine.

/** Job -> its revision, which is also the VERSION variable of its task. A job that is left out has no file. */
export type Revisions = Record<string, string>;

export interface Commit {
  sha: string;
  /** Just before it was made. */
  at: number;
  jobs: Revisions;
}

/** One version of a job, from Nomad's event stream. */
export interface Version {
  job: string;
  revision: string;
  /** `revert` is Nomad's own doing. */
  made: 'register' | 'revert' | 'stop' | 'purge';
  /** When the event arrived, which is a little after it happened. */
  at: number;
  /** When its deployment succeeded, its batch task ended well, or it was accepted as a parameterized job. */
  healthyAt?: number;
}

/** A start of a task, as the task itself wrote it down. */
export interface Start {
  job: string;
  revision: string;
  at: number;
}

/** A status that the forge accepted. */
export interface Status {
  sha: string;
  /** Null for the summary of the commit. */
  job: string | null;
  state: string;
  description: string;
  at: number;
}

/** Every list is oldest first. */
export interface Evidence {
  commits: Commit[];
  versions: Version[];
  starts: Start[];
  statuses: Status[];
  /** The revision of each allocation that runs now, by job. */
  running: Record<string, string[]>;
  /** Raft indexes after which events were missed. */
  gaps: number[];
}

export const SERVICES = ['reverting', 'plain', 'canary', 'api'];
export const MIGRATION = 'migrate';
/** It depends on the migration. */
export const DEPENDANT = 'api';
/** Services that the repository never has: one is unmanaged, and one has another owner. */
export const BYSTANDERS = ['unmanaged', 'foreign'];

export const isGood = (revision: string) => /^\d+$/.test(revision);
