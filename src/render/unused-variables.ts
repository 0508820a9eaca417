/** Finds variables that are given and that no job asks for, since a mistyped name silently leaves a default in force. */
import { posix } from 'node:path';
import type { DesiredJob } from '../model/desired.js';
import { FileError, type Position, positionText } from '../model/errors.js';
import type { Project } from '../model/project.js';
import { hasJobLikeName } from './discover.js';
import { mentionedVariables } from './formats/index.js';
import { type GitVariableMap, type GitVariables, type Reader, variablesRead } from './git-variables.js';
import { type Carried, memoize } from './memory.js';
import { isTypoOf } from './typos.js';
import type { World } from './world.js';

const MOST_NAMED = 10;

/** A file that holds a job, with its jobs if it rendered. */
export interface JobFileUse {
  readonly file: string;
  readonly jobs: readonly { readonly job: DesiredJob; readonly reads: readonly string[] }[];
}

/** A name in one place, and who gets it from there. */
interface Offer {
  readonly name: string;
  readonly position: Position;
  readonly files: Set<string>;
  readonly jobs: JobFileUse['jobs'][number][];
}

export interface Findings {
  readonly errors: Map<DesiredJob, FileError>;
  readonly warnings: string[];
}

export class UnusedVariables {
  /** By where they are written. */
  private readonly offers = new Map<string, Offer>();
  /** Jobs with the same settings get the same offers. */
  private readonly shared = new Map<GitVariableMap, Offer[]>();

  constructor(
    private readonly world: World,
    private readonly project: Project,
    private readonly variables: GitVariables,
    /** The names that a file mentions, by its digest. */
    private readonly mentions: Carried<ReadonlySet<string>>,
  ) {}

  async find(uses: readonly JobFileUse[]): Promise<Findings> {
    const errors = new Map<DesiredJob, FileError>();
    const unused = new Map<string, Set<string>>();
    for (const use of uses) await this.collect(use);
    for (const offer of this.offers.values()) {
      const { name, position, files, jobs } = offer;
      const read = `override:${name}`;
      if (jobs.length === 0 || jobs.some(({ reads }) => reads.includes(read)) || (await this.isMentioned(name, files)))
        continue;
      const slips = jobs.flatMap(({ job, reads }) => {
        const meant = this.defaulted(reads).find((other) => isTypoOf(name, other));
        return meant === undefined ? [] : [{ job, meant }];
      });
      if (slips.length === 0) memoize(unused, position.file, () => new Set()).add(name);
      else if (await this.isMentioned(name, this.filesElsewhere(position))) continue;
      for (const { job, meant } of slips) errors.set(job, slip(offer, meant));
    }
    return { errors, warnings: [...unused].map(([file, names]) => warningFor(file, [...names])) };
  }

  private async collect({ file, jobs }: JobFileUse): Promise<void> {
    for (const one of jobs) {
      const offers = await this.offersTo({ file, region: one.job.key.region, reads: one.reads });
      for (const offer of offers) offer.jobs.push(one);
    }
    // It may have failed to render in some region, and still be what a name there is for.
    const { byRegion, regions } = this.project.settingsFor(file);
    if (jobs.length >= (regions?.length ?? 1)) return;
    for (const region of ['', ...Object.keys(byRegion)]) {
      await this.offersTo({ file, region, reads: [`levant:${posix.dirname(file)}`] }).catch(unlessFileError);
    }
  }

  private async offersTo(reader: Reader): Promise<Offer[]> {
    const inGit = await this.variables.of(reader);
    const offers = memoize(this.shared, inGit, () => {
      const given = [...inGit].map(([name, one]) => ({ name, position: this.variables.positionOf(reader, name, one) }));
      return [...given, ...this.world.outside.inFiles].map(({ name, position }) => {
        const key = `${position.file}\0${position.line}\0${name}`;
        return memoize(this.offers, key, (): Offer => ({ name, position, files: new Set(), jobs: [] }));
      });
    });
    for (const offer of offers) offer.files.add(reader.file);
    return offers;
  }

  private defaulted(reads: readonly string[]): string[] {
    return variablesRead(reads.filter((read) => read.startsWith('var:') && !this.world.outsideValue(read)));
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
  private async isMentioned(name: string, files: Iterable<string>): Promise<boolean> {
    for (const file of files) {
      const known = this.mentions.get(this.world.knownDigest('text', file) ?? '');
      const loaded = known ? undefined : await this.world.loadText(file).catch(unlessFileError);
      const names = loaded ? this.mentions.set(loaded.digest, mentionedVariables(loaded.text)) : known;
      if (names?.has(name)) return true;
    }
    return false;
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
  const quoted = names.slice(0, MOST_NAMED).map((name) => `"${name}"`);
  const more = names.length > MOST_NAMED ? ` and ${names.length - MOST_NAMED} more` : '';
  const noun = names.length > 1 ? 'variables' : 'variable';
  return `${positionText({ file })}: no job uses the ${noun} ${quoted.join(', ')}${more}`;
}
