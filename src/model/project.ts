import type { Position } from './errors.js';
import type { KindName } from './identity.js';
import type { PackEntry, PackSource } from './pack.js';
import type { Check } from './verification.js';

export type Value = string | number | boolean | null | readonly Value[] | { readonly [key: string]: Value };

export type Variables = Readonly<Record<string, Value>>;

export const JOB_FORMATS = ['hcl', 'json', 'levant'] as const;

export type JobFormat = (typeof JOB_FORMATS)[number];

/** Variable files (relative to the repository), then values, weakest first. */
export interface VariableSettings {
  readonly varFiles: readonly string[];
  readonly vars: Variables;
}

/** What `drover.toml` says about one job file, with defaults filled in. Durations are in milliseconds. */
export interface JobSettings extends VariableSettings {
  /** Set for the jobs of a pack. */
  readonly pack?: PackSource;
  /** Null: detect it. */
  readonly format: JobFormat | null;
  /** From `regions`, or every region of `stages`. Null: the default region. */
  readonly regions: readonly string[] | null;
  readonly stages: readonly (readonly string[])[] | null;
  readonly soak: number;
  readonly namespace: string | null;
  /** `[jobs.region.NAME]`, stronger than the job's own variables. */
  readonly byRegion: Readonly<Record<string, VariableSettings>>;
  readonly requiredVars: readonly string[];
  /** Jobs in the same region, as `id` or `namespace/id`. */
  readonly dependsOn: readonly string[];
  readonly onUnplaceable: 'wait' | 'fail';
  readonly placementTimeout: number;
  /** Null: Nomad's own rule. */
  readonly promoteAfter: number | null;
  readonly onDrift: 'heal' | 'report';
  readonly healAfter: number;
  /** Groups whose live count wins, or `["*"]`. Null: the groups with a `scaling` block. */
  readonly keepCount: readonly string[] | null;
  readonly timeout: number;
  readonly protect: boolean;
  readonly verify: readonly Check[];
  /** Null: a minute where there are checks, and else no time at all. */
  readonly verifyFor: number | null;
  /** A hash of what those two demand. Left out for a job that is not verified. */
  readonly checksMark?: string;
}

/** How long a new version must hold; null if it is not verified. */
export function holdTime({ verify, verifyFor }: Pick<JobSettings, 'verify' | 'verifyFor'>): number | null {
  return verify.length > 0 ? (verifyFor ?? 60_000) : verifyFor || null;
}

export const DEFAULT_JOB_SETTINGS: JobSettings = {
  format: null,
  regions: null,
  stages: null,
  soak: 0,
  namespace: null,
  varFiles: [],
  vars: {},
  byRegion: {},
  requiredVars: [],
  dependsOn: [],
  onUnplaceable: 'wait',
  placementTimeout: 5 * 60_000,
  promoteAfter: null,
  onDrift: 'heal',
  healAfter: 60_000,
  keepCount: null,
  timeout: 60 * 60_000,
  protect: false,
  verify: [],
  verifyFor: null,
};

/** What `drover.toml` says about one file of a `[[resources]]` entry. */
export interface ResourceSettings extends Pick<
  JobSettings,
  'regions' | 'namespace' | 'onDrift' | 'healAfter' | 'timeout' | 'protect'
> {
  readonly kind: KindName;
  /** The folder that a Variable's path starts below. */
  readonly folder: string;
  /** The workload that an ACL policy is attached to. */
  readonly workload: { readonly job: string; readonly group?: string; readonly task?: string } | null;
}

/** A job as globs see it: `--only`, and the `jobs` of a window. */
export interface Selectable {
  readonly kind?: KindName;
  readonly region: string | null;
  readonly namespace: string | null;
  readonly id: string | null;
  readonly file: string;
}

export interface Window {
  readonly name: string;
  /** Nothing starts during a `freeze`. A job that has `allow` windows starts only during one of them. */
  readonly kind: 'freeze' | 'allow';
  /** When it opens. */
  readonly cron: string;
  readonly duration: number;
  readonly timezone: string;
  appliesTo(job: Selectable): boolean;
}

/** A validated `drover.toml`, or the defaults where there is none. */
export interface Project {
  /** Where it was read from; null if there is none. */
  readonly file: string | null;
  /** The owner of these jobs. */
  readonly name: string | null;
  readonly prune: boolean;
  readonly concurrency: number;
  readonly regionConcurrency: number | null;
  readonly windows: readonly Window[];
  /** Every region that it names. */
  readonly regions: readonly string[];
  /** The `path` of each `[[jobs]]` entry, as written. */
  readonly paths: readonly string[];
  /** The files that may be jobs: those under the folder or matched by a `[[jobs]]` path, less the dropped ones. */
  readonly candidates: readonly string[];
  /** The `[[jobs]]` entries that name a pack. No file of any pack is a candidate. */
  readonly packs: readonly PackEntry[];
  /** A sentence for each pack that no entry names. They are among the `warnings`. */
  readonly unnamedPacks: readonly string[];
  /** The files that `[[resources]]` entries match, less the dropped ones. None of them is a candidate. */
  readonly resources: ReadonlyMap<string, ResourceSettings>;
  /** Things that look like mistakes, such as an `exclude` that matches nothing. */
  readonly warnings: readonly string[];
  /** True if `include` or `exclude` drops this path, whether or not the file exists. */
  drops(file: string): boolean;
  /** As `drops`, for a template of a pack, over which `include` has no say. */
  excludes(file: string): boolean;
  /** The folder of the pack that has this file, whether or not an entry names it. */
  packOf(file: string): string | undefined;
  /** `file` may be a `packFile`, here and below. */
  settingsFor(file: string): JobSettings;
  /** Where `vars` sets this variable for a job file in a region. */
  positionOfVar(file: string, region: string, name: string): Position;
  /** The keys that lead there. */
  keyOfVar(file: string, region: string, name: string): readonly PropertyKey[];
}
