import { posix } from 'node:path';
import { escapeGlob } from '../glob/syntax.js';
import { FileError, UnavailableError } from '../model/errors.js';
import type { JobKey } from '../model/identity.js';
import type { JobSettings } from '../model/project.js';
import { stableJson } from '../model/stable-json.js';
import { truncate } from '../model/text.js';
import { Share } from './allowance.js';
import { digest } from './hash.js';
import type { JobFiles } from './hcl/file-calls.js';
import { counted, inMib, LIMITS } from './limits.js';
import { memoize } from './memory.js';
import type { PackUnit } from './pack-unit.js';
import { isOutsideGit } from './secrets.js';
import { listDigest, type LoadedText, type Read, type World } from './world.js';

/** Raise it when the same inputs come to give another job, so that every file is parsed once more. */
const RENDER_VERSION = 1;

/** What it costs to hand a job one path that a pattern has matched. */
const STEPS_PER_MATCH = 100;
/** In the allowance's units: a step of matching, and a look at the disk for one name in a path. */
const WORK_PER_STEP = 2;
const WORK_PER_NAME = 500;

/** A job file, and one of its `regions`; null if it has none. */
export interface Unit {
  readonly file: string;
  readonly settings: JobSettings;
  readonly region: string | null;
  /** Set for a pack's template, whose `file` is then a `packFile`. */
  readonly pack?: PackUnit | undefined;
  /** Of the file's text. */
  readonly digest: string;
  /** It has rendered before from these very inputs, so its cost is known, and is not counted against the pass. */
  readonly isAdmitted?: boolean;
  /** The ledger has a job of this file. */
  readonly isDeployed?: boolean;
}

const settingsDigests = new WeakMap<JobSettings, string>();

/** Of the settings that bear on every region. */
function settingsDigest(settings: JobSettings): string {
  const { format, namespace, varFiles, vars, requiredVars } = settings;
  const known = settingsDigests.get(settings) ?? digest(stableJson([format, namespace, varFiles, vars, requiredVars]));
  settingsDigests.set(settings, known);
  return known;
}

/** The reads, and what they stand for. No value holds a NUL: each is a digest, a name or JSON. */
function readsText(reads: readonly string[], values: readonly string[]): string {
  return `${reads.length}\0${values.join('\0')}\0${reads.join('\0')}`;
}

function inputsHash(world: World, unit: Unit, read: string): string {
  const folder = world.scene.snapshot.source.path;
  const head = `${RENDER_VERSION}\0${folder}\0${unit.digest}\0${settingsDigest(unit.settings)}\0${unit.region ?? ''}`;
  return digest(`${head}\0${read}`);
}

/** Looks up again what earlier renders read. Units with the same settings share one, and most have the same reads. */
export class Rereader {
  private readonly values = new Map<string, string>();
  private readonly texts = new Map<readonly string[], string | undefined>();

  constructor(
    private readonly world: World,
    private readonly settings: JobSettings,
  ) {}

  /** The hash that a render would have now if it read the same things; undefined if one of them cannot be read. */
  async hashOf(unit: Unit, reads: readonly string[]): Promise<string | undefined> {
    const text = await this.textOf(reads);
    return text === undefined ? undefined : inputsHash(this.world, unit, text);
  }

  /** All that goes into that hash from `reads`. */
  textOf(reads: readonly string[]): string | undefined | Promise<string | undefined> {
    return this.texts.has(reads) ? this.texts.get(reads) : this.lookUp(reads);
  }

  private async lookUp(reads: readonly string[]): Promise<string | undefined> {
    try {
      const values: string[] = [];
      for (const read of reads) {
        const found = this.values.get(read) ?? this.world.valueOf(read, this.settings);
        const value = typeof found === 'string' ? found : await found;
        this.values.set(read, value);
        values.push(value);
      }
      return memoize(this.texts, reads, () => readsText(reads, values));
    } catch {
      // The render that follows reports it, if it still needs that thing.
      return undefined;
    }
  }
}

/** The way in which a render reads, so that nothing it depends on goes unrecorded. */
export class Trace {
  /** The files that were read, and the values in drover.toml, less what Git ignores. */
  readonly texts: (readonly string[])[] = [];
  /** The files that were read and are there. A path that leads nowhere may have been made of anything. */
  readonly found = new Set<string>();
  /** True if it read a file that Git ignores, as people have it do with files of secrets. */
  readIgnored = false;
  /** The paths whose text a template included. */
  readonly included = new Set<string>();
  /** Those that a template asked for, whether or not Consul answered. */
  readonly consulKeys = new Set<string>();
  /** False if a read failed, which no hash can stand for. */
  complete = true;
  /** What is known of the job's identity without parsing it. It improves as the render goes on. */
  guess: Partial<JobKey> = {};
  /** For a pack's template that has run: the variables that it read, and the names that are none. */
  packReads: { readonly asked: readonly string[]; readonly undeclared: readonly string[] } | undefined;
  /** Kept apart from what is thrown, because a template wraps the errors of its functions. */
  outage: UnavailableError | undefined;
  readonly share: Share;
  private readBytes = 0;
  private pathNames = 0;
  private patternSteps = 0;
  private readonly values = new Map<string, string>();
  private readonly listed = new Map<string, readonly string[]>();

  constructor(
    readonly world: World,
    readonly unit: Unit,
  ) {
    this.share = new Share(world.allowance, unit);
  }

  async note(read: Read): Promise<string> {
    return this.guard(read, async () => this.keep(read, await this.world.valueOf(read, this.unit.settings)));
  }

  /** For a value that is at hand. */
  noteNow(read: Read): void {
    this.keep(read, this.world.valueOf(read, this.unit.settings) as string);
  }

  keep(read: Read, value: string): string {
    this.values.set(read, value);
    return value;
  }

  async guard<T>(read: Read, action: () => Promise<T>): Promise<T> {
    try {
      return await action();
    } catch (error) {
      this.complete = false;
      if (error instanceof UnavailableError) this.outage ??= error;
      else if (/^(file|text):/.test(read)) this.keep(read, '');
      throw error;
    }
  }

  /** Reads the text of `path` by way of `load`. */
  async text<T extends LoadedText>(path: string, load: () => Promise<T>): Promise<T> {
    const loaded = await this.guard(`text:${path}`, load);
    this.keep(`text:${path}`, loaded.digest);
    this.witness(path, loaded.text);
    return loaded;
  }

  /** For a file that the job includes, so that one which the pass cannot take is not read again. Gives the size that is paid for. */
  async payAhead(kind: 'file' | 'text', path: string): Promise<number> {
    // Or all the jobs that start together would each hold a copy, before its size is known.
    if (!this.world.allowance.isFirstReader(path, this.unit.file))
      await Promise.allSettled([this.world.valueOf(`${kind}:${path}`, this.unit.settings)]);
    const size = this.world.knownDigest(kind, path) ? Math.min(this.world.knownSize(path, kind), LIMITS.fileBytes) : 0;
    await this.share.include(path, size);
    return size;
  }

  private async bytes(path: string): Promise<Uint8Array | undefined> {
    const paid = await this.payAhead('file', path);
    const { bytes, digest } = await this.guard(`file:${path}`, () => this.world.loadBytes(path));
    this.keep(`file:${path}`, digest);
    if (!bytes) return undefined;
    this.countRead(path);
    // A longer one is about to be refused.
    if (bytes.length > LIMITS.fileBytes) return bytes;
    await this.share.include(path, bytes.length - paid);
    this.witness(path, Buffer.from(bytes).toString());
    return bytes;
  }

  private async exists(path: string): Promise<boolean> {
    const isNew = !this.values.has(`exists:${path}`);
    const exists = (await this.note(`exists:${path}`)) === 'true';
    if (isNew) this.countRead(path);
    return exists;
  }

  /** Each name is a look at the disk, since any may be a symbolic link. */
  private countNames(path: string): string {
    const names = path.split('/').length;
    this.share.charge(names * WORK_PER_NAME);
    if ((this.pathNames += names) <= LIMITS.allPathNames) return path;
    const problem = `the job's paths together pass the limit of ${counted(LIMITS.allPathNames, 'names')}`;
    throw new FileError({ file: path }, problem, 'Include fewer files, or keep them in fewer folders.');
  }

  private countRead(path: string): void {
    if ((this.readBytes += this.world.knownSize(path)) <= LIMITS.readBytes) return;
    const problem = `the files that the job reads or looks for pass the limit of ${inMib(LIMITS.readBytes)}`;
    throw new FileError({ file: path }, problem, 'Have the job fetch large content with an artifact block.');
  }

  private async glob(pattern: string): Promise<readonly string[]> {
    const isNew = !this.listed.has(pattern) && this.world.allowance.isFirstReader(`glob:${pattern}`, this.unit.file);
    if (isNew) this.share.charge(this.world.scene.snapshot.files.length * WORK_PER_STEP);
    await this.note(`glob:${pattern}`);
    const { paths, steps } = await this.world.glob(pattern);
    if (isNew) this.share.charge(steps * WORK_PER_STEP);
    this.patternSteps += this.listed.has(pattern) ? 0 : steps;
    this.listed.set(pattern, paths);
    if ((this.patternSteps += paths.length * STEPS_PER_MATCH) <= LIMITS.patternSteps) return paths;
    const problem = "matching the job's patterns takes more work than the limit";
    throw new FileError({ file: pattern }, problem, 'Use fewer of them, and start each with a folder.');
  }

  private witness(path: string, text: string): void {
    if (text !== '') this.found.add(path);
    if (this.world.isIgnored(path)) this.readIgnored = true;
    if (!isOutsideGit(this.world, path)) this.texts.push([text]);
  }

  /** The files that HCL's functions see. */
  jobFiles(folder = posix.dirname(this.unit.file)): JobFiles {
    return {
      read: (path) => this.bytes(this.countNames(inRepository(folder, path))),
      exists: async (path) => this.exists(this.countNames(inRepository(folder, path))),
      list: async (path, pattern) => {
        const base = inRepository(folder, path);
        const whole = inRepository(escapeGlob(base), pattern.replace(/^\/+/, ''));
        return (await this.glob(whole)).map((match) => posix.relative(`/${base}`, `/${match}`));
      },
    };
  }

  /** A set of files that were all read is recorded as its pattern. */
  inputs(): { hash: string; reads: string[] } {
    const values = new Map(this.values);
    for (const [pattern, paths] of this.listed) {
      const digests = paths.map((path) => this.values.get(`file:${path}`));
      if (!digests.every((one) => one !== undefined)) continue;
      for (const read of [`glob:${pattern}`, ...paths.map((path) => `file:${path}`)]) values.delete(read);
      values.set(`files:${pattern}`, listDigest(paths, digests));
    }
    const reads = [...values.keys()].sort();
    const found = reads.map((read) => values.get(read) ?? '');
    return { reads, hash: inputsHash(this.world, this.unit, readsText(reads, found)) };
  }
}

/** `path`, seen from `folder`, relative to the repository. */
export function inRepository(folder: string, path: string): string {
  if (path.length > LIMITS.pathLength || path.split('/').length > LIMITS.pathNames) {
    const limit = `${counted(LIMITS.pathLength, 'characters')} or ${LIMITS.pathNames} names`;
    throw new FileError({ file: truncate(path, 100) }, `this path is longer than the limit of ${limit}`);
  }
  const joined = posix.join(folder, path).replace(/(.)\/$/, '$1');
  if (/^([/\\~]|[a-z]:[/\\])/i.test(path) || joined === '..' || joined.startsWith('../')) {
    const hint = 'Drover reads only files that are in the repository.';
    throw new FileError({ file: path }, 'this path leads outside the repository', hint);
  }
  return joined;
}
