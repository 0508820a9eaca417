import { levantFiles, levantFolders } from '../levant/autoload.js';
import { encodingError } from '../model/encoding.js';
import { FileError } from '../model/errors.js';
import type { SourceId } from '../model/identity.js';
import type { JobParser } from '../model/parse.js';
import type { JobSettings } from '../model/project.js';
import type { Snapshot } from '../model/snapshot.js';
import { decodeText } from '../model/text.js';
import { whyMissing } from '../model/submodules.js';
import { isTurnOver, nextTurn } from '../timing/turns.js';
import { Allowance } from './allowance.js';
import { FilePattern } from './glob.js';
import { stableJson } from '../model/stable-json.js';
import { digest } from './hash.js';
import { checkSize, counted, LIMITS } from './limits.js';
import { Breaker, type Carried, memoize } from './memory.js';
import {
  checkConsulAllowed,
  checkEnvAllowed,
  type GivenVariables,
  type Outside,
  type OutsideOptions,
  type OutsideValue,
} from './outside.js';
import { startOfOversized } from './oversized.js';
import { withParts } from '../model/value-parts.js';
import { type OpenRegistry, RegistryTrees } from './registries.js';
import type { Size, VarFile } from './setting.js';
import { readVarText, weightOf } from './var-files.js';

export interface RendererOptions extends OutsideOptions {
  readonly parse: JobParser;
  /** Undefined if there is no such key. Throws an `UnavailableError` if Consul cannot say. */
  readonly consul: (key: string) => Promise<string | undefined>;
  readonly openRegistry?: OpenRegistry;
  readonly showSecrets: boolean;
  /** `--render-allowance`. */
  readonly allowance?: number | undefined;
  /** What the source's jobs took to render when it was last synced, as `Rendering.cost`. Never rejects. */
  readonly deployedCost?: (source: SourceId) => Promise<number>;
  /** `vars` and `varFiles` as they are now. It gives the same object for as long as they are unchanged. */
  readonly reread?: () => Promise<GivenVariables>;
}

export interface Scene {
  readonly snapshot: Snapshot;
  readonly defaults: { readonly region: string; readonly namespace: string };
  /** Every region that exists. */
  readonly regions: readonly string[];
}

/**
 * One thing that a render can depend on. These are kept in the ledger.
 *
 * | kind       | names                | stands for                                                         |
 * | ---------- | -------------------- | ------------------------------------------------------------------ |
 * | `file`     | a path               | its bytes                                                          |
 * | `text`     | a path               | its text, however it was saved                                     |
 * | `exists`   | a path               | whether it is a file                                               |
 * | `glob`     | a pattern            | the paths that match                                               |
 * | `files`    | a pattern            | those paths and their bytes                                        |
 * | `levant`   | a folder             | which variable file a template there loads unasked                 |
 * | `registry` | a path               | that file in the registry of the job's pack                        |
 * | `var`      | a variable           | its value from outside Git, where Git gives none                   |
 * | `override` | a variable           | its value from `--var` or `--var-file`, where Git gives one        |
 * | `outside`  | a prefix, or nothing | the names of the variables from outside Git that start so          |
 * | `env`      | a name               | its value                                                          |
 * | `consul`   | a key                | its value                                                          |
 * | `region`   | a region, or `*`     | whether it exists, whether `regions` lists it, and its variables   |
 * | `default`  | `region`/`namespace` | the default                                                        |
 */
export type Read = `${ReadKind}:${string}`;

// prettier-ignore
type ReadKind = 'file' | 'text' | 'exists' | 'glob' | 'files' | 'levant' | 'registry' | 'var' | 'override' | 'outside' | 'env' | 'consul' | 'region' | 'default';

export function splitRead(read: string): [kind: ReadKind, name: string] {
  const colon = read.indexOf(':');
  return [read.slice(0, colon) as ReadKind, read.slice(colon + 1)];
}

const FROM_OUTSIDE = /^(?:var|override|env|consul):/;
/** What is left of those when no variable is given from outside Git. */
const FROM_SURROUNDINGS = /^(?:env|consul):/;

export const ABSENT = '-';

export interface LoadedText {
  /** For whoever uses the text to throw. A search for jobs must go on, or it would pass the file over in silence. */
  readonly garbled?: FileError | undefined;
  /** Empty if there is no such file. */
  readonly text: string;
  readonly digest: string;
}

/** Of a file that is too large to be a job, only the start is decoded, and there is no digest. */
export type CandidateText = LoadedText | Pick<LoadedText, 'text'>;

export interface Stamped {
  readonly stamp: string | undefined;
  readonly digest: string;
  readonly size: number;
}

export interface Matches {
  readonly paths: readonly string[];
  /** The work that finding them took. */
  readonly steps: number;
}

/** Everything that the renders of one pass can read. Each thing is looked up once. */
export class World {
  readonly allowance: Allowance;
  readonly registries: RegistryTrees;
  private readonly values = new Map<string, Promise<string>>();
  private readonly matches = new Map<string, Promise<Matches>>();
  private readonly varFiles = new Map<string, Promise<LoadedText & Partial<VarFile>>>();
  private readonly consulKeys = new Map<string, Promise<string | undefined>>();
  private readonly consulValues = new Map<string, string | undefined>();
  private readonly consulBreaker = new Breaker();
  private listed = new Set<string>();

  constructor(
    readonly scene: Scene,
    readonly options: RendererOptions,
    readonly outside: Outside,
    private readonly outsideNow: () => Promise<Outside>,
    private readonly digests: Carried<Stamped>,
  ) {
    this.allowance = new Allowance(
      options.allowance,
      async () => (await options.deployedCost?.(scene.snapshot.source)) ?? 0,
    );
    this.registries = new RegistryTrees(options.openRegistry);
  }

  /** What `read` stands for now, as text to be hashed. Throws if it cannot or may not be read. */
  valueOf(read: string, settings: JobSettings): string | Promise<string> {
    const [kind, name] = splitRead(read);
    switch (kind) {
      case 'region': {
        if (name === '*') return stableJson(settings.byRegion);
        const listed = settings.regions?.includes(name);
        return `${this.regionExists(name)} ${listed} ${stableJson(regionSettings(settings, name))}`;
      }
      case 'default':
        return name === 'region' ? this.scene.defaults.region : this.scene.defaults.namespace;
      case 'var':
      case 'override':
        return this.outsideValue(read)?.fingerprint ?? ABSENT;
      case 'outside': {
        const names = new Set([...this.outside.weak.keys(), ...this.outside.strong.keys()]);
        return JSON.stringify([...names].filter((one) => one.startsWith(name)).sort());
      }
      case 'env':
        return JSON.stringify(this.env(name) ?? null);
      case 'registry':
        return this.registries.open(settings.pack?.registry).then((tree) => tree.stamp(name) ?? ABSENT);
      case 'file':
      case 'text':
        return this.knownDigest(kind, name) ?? memoize(this.values, read, () => this.fileDigest(kind, name));
      default:
        return memoize(this.values, read, () => this.lookUp(kind, name));
    }
  }

  private async lookUp(kind: ReadKind, name: string): Promise<string> {
    if (kind === 'consul') return JSON.stringify((await this.consul(name)) ?? null);
    if (kind === 'levant') return this.levantFile(name) ?? ABSENT;
    if (kind === 'exists') return String((await this.fileDigest('file', name)) !== ABSENT);
    const paths = kind === 'glob' || kind === 'files' ? (await this.glob(name)).paths : undefined;
    if (!paths) throw new Error(`unknown kind of input: ${kind}`);
    if (kind === 'glob') return listDigest(paths, []);
    const digests = [];
    for (const path of paths) digests.push(await this.fileDigest('file', path));
    return listDigest(paths, digests);
  }

  /** The digest from an earlier read, if the file has not been touched since. */
  knownDigest(kind: 'file' | 'text', path: string): string | undefined {
    const known = this.digests.get(`${kind}:${path}`);
    return known && known.stamp === this.scene.snapshot.stamp(path) ? known.digest : undefined;
  }

  /** The size of a file that has been read in that way. */
  knownSize(path: string, kind: 'file' | 'text' = 'file'): number {
    return this.digests.get(`${kind}:${path}`)?.size ?? 0;
  }

  private async fileDigest(kind: 'file' | 'text', path: string): Promise<string> {
    return (
      this.knownDigest(kind, path) ?? (await (kind === 'text' ? this.loadText(path) : this.loadBytes(path))).digest
    );
  }

  async loadText(path: string): Promise<LoadedText> {
    await nextTurn();
    return this.readText(path);
  }

  /** For a file whose render has not started, and so can wait for the large ones that have. */
  async loadCandidate(path: string): Promise<CandidateText> {
    await this.allowance.nextIdleTurn();
    const stamp = this.scene.snapshot.stamp(path);
    const bytes = await this.scene.snapshot.read(path);
    const start = startOfOversized(bytes);
    return start === undefined ? this.decode(path, stamp, bytes) : { text: start };
  }

  private async readText(path: string): Promise<LoadedText> {
    const stamp = this.scene.snapshot.stamp(path);
    return this.decode(path, stamp, await this.scene.snapshot.read(path));
  }

  private decode(path: string, stamp: string | undefined, bytes: Uint8Array | undefined): LoadedText {
    const text = bytes ? decodeText(bytes) : '';
    const garbled = bytes && encodingError(path, bytes, text);
    return { text, garbled, digest: this.remember(`text:${path}`, stamp, bytes && text) };
  }

  async loadBytes(path: string): Promise<{ bytes: Uint8Array | undefined; digest: string }> {
    if (isTurnOver()) await nextTurn();
    const stamp = this.scene.snapshot.stamp(path);
    const bytes = await this.scene.snapshot.read(path);
    return { bytes, digest: this.remember(`file:${path}`, stamp, bytes) };
  }

  private remember(read: Read, stamp: string | undefined, content: string | Uint8Array | undefined): string {
    const found = content === undefined ? ABSENT : digest(content);
    return this.digests.set(read, { stamp, digest: found, size: content?.length ?? 0 }).digest;
  }

  /** `settings` is undefined if there is no such file. */
  varFile(path: string): Promise<LoadedText & Partial<VarFile>> {
    return memoize(this.varFiles, path, async () => {
      const loaded = await this.loadText(path);
      if (loaded.garbled) throw loaded.garbled;
      if (loaded.digest === ABSENT) return loaded;
      checkSize(path, loaded.text);
      // Each draws before it is parsed, so that files that are refused count too.
      const drawn = Math.max(0, loaded.text.length - LIMITS.largeRender);
      await this.allowance.prepare(drawn);
      this.allowance.draw(path, drawn);
      await nextTurn();
      const admit = (size: Size): void => this.allowance.draw(path, weightOf(size) - LIMITS.largeRender - drawn);
      const read = await readVarText(path, loaded.text, admit);
      return { ...loaded, ...read };
    });
  }

  glob(pattern: string): Promise<Matches> {
    return memoize(this.matches, pattern, async () => {
      await nextTurn();
      const { snapshot } = this.scene;
      const wanted = new FilePattern(pattern);
      const { folder } = wanted;
      const reaches = (submodule: string): boolean => wanted.reaches(submodule);
      await snapshot.fetchSubmodules?.(reaches);
      const missing = snapshot.missingSubmodules?.find(reaches);
      if (missing) {
        const problem = `could match files in the submodule ${missing}, which is missing`;
        throw new FileError({ file: pattern }, problem, whyMissing(snapshot, missing));
      }
      const link = snapshot.files.find((path) => folder.startsWith(path) && folder[path.length] === '/');
      if (link) throw new FileError({ file: link }, 'this is a file or a symbolic link', 'Name the folder itself.');
      const paths: string[] = [];
      for (const path of snapshot.files) {
        if (!wanted.matches(path) || snapshot.stamp(path) === undefined || paths.push(path) <= LIMITS.includedFiles)
          continue;
        throw new FileError(
          { file: pattern },
          `matches more than the limit of ${counted(LIMITS.includedFiles, 'files')}`,
        );
      }
      return { paths, steps: wanted.steps };
    });
  }

  /** Levant resolves paths from its working directory, which could have been any of these. Nearest first. */
  levantFolders(folder: string): string[] {
    return levantFolders(folder, this.scene.snapshot.source.path);
  }

  levantFiles(folder: string): string[] {
    return levantFiles(folder, this.scene.snapshot.source.path);
  }

  levantFile(folder: string): string | undefined {
    return this.levantFiles(folder).find((path) => this.scene.snapshot.stamp(path) !== undefined);
  }

  /** True for a file that is on disk, and that Git ignores: what it holds comes from outside Git. */
  isIgnored(path: string): boolean {
    const { snapshot } = this.scene;
    if (snapshot.isTip) return false;
    // The list grows when a submodule is fetched.
    if (this.listed.size !== snapshot.files.length) this.listed = new Set(snapshot.files);
    const { listed } = this;
    if (listed.has(path) || snapshot.stamp(path) === undefined) return false;
    // A link to a folder is listed in place of the files behind it.
    return ![...path.matchAll(/\//g)].some(({ index }) => listed.has(path.slice(0, index)));
  }

  /** With no list of regions, as when Nomad is down, none can be ruled out. */
  regionExists(name: string): boolean {
    return this.scene.regions.includes(name) || (this.scene.regions.length === 0 && name !== 'global');
  }

  env(name: string): string | undefined {
    checkEnvAllowed(this.options, name);
    return Object.hasOwn(this.options.env, name) ? this.options.env[name] : undefined;
  }

  async consul(key: string): Promise<string | undefined> {
    checkConsulAllowed(this.options, key);
    const value = await memoize(this.consulKeys, key, () => this.consulBreaker.call(() => this.options.consul(key)));
    this.consulValues.set(key, value);
    return value;
  }

  /** Whether the variables and Consul keys among `reads` are still what this pass took them to be. */
  async isCurrent(reads: readonly string[]): Promise<boolean> {
    for (const [kind, name] of reads.map(splitRead)) {
      if (kind === 'consul' && (await this.options.consul(name)) !== this.consulValues.get(name)) return false;
    }
    if (!reads.some((read) => /^(?:var|override|outside):/.test(read))) return true;
    const [before, now] = [this.outside.strong, (await this.outsideNow()).strong];
    const names = reads.includes('outside:')
      ? [...before.keys(), ...now.keys()]
      : reads.map((read) => splitRead(read)[1]);
    return names.every((name) => before.get(name)?.fingerprint === now.get(name)?.fingerprint);
  }

  /** The value from outside Git that a `var` or `override` read comes to. */
  outsideValue(read: string): OutsideValue | undefined {
    const [kind, name] = splitRead(read);
    if (kind !== 'var' && kind !== 'override') return undefined;
    return this.outside.strong.get(name) ?? (kind === 'var' ? this.outside.weak.get(name) : undefined);
  }

  /** The values of variables, the environment and Consul, given reads that have been looked up. */
  secretsOf(reads: readonly string[]): string[] {
    const secrets: string[] = [];
    const { strong, weak } = this.outside;
    const fromOutside = strong.size + weak.size > 0 ? FROM_OUTSIDE : FROM_SURROUNDINGS;
    for (const read of reads) {
      if (!fromOutside.test(read)) continue;
      const [kind, name] = splitRead(read);
      const value = kind === 'env' ? this.options.env[name] : kind === 'consul' ? this.consulValues.get(name) : '';
      if (typeof value === 'string' && value.trim()) secrets.push(...new Set([value, ...withParts(value.trim())]));
      else secrets.push(...(this.outsideValue(read)?.secrets ?? []));
    }
    return secrets;
  }
}

export function listDigest(paths: readonly string[], digests: readonly string[]): string {
  return digest(JSON.stringify([paths, digests]));
}

export function regionSettings({ byRegion }: JobSettings, region: string): JobSettings['byRegion'][string] | undefined {
  return Object.hasOwn(byRegion, region) ? byRegion[region] : undefined;
}
