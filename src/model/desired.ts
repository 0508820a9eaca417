import type { JobKey, KindName } from './identity.js';
import type { Job, Submission } from './job.js';
import type { Registry } from './pack.js';
import type { JobSettings } from './project.js';
import type { PublicText } from './public-text.js';
import type { Redacted } from './secrets.js';
import type { FileTree } from './snapshot.js';
import type { KeyPart, Withheld } from './withheld.js';

/** Among a record's reads, it says that some are not named. */
export const UNLISTED = 'unlisted:';

/** What a render depended on. It is kept in the ledger, so it holds names and never values. */
export interface Inputs {
  /** Of everything that the render read, time and randomness aside. */
  readonly hash: string;
  /** What it read beyond the job file and its settings, such as `file:conf/a.txt`, so that `hash` can be taken again. */
  readonly reads: readonly string[];
  /** Names of the variables that it used and that came from outside Git: `--var`, `--var-file`, `NOMAD_VAR_*`. */
  readonly outside: readonly string[];
  /** The `gitDigest` of each name in `outside`. It is left out when there are none, and is no part of `hash`. */
  readonly overridden?: Record<string, string>;
  /**
   * As `hash`, but blind to the variables that the job does not ask for. Only a job that may render differently each
   * time has it, since its spec cannot show that nothing has changed.
   */
  readonly used?: string;
  /** The parts of the job's key that may have been built from a value outside Git. It is no part of `hash`. */
  readonly withheld?: readonly KeyPart[];
  /** The `packName`, if the job comes from a pack. It is no part of `hash`. */
  readonly pack?: string;
  /** A commit of that pack's registry that has these inputs. It is no part of `hash`. */
  readonly registry?: Registry;
  /** The names that a pack's template read, and that the pack does not declare. It is no part of `hash`. */
  readonly undeclared?: readonly string[];
  /** What the render takes out of a pass's allowance, in KiB, if anything. It is no part of `hash`. */
  readonly cost?: number;
}

/** A render that the ledger remembers. While its inputs hash the same, the file needs no parse. */
export interface KnownRender {
  readonly key: JobKey;
  readonly file: string;
  readonly inputs: Inputs;
  readonly specHash: string;
  /** As in a job's record. */
  readonly hadSecrets?: boolean;
  readonly hadPrivate?: boolean;
}

/** What tells one wish of Git's from another, for any kind. */
export interface Spec {
  readonly specHash: string;
  readonly inputs: Pick<Inputs, 'hash'>;
}

export interface RenderedJob {
  /** As Nomad parsed it, not canonicalized, with `Region` and `Namespace` set to the job's key. */
  readonly job: Job;
  /** The text that was parsed, after templating. */
  readonly text: string;
  /** Holds no value that came from outside Git. Null where that cannot be had. */
  readonly submission: Submission | null;
  readonly warnings: readonly Redacted[];
  /** The files of the repository that the render read, and the job itself if it was made of nothing else. */
  readonly publicText: PublicText;
  /** The values of each `--var` that looks secret neither by its name nor by its value. */
  readonly flagValues: readonly string[];
  /**
   * A short digest of what Git alone gives this variable: its value from variable files or `drover.toml`, else its
   * declared default, else a constant. Files that Git ignores do not count.
   */
  gitDigest(name: string): string;
}

/** What a ledger may know of the values that a job took from outside Git. */
export interface GivenValues {
  /** Some are not those of an ordinary `--var`. */
  readonly arePrivate: boolean;
  /** A short hash of each that is. */
  readonly flagMarks: readonly string[];
}

/** One job in one region, as Git wants it. */
export interface DesiredJob extends KnownRender {
  readonly settings: JobSettings;
  /** `inputs.reads`, which is left unlisted where a record has no room for it, or must not name a read. */
  readonly allReads?: readonly string[];
  /** Those of a pack's variables that its template read. Only a render by this process can tell. */
  readonly asked?: readonly string[] | undefined;
  /** The values that it took from outside Git, for masking. */
  readonly secrets: readonly string[];
  /** Left out if there are none. */
  readonly given?: GivenValues;
  /** The commit that was checked out, whether or not the files are exactly its own. */
  readonly checkedOut?: string;
  /**
   * The job itself. Renders it now if it was recognised by its inputs; may then throw as a render does.
   * Throws an `UnavailableError` if a value that it took from outside Git has changed since.
   */
  load(): Promise<RenderedJob>;
  /** Frees the memory of what `load` gave. */
  unload(): void;
}

/** A file that gave no job. */
export interface RenderProblem {
  /** `invalid`: the file is at fault. `unknown`: Nomad or Consul could not be asked. */
  readonly outcome: 'invalid' | 'unknown';
  readonly kind?: KindName;
  readonly file: string;
  readonly region: string | null;
  readonly namespace: string | null;
  readonly id: string | null;
  /** Names file, line and column, and the next step. */
  readonly summary: Redacted;
}

/** A pack's template that printed nothing in one region. Another value could turn it into a job. */
export interface Blank {
  readonly region: string;
  readonly inputs: Inputs;
  /** The variables that it read. */
  readonly asked: readonly string[];
}

/** What came of one template for one entry of a pack, whether or not that was a job. */
export interface PackRender {
  readonly file: string;
  readonly settings: JobSettings;
  /** For each region. */
  readonly inputs: readonly Inputs[];
  readonly blanks: readonly Blank[];
  readonly isBroken: boolean;
}

export interface Rendering {
  readonly packs: readonly PackRender[];
  readonly jobs: readonly DesiredJob[];
  readonly problems: readonly RenderProblem[];
  /** The sum of `Inputs.cost` over the jobs, and over the templates that give none. */
  readonly cost: number;
  /** Candidates that could have been jobs, going by their names, and are not. */
  readonly passedOver: readonly string[];
  /** About the variables as a whole, and so there whether or not a job has changed. */
  readonly warnings: readonly string[];
  /** Those of the snapshot's uncommitted paths that were read, or would have been had they not been deleted. */
  readonly uncommitted: readonly string[];
  readonly withheld: Withheld;
  /** Throws if the commit cannot be had, or is not allowed. */
  readonly openRegistry: (registry: Registry) => Promise<FileTree>;
}
