// What a campaign is judged by. None of it is Drover's own memory. Times are epoch milliseconds on this machine.

/** One move of the branch. After a force-push, the same commit can be the tip a second time. */
export interface Commit {
  sha: string;
  parent?: string;
  /** Just before it was pushed. */
  at: number;
  /** Subject -> the revision that its author means. A subject that is left out is meant to be gone. */
  wants: Record<string, string>;
  /** A mistake because of which the files do not say what their author means. */
  slip?: string;
}

/** One version of a job or a resource, as Nomad showed it. */
export interface Version {
  subject: string;
  /** Undefined once it is stopped or deleted. */
  revision: string | undefined;
  /** `revert` is Nomad's own doing, and `hand` a person's. A `restore` is Drover's rollback. */
  made: 'register' | 'restore' | 'stop' | 'purge' | 'revert' | 'hand';
  /** Nomad's number for a job's version. */
  number?: number;
  /** It was made between these two times. */
  since: number;
  at: number;
  /** When its deployment succeeded, its batch task ended well, its reader started, or else it was accepted. */
  healthyAt?: number;
  promoted?: true;
  /** Somebody marked its deployment as failed. */
  aborted?: true;
}

export interface Allocation {
  subject: string;
  at: number;
  /** When Nomad's servers knew that it no longer ran. */
  endedAt?: number;
  /** When it crashed, was lost with its node, or was told to leave a draining one. Nomad replaces such an allocation. */
  cutAt?: number;
}

/** Nomad's garbage collection deleted a job. */
export interface Collection {
  subject: string;
  at: number;
  /** From then on, Nomad may no longer have had that among its last 100 events. */
  forgottenAt?: number;
}

/** A start of a task, as the task itself wrote it down. */
export interface Start {
  subject: string;
  revision: string;
  at: number;
}

/** One run of the smoke test, as it wrote it down. */
export interface Smoke {
  /** The number of the version that it tested. */
  number: number;
  at: number;
  passedAt?: number;
}

/** A status that the forge accepted. */
export interface Status {
  sha: string;
  /** Null for the summary of the commit. */
  subject: string | null;
  state: string;
  description: string;
  at: number;
}

export type Button = 'abort' | 'promote' | 'retry' | 'rollback' | 'prune';

/** A press of a button that was not refused. It took effect between the two times, if at all. */
export interface Press {
  subject: string;
  button: Button;
  /** Drover had said that a collected job waits for it. */
  isAskedFor?: true;
  at: number;
  until: number;
}

/** One run of `drover sync`. */
export interface Sync {
  sha: string;
  at: number;
  until: number;
  /** Null if it was killed. */
  code: number | null;
  /** The Git server was down for some of that time. */
  blind: boolean;
}

/** A text that left Drover. */
export interface Output {
  where: string;
  text: string;
}

/** Every list is oldest first. */
export interface Evidence {
  commits: Commit[];
  versions: Version[];
  allocations: Allocation[];
  collections: Collection[];
  starts: Start[];
  smokes: Smoke[];
  statuses: Status[];
  presses: Press[];
  syncs: Sync[];
  /** The revision of each allocation that runs now, for each service. */
  running: Record<string, string[]>;
  /** Name -> value. */
  secrets: Record<string, string>;
  /** Those that have not been judged yet. */
  outputs: Output[];
  /** The last words of each process that ended as it should not have. */
  crashes: Output[];
  /** Where events were missed. */
  gaps: string[];
}

export interface Violation {
  invariant: string;
  message: string;
  /** What the timeline should show. */
  subject?: string;
  sha?: string;
  at?: number;
}
