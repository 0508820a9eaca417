import * as z from 'zod';
import { parseDuration } from '../model/duration.js';
import { KINDS } from '../model/identity.js';
import { JOB_FORMATS, type Value } from '../model/project.js';
import { globProblem } from './glob.js';

const DAY = 86_400_000;

/** A timer set for longer than 24.8 days fires at once. */
const LONGEST_WAIT_DAYS = 24;

function duration(least: 0 | 1, mostDays = LONGEST_WAIT_DAYS): z.ZodType<number, string> {
  const message = 'must be a duration with a unit, such as "90s", "5m", "1h30m" or "2d"';
  return z.string({ error: ({ input }) => (input === undefined ? undefined : message) }).transform((text, context) => {
    const ms = parseDuration(text);
    if (ms !== undefined && ms >= least && ms <= mostDays * DAY) return ms;
    context.addIssue(
      ms === undefined ? message : ms < least ? 'must be longer than 0' : `must be at most ${mostDays}d`,
    );
    return z.NEVER;
  });
}

/** One of `words`, in any letter case. */
function choice<const Word extends string>(words: readonly [Word, ...Word[]]): z.ZodType<Word> {
  return z.preprocess((input) => (typeof input === 'string' ? input.toLowerCase() : input), z.enum(words));
}

const glob = z.string().superRefine((text, context) => {
  const problem = globProblem(text);
  if (problem) context.addIssue(problem);
});

const globs = z.array(glob).max(10_000, 'must have at most 10000 items');
const word = z.string().min(1).max(512);
const region = z.string().regex(/^[^\s/*]{1,128}$/, 'must be the name of a region, without spaces, "/" or "*"');
const regions = z.array(region).min(1);

function isFiniteThroughout(value: unknown): boolean {
  if (typeof value === 'number') return Number.isFinite(value);
  return typeof value !== 'object' || value === null || Object.values(value).every(isFiniteThroughout);
}

const value = z.unknown().refine(isFiniteThroughout, 'must not hold inf or nan') as z.ZodType<Value>;

const variables = {
  var_files: z.array(word).describe('Variable files, weakest first. They add to those of earlier entries.'),
  vars: z
    .record(word, value)
    .refine((table) => Object.keys(table).length <= 5000, 'must have at most 5000 names')
    .describe('Variable values, stronger than var_files. Merged by key with earlier entries.'),
};

const check = z.strictObject({
  name: z
    .string()
    .regex(/^[\w -]{1,60}$/, 'must be 1 to 60 letters, digits, spaces, "-" or "_"')
    .describe('What statuses call this check.'),
  query: z.string().min(1).max(4000).optional().describe('A PromQL query, asked at --prometheus-url.'),
  min: z.number().optional().describe('Every series must be at least this.'),
  max: z.number().optional().describe('Every series must be at most this.'),
  every: duration(1).optional().describe('How often the query is asked. Default: "15s".'),
  job: word.optional().describe('In place of a query: a parameterized job that is dispatched once, and must succeed.'),
});

const settings = z
  .strictObject({
    format: choice(JOB_FORMATS).describe('How to read the file. Default: detected from its content.'),
    namespace: z
      .string()
      .regex(/^[\w-]{1,128}$/, 'must be the name of a namespace: letters, digits, "-" and "_"')
      .describe('The namespace of a job that names none itself.'),
    regions: regions.describe('The regions to deploy to, side by side. Replaces earlier regions or stages.'),
    stages: z
      .array(regions)
      .min(1)
      .describe('Groups of regions, deployed in order. Replaces earlier regions or stages.'),
    soak: duration(0).describe('How long a stage must stay healthy before the next one starts. Default: "0".'),
    ...variables,
    region: z
      .record(
        region,
        z.strictObject(variables).partial(),
        'must be a table of variables by region; to choose regions, write regions = ["NAME"]',
      )
      .describe('Variables for one region, stronger than the rest: [jobs.region.NAME].'),
    required_vars: z.array(word).describe('Variables that must be given, and not be empty.'),
    depends_on: z.array(word).describe('Jobs in the same region that must succeed first, as id or namespace/id.'),
    on_unplaceable: choice(['wait', 'fail']).describe(
      'When no node has room: "wait" for capacity (the default), or "fail" before registering.',
    ),
    placement_timeout: duration(0).describe('How long to wait for capacity. Default: "5m".'),
    promote_after: duration(0).describe(
      "Promote canaries once they have been healthy this long. Default: Nomad's rule.",
    ),
    on_drift: choice(['heal', 'report']).describe(
      'Undo changes made by hand ("heal", the default), or only "report" them.',
    ),
    heal_after: duration(0).describe('How long the operator lets drift stand before healing it. Default: "1m".'),
    keep_count: z
      .array(word)
      .describe('Groups whose live count wins; ["*"] for all. Default: the groups with a scaling block.'),
    timeout: duration(1).describe('How long a rollout may take to reach a verdict. Default: "1h".'),
    verify: z
      .array(check, 'must be written [[jobs.verify]], with double brackets')
      .max(10, 'must have at most 10 checks')
      .describe('Checks that a new version must pass, or be rolled back. Replaces those of earlier entries.'),
    verify_for: duration(0).describe(
      'How long a new version must pass its checks. Default: "1m" where there are checks.',
    ),
    protect: z.boolean().describe('Never prune this job. Default: false.'),
  })
  .partial();

const path = glob.describe('A file, folder or glob, relative to drover.toml. It may reach anywhere in the repository.');

const entry = z.strictObject({
  path: path.optional(),
  pack: word
    .optional()
    .describe("In place of path: a Nomad Pack's folder, relative to drover.toml, or its name in the registry."),
  registry: word.optional().describe('The Git repository that has the pack. --allow-registry must allow it.'),
  ref: word.optional().describe("The registry's commit, as a whole id of 40 characters."),
  ...settings.shape,
});

const resource = z.strictObject({
  kind: choice(KINDS).describe('What the files declare.'),
  path,
  namespace: settings.shape.namespace.describe(
    "The namespace of a volume or a Variable that names none itself, or of a policy's job.",
  ),
  regions: settings.shape.regions.describe('The regions that need it. Default: as for jobs.'),
  ...settings.pick({ on_drift: true, heal_after: true, timeout: true }).shape,
  protect: settings.shape.protect.describe('Never prune it. Default: false.'),
  job: word.optional().describe('Attach the ACL policy to the workload identity of this job.'),
  group: word.optional().describe('Narrow "job" to this group.'),
  task: word.optional().describe('Narrow "group" to this task.'),
});

const window = z.strictObject({
  name: z.string().min(1).max(100).describe('What statuses call this window.'),
  kind: choice(['freeze', 'allow']).describe(
    'Nothing starts in a "freeze". A job with "allow" windows starts only in one.',
  ),
  cron: z.string().max(200).describe('When the window opens: minute, hour, day of month, month, day of week.'),
  duration: duration(1, 366).describe('How long it stays open.'),
  timezone: z.string().max(100).default('UTC').describe('The time zone of the cron line, such as "Europe/Berlin".'),
  jobs: globs.min(1).optional().describe('Globs of the jobs that it covers, as for --only. Default: all.'),
  regions: regions.optional().describe('The regions that it covers. Default: all.'),
});

const limit = z.int().min(1).max(1000);

/** The shape of `drover.toml`, and the source of `drover.schema.json`. */
export const projectSchema = z
  .strictObject({
    name: z
      .string()
      .regex(/^[A-Za-z0-9][\w-]{0,39}$/, 'must be 1 to 40 letters, digits, "-" or "_", starting with a letter or digit')
      .describe('The owner of these jobs, shown in commit statuses. Required for prune.'),
    prune: z.boolean().describe('Stop the jobs that are removed from Git. Default: false.'),
    concurrency: limit.describe('The most rollouts in flight at once. Default: 8.'),
    region_concurrency: limit.describe('The most rollouts in flight in any one region. Default: no limit of its own.'),
    include: globs.min(1).describe('Only these files, folders or globs may be jobs. Default: all.'),
    exclude: globs.describe('These files, folders or globs are never jobs. A job dropped here keeps running.'),
    defaults: settings.describe('Settings for every job.'),
    jobs: z
      .array(entry, 'must be written [[jobs]], with double brackets')
      .max(10_000, 'must have at most 10000 entries')
      .describe(
        'Settings for the files that match a path, where a later entry overrides an earlier one, or a pack to deploy.',
      ),
    resources: z
      .array(resource, 'must be written [[resources]], with double brackets')
      .max(10_000, 'must have at most 10000 entries')
      .describe('Files of namespaces, node pools, ACLs, volumes or Variables. A later entry overrides an earlier one.'),
    windows: z
      .array(window, 'must be written [[windows]], with double brackets')
      .max(100, 'must have at most 100 entries')
      .describe('Times when rollouts may not start, or the only times when they may.'),
  })
  .partial();

export type ProjectFile = z.output<typeof projectSchema>;
export type SettingsEntry = z.output<typeof settings>;
export type JobEntry = z.output<typeof entry>;
export type ResourceEntry = z.output<typeof resource>;
export type CheckEntry = z.output<typeof check>;
export type WindowEntry = z.output<typeof window>;
