/** Finds variables that are given and that no job asks for, since a mistyped name silently leaves a default in force. */
import { posix } from 'node:path';
import type { DesiredJob } from '../model/desired.js';
import { FileError, type Position, positionText } from '../model/errors.js';
import type { Project } from '../model/project.js';
import { MASK } from '../model/secrets.js';
import { isTurnOver, nextTurn } from '../timing/turns.js';
import { hasJobLikeName } from './discover.js';
import { mentionedVariables } from './formats/index.js';
import { type GitVariableMap, type GitVariables, type Reader, variablesRead } from './git-variables.js';
import { type Carried, memoize } from './memory.js';
import { PACK_PREFIX } from './outside.js';
import { isOutsideGit } from './secrets.js';
import { isTypoOf } from './typos.js';
import { failure } from './unit.js';
import { splitRead, type World } from './world.js';

const UNUSED_OUTSIDE =
  "a file from outside Git sets a variable that no job uses; its name is only in Drover's own output";
const UNUSED_ENVIRONMENT = "the environment sets a variable that no job uses; its name is only in Drover's own output";
const MOST_NAMED = 10;
/** In characters. Past it, an unused name is still a warning, and is no longer compared with the others. */
const MOST_COMPARISONS = 4_000_000;

/** A file that holds a job, with its jobs if it rendered. */
export interface JobFileUse {
  readonly file: string;
  readonly jobs: readonly { readonly job: DesiredJob; readonly reads: readonly string[] }[];
  readonly verdicts: readonly { readonly inputs: { readonly reads: readonly string[] } }[];
}

type Rendered = JobFileUse['jobs'][number];

/** The jobs that get the same variables. */
interface Audience {
  readonly files: Set<string>;
  jobs: number;
  /** The names that a job asked for, and that Git gives. */
  readonly used: Set<string>;
  /** The names that fall back to their defaults, and in which jobs. */
  readonly defaulted: Map<string, DesiredJob[]>;
  /** It has a pack that could not be read, and that may declare any name. */
  isUnknown?: boolean;
  mentioned?: Promise<Mentions>;
}

/** The names in some files. */
type Mentions = ReadonlySet<string>;

/** A name in one place, and who gets it from there. */
interface Offer {
  readonly name: string;
  readonly position: Position;
  readonly audiences: Audience[];
}

export interface Findings {
  readonly errors: Map<DesiredJob, FileError>;
  readonly warnings: string[];
  /** The messages that quote a file from outside Git, each with its stand-in. */
  readonly withheld: [string, string][];
}

export class UnusedVariables {
  /** By where they are written. */
  private readonly offers = new Map<string, Offer>();
  private readonly audiences = new Map<GitVariableMap, Audience>();
  /** By the file that sets a variable. */
  private readonly elsewhere = new Map<string, Promise<Mentions>>();
  private comparisons = 0;

  constructor(
    private readonly world: World,
    private readonly project: Project,
    private readonly variables: GitVariables,
    /** The names that a file mentions, by its digest. */
    private readonly mentions: Carried<ReadonlySet<string>>,
  ) {}

  async find(uses: readonly JobFileUse[]): Promise<Findings> {
    const mistyped = new Map<DesiredJob, { offer: Offer; meant: string }>();
    const unused = new Map<string, Set<string>>();
    for (const use of uses) {
      if (isTurnOver()) await nextTurn();
      await this.collect(use);
    }
    for (const offer of this.offers.values()) {
      if (isTurnOver()) await nextTurn();
      if (!(await this.isUnused(offer))) continue;
      const slips = this.slipsFor(offer);
      if (slips.size === 0) memoize(unused, offer.position.file, () => new Set()).add(offer.name);
      else if ((await this.mentionedElsewhere(offer.position)).has(offer.name)) continue;
      for (const [job, meant] of slips) mistyped.set(job, { offer, meant });
    }
    const errors = new Map([...mistyped].map(([job, { offer, meant }]) => [job, slip(offer, meant)]));
    const warnings = [...unused].map(([file, names]) => ({ file, message: warningFor(file, [...names]) }));
    const slips = [...errors].map(([job, error]) => ({
      file: error.position.file,
      message: failure(job.file, error).summary,
    }));
    const ofEnvironment = this.slipsInEnvironment(uses);
    const outside = [...warnings, ...slips].filter(({ file }) => this.isOutside(file));
    return {
      errors,
      warnings: [...warnings.map(({ message }) => message), ...ofEnvironment],
      withheld: [
        ...outside.map(({ message }): [string, string] => [message, UNUSED_OUTSIDE]),
        ...ofEnvironment.map((message): [string, string] => [message, UNUSED_ENVIRONMENT]),
      ],
    };
  }

  /** The environment may be meant for other jobs too, so only a likely slip is pointed out, and none is refused. */
  private slipsInEnvironment(uses: readonly JobFileUse[]): string[] {
    const { weak } = this.world.outside;
    if (weak.size === 0) return [];
    const read = new Set(uses.flatMap(({ verdicts }) => verdicts.flatMap(({ inputs }) => variablesRead(inputs.reads))));
    return [...weak].flatMap(([key, { position }]) => {
      const name = key.startsWith(PACK_PREFIX) ? key.slice(PACK_PREFIX.length) : key;
      const meant = read.has(name) ? undefined : [...read].find((other) => isTypoOf(name, other));
      return meant === undefined
        ? []
        : `${position.file}: no job uses the variable "${name}". Did you mean "${meant}"?`;
    });
  }

  private isOutside(file: string): boolean {
    return this.world.options.varFiles.some(({ path }) => path === file) || isOutsideGit(this.world, file);
  }

  private async collect({ file, jobs, verdicts }: JobFileUse): Promise<void> {
    for (const one of jobs)
      this.join(await this.audienceOf({ file, region: one.job.key.region, reads: one.reads }), one);
    // It may have failed to render in some region, and still be what a name there is for.
    const { byRegion, regions, pack } = this.project.settingsFor(file);
    if (jobs.length >= (regions?.length ?? 1)) return;
    for (const region of ['', ...Object.keys(byRegion)]) {
      const reads = pack ? [] : [`levant:${posix.dirname(file)}`];
      const audience = await this.audienceOf({ file, region, reads }).catch(unlessFileError);
      if (!audience || !pack) continue;
      // A pack's variables are declared in another file, which only a render reads.
      const names = verdicts.flatMap(({ inputs }) => variablesRead(inputs.reads));
      for (const name of names) audience.used.add(name);
      audience.isUnknown ||= names.length === 0;
    }
  }

  private join(audience: Audience, { job, reads }: Rendered): void {
    audience.jobs++;
    for (const read of reads) {
      const [kind, name] = splitRead(read);
      if (kind === 'override') audience.used.add(name);
      else if (kind === 'var' && !this.world.outsideValue(read)) memoize(audience.defaulted, name, () => []).push(job);
    }
  }

  private async audienceOf(reader: Reader): Promise<Audience> {
    const inGit = await this.variables.of(reader);
    const audience = memoize(this.audiences, inGit, () => {
      const created: Audience = { files: new Set(), jobs: 0, used: new Set(), defaulted: new Map() };
      const given = [...inGit].map(([name, one]) => ({ name, position: this.variables.positionOf(reader, name, one) }));
      for (const { name, position } of [...given, ...this.world.outside.inFiles]) {
        const key = `${position.file}\0${position.line}\0${name}`;
        memoize(this.offers, key, (): Offer => ({ name, position, audiences: [] })).audiences.push(created);
      }
      return created;
    });
    audience.files.add(reader.file);
    return audience;
  }

  private async isUnused({ name, audiences }: Offer): Promise<boolean> {
    if (
      audiences.every(({ jobs }) => jobs === 0) ||
      audiences.some(({ used, isUnknown }) => isUnknown || used.has(name))
    )
      return false;
    for (const audience of audiences) {
      if ((await (audience.mentioned ??= this.mentionedIn(audience.files))).has(name)) return false;
    }
    return true;
  }

  /** For each job, the name that this one seems to be a slip for. */
  private slipsFor({ name, audiences }: Offer): Map<DesiredJob, string> {
    const slips = new Map<DesiredJob, string>();
    const answers = new Map<string, boolean>();
    for (const { defaulted } of audiences) {
      for (const [other, jobs] of defaulted) {
        if (this.comparisons > MOST_COMPARISONS) return slips;
        this.comparisons += answers.has(other) ? 1 : 1 + name.length + other.length;
        if (!memoize(answers, other, () => isTypoOf(name, other))) continue;
        this.comparisons += jobs.length;
        for (const job of jobs) if (!slips.has(job)) slips.set(job, other);
      }
    }
    return slips;
  }

  private mentionedElsewhere(position: Position): Promise<Mentions> {
    return memoize(this.elsewhere, position.file, () => this.mentionedIn(this.filesElsewhere(position)));
  }

  /** A variable file can also serve jobs that this pass does not render: another folder's, or excluded ones. */
  private filesElsewhere(position: Position): string[] {
    const rendered = new Set(this.project.candidates);
    return this.world.scene.snapshot.files.filter(
      (file) =>
        !rendered.has(file) &&
        hasJobLikeName(file) &&
        (position.file !== this.project.file || this.project.settingsFor(file) !== this.project.settingsFor('')),
    );
  }

  /** A template may ask for a name only under some condition, and a broken file asks for none. */
  private async mentionedIn(files: Iterable<string>): Promise<Mentions> {
    const all = new Set<string>();
    for (const file of files) {
      const known = this.mentions.get(this.world.knownDigest('text', file) ?? '');
      const loaded = known ? undefined : await this.world.loadText(file).catch(unlessFileError);
      const names = loaded ? this.mentions.set(loaded.digest, mentionedVariables(loaded.text)) : known;
      for (const name of names ?? []) all.add(name);
    }
    return all;
  }
}

function unlessFileError(error: unknown): undefined {
  if (!(error instanceof FileError)) throw error;
}

function slip({ name, position }: Offer, meant: string): FileError {
  const problem = `no job uses the variable "${name}", while "${meant}" is given no value`;
  return new FileError(position, problem, `Did you mean "${meant}"? If not, remove "${name}", or set "${meant}" too.`);
}

function warningFor(file: string, names: readonly string[]): string {
  // A slip such as {a:b} makes a value part of a name.
  const quoted = names.slice(0, MOST_NAMED).map((name) => `"${name.replace(/(?<=[:=\s]).+/s, MASK)}"`);
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
  const noun = names.length > 1 ? 'variables' : 'variable';
  return `${positionText({ file })}: no job uses the ${noun} ${quoted.join(', ')}${more}`;
}
