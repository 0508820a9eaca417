import { posix } from 'node:path';
import type { Inputs, KnownRender, RenderProblem } from '../model/desired.js';
import { FileError, MissingContentError, RegistryPartError } from '../model/errors.js';
import { isUnvetted } from '../model/withheld.js';
import { keyText } from '../model/identity.js';
import { type PackEntry, packFile, packName } from '../model/pack.js';
import type { JobParser } from '../model/parse.js';
import type { JobSettings, Project } from '../model/project.js';
import { decodeText } from '../model/text.js';
import { desiredJob, type Movable } from './desired.js';
import { declaresOtherResource, hasJobLikeName, isBinary, isNamedAsJob, isNeverJob } from './discover.js';
import type { GitVariables } from './git-variables.js';
import { Rereader, type Unit } from './inputs.js';
import { checkKey } from './job-rules.js';
import { Keeper, type Kept } from './kept.js';
import { tooLarge } from './limits.js';
import { Breaker, type Carried, memoize } from './memory.js';
import type { PackUnit } from './pack-unit.js';
import { wanders } from './placement.js';
import { JobSearch, NotSearched } from './search.js';
import { isOutsideGit, outsideValues, statedIn } from './secrets.js';
import { failure, type Failure, renderUnit, type UnitResult, type Verdict, withoutMessage } from './unit.js';
import { mayBeUnrepeatable, usedHash } from './used-inputs.js';
import type { CandidateText, LoadedText, World } from './world.js';

export interface FileMemory {
  /** Whether the file held a job, and its stamp and format when that was found. */
  sniffed?: { readonly when: string; readonly holdsJob: boolean };
  /** What `mayBeUnrepeatable` said, and of which digest. */
  varies?: { readonly digest: string; readonly answer: boolean };
  /** What `statedIn` said, by the hash of the inputs. */
  stated?: ReadonlyMap<string, ReadonlySet<string>>;
  verdicts: readonly Verdict[];
  kept: Kept<FileResult> | undefined;
}

export interface FileResult {
  readonly file: string;
  /** With all their reads, which a job's own inputs may be too small for. */
  readonly jobs: { readonly job: Movable; readonly reads: readonly string[] }[];
  readonly problems: RenderProblem[];
  readonly verdicts: readonly Verdict[];
}

export interface PassOptions {
  readonly world: World;
  readonly project: Project;
  readonly known: readonly KnownRender[];
  readonly fresh: boolean;
  readonly memory: Carried<FileMemory>;
  readonly variables: GitVariables;
}

/** A file that may be a job. Its text is read at most once, and only if it is needed. */
interface Candidate {
  readonly file: string;
  readonly settings: JobSettings;
  readonly known: readonly KnownRender[];
  readonly memory: FileMemory;
  readonly pack: PackUnit | undefined;
  /** Enough of the text to tell whether it holds a job. */
  start(): Promise<string>;
  load(): Promise<LoadedText>;
}

/** Takes the files of one snapshot to jobs, parsing only what has changed. */
export class Pass {
  readonly known = new Map<string, KnownRender[]>();
  private readonly breakers = new Map<string, Breaker>();
  private readonly rereaders = new Map<JobSettings, Rereader>();
  /** Only a fetched commit has no ignored files, and a pass after this one. */
  private readonly keeper: Keeper | undefined;
  private readonly knownByKey: Map<string, KnownRender>;
  /** The files of `known` that belong to a pack's entry, by its settings. */
  private readonly knownPacks = new Map<JobSettings, string[]>();
  private readonly search: JobSearch;
  private varFiles: Set<string> | undefined;

  constructor(private readonly options: PassOptions) {
    for (const render of options.known) memoize(this.known, render.file, () => []).push(render);
    for (const [file, [first]] of this.known) {
      if (first?.inputs.pack !== undefined)
        memoize(this.knownPacks, options.project.settingsFor(file), () => []).push(file);
    }
    this.knownByKey = new Map(options.known.map((render) => [keyText(render.key), render]));
    const { world, fresh } = options;
    this.search = new JobSearch(world.allowance);
    this.keeper = world.scene.snapshot.ignores || fresh ? undefined : new Keeper(world, this.rereaderOf);
  }

  private readonly rereaderOf = (settings: JobSettings): Rereader =>
    memoize(this.rereaders, settings, () => new Rereader(this.options.world, settings));

  /** A region can have an address of its own, and be down alone. */
  private readonly parse: JobParser = (request) =>
    memoize(this.breakers, request.region ?? '', () => new Breaker()).call(() =>
      this.options.world.options.parse(request),
    );

  /** Undefined if the file is no job. */
  async renderFile(file: string, pack?: PackUnit): Promise<FileResult | undefined> {
    const { world, variables } = this.options;
    const known = this.known.get(file) ?? [];
    if (known.length === 0 && isNeverJob(file)) return undefined;
    const memory = this.options.memory.get(file) ?? this.options.memory.set(file, { verdicts: [], kept: undefined });
    const { start, load } = readerOf(world, file, pack);
    const candidate = { file, settings: this.settingsFor(file), known, memory, pack, start, load };
    const { kept } = memory;
    memory.kept = undefined;
    try {
      if (kept && (await this.keeper?.take(kept, candidate))) {
        for (const { job, reads } of kept.result.jobs) await variables.of({ file, region: job.key.region, reads });
        return (memory.kept = kept).result;
      }
      const isNamed = !pack && known.length === 0 && isNamedAsJob(file) && !this.isVarFile(file);
      const expected = pack || known.length > 0 || (isNamed && !declaresOtherResource(await start()));
      if (!expected && !(await this.sniff(candidate))) return undefined;
      const digest = pack ? await pack.digest() : (world.knownDigest('text', file) ?? (await load()).digest);
      const results: UnitResult[] = [];
      for (const region of candidate.settings.regions ?? [null]) {
        const unit = { file, settings: candidate.settings, region, digest, pack };
        results.push(await this.review(candidate, unit, await this.renderUnit(candidate, unit)));
      }
      memory.verdicts = results.filter(({ lasting }) => lasting).map(({ verdict }) => verdict);
      const result = await this.collect(candidate, results);
      if (this.keeper && this.isAtRest(candidate, result)) memory.kept = await this.keeper.keep(candidate, result);
      return result;
    } catch (error) {
      return { file, jobs: [], problems: this.problems(candidate, null, failure(file, error)), verdicts: [] };
    }
  }

  private isAtRest({ known, pack }: Candidate, { jobs, verdicts }: FileResult): boolean {
    const isRecorded = ({ job }: FileResult['jobs'][number]): boolean =>
      job.secrets.length === 0 && known.some(({ inputs, key }) => key === job.key && inputs === job.inputs);
    return !pack && jobs.length === verdicts.length && jobs.every(isRecorded);
  }

  /** For an entry whose templates are not known: a problem for each job that it had, or else one for the entry. */
  failPack(entry: PackEntry, error: unknown): FileResult[] {
    const { project } = this.options;
    const own = packFile(entry);
    const failed = failure(error instanceof FileError ? error.position.file : packName(entry), error);
    const quotesRegistry =
      error instanceof RegistryPartError ||
      (entry.registry && error instanceof FileError && error.position !== entry.position);
    const publicSummary = quotesRegistry ? withoutMessage(own, error) : entry.registry ? failed.summary : undefined;
    const verdicts = [{ ...failed, publicSummary, inputs: { hash: '', reads: [], outside: [] } }];
    const settings = project.settingsFor(own);
    const files = this.knownPacks.get(settings) ?? [own];
    return files.map((file) => {
      const problems = this.problems({ file, settings, known: this.known.get(file) ?? [] }, null, failed);
      return { file, jobs: [], problems, verdicts };
    });
  }

  /** `regions = ["global"]` names no region, unless one is called that. */
  private settingsFor(file: string): JobSettings {
    const settings = this.options.project.settingsFor(file);
    const unset = settings.regions?.join() === 'global' && !this.options.world.regionExists('global');
    return unset ? { ...settings, regions: null, stages: null } : settings;
  }

  private async sniff({ file, settings, memory, start }: Candidate): Promise<boolean> {
    const { snapshot } = this.options.world.scene;
    const when = `${settings.format} ${snapshot.stamp(file)}`;
    if (!this.options.fresh && memory.sniffed?.when === when) return memory.sniffed.holdsJob;
    try {
      const peeked = snapshot.peek?.(file);
      const binary = peeked !== undefined && !hasJobLikeName(file) && isBinary(decodeText(peeked));
      memory.sniffed = { when, holdsJob: !binary && this.search.holdsJob(file, await start(), settings.format) };
      return memory.sniffed.holdsJob;
    } catch (error) {
      if (!(error instanceof FileError) || error instanceof NotSearched) throw error;
      if (!hasJobLikeName(file) && !(error instanceof MissingContentError)) return false;
      const hint = error.hint?.includes('exclude')
        ? error.hint
        : `${error.hint ?? ''} If it holds no job, exclude it in drover.toml.`.trim();
      throw new FileError(error.position, error.problem, hint);
    }
  }

  private async renderUnit({ known, memory, load }: Candidate, unit: Unit): Promise<UnitResult> {
    const { world, fresh } = this.options;
    const earlier = [...known.filter((one) => !isUnvetted(one)).map(asVerdict), ...memory.verdicts].filter(
      (verdict) => verdict.kind !== 'job' || unit.region === null || verdict.key.region === unit.region,
    );
    let isAdmitted = false;
    for (const verdict of earlier) {
      const { reads, hash } = verdict.inputs;
      if ((await this.rereaderOf(unit.settings).hashOf(unit, reads)) !== hash) continue;
      if (!fresh) return { verdict, lasting: true };
      isAdmitted ||= verdict.kind === 'job';
    }
    const { text, digest, garbled } = await load();
    if (garbled) throw garbled;
    return renderUnit(world, { ...unit, digest, isAdmitted, isDeployed: known.length > 0 }, text, this.parse);
  }

  /** Applies what holds for every job, whether it was parsed now or recognised by its inputs. */
  private async review(candidate: Candidate, unit: Unit, result: UnitResult): Promise<UnitResult> {
    const { verdict } = result;
    if (verdict.kind !== 'job') return result;
    const { world, variables } = this.options;
    const { key } = verdict;
    const reader = { file: unit.file, region: key.region, reads: verdict.inputs.reads };
    // A file may have been renamed, so the job's record counts whichever file it names.
    const record = this.knownByKey.get(keyText(key));
    try {
      checkKey(unit.file, key, unit.settings);
      await variables.of(reader);
    } catch (error) {
      return { verdict: { ...failure(unit.file, error), guess: key, inputs: verdict.inputs }, lasting: false };
    }
    const varies = result.rendered
      ? !result.repeatable && !variables.varFilesOf(reader).some((path) => result.included?.has(path))
      : verdict.inputs.used === undefined && (await this.mayVary(candidate, unit));
    const inputs = varies
      ? { ...verdict.inputs, used: await usedHash(world, variables, unit, reader) }
      : verdict.inputs;
    // While its inputs stand, so does a job: the time, randomness and the versions of Nomad and Drover are none of them.
    const same = [record, ...candidate.memory.verdicts.filter((one) => one.kind === 'job')].find(
      (one) =>
        one !== undefined &&
        keyText(one.key) === keyText(key) &&
        (one.inputs.hash === inputs.hash || (result.rendered && varies && one.inputs.used === inputs.used)),
    );
    const specHash = same?.specHash ?? verdict.specHash;
    const isAsItWas = inputs === verdict.inputs && specHash === verdict.specHash;
    return isAsItWas ? result : { ...result, verdict: { ...verdict, inputs, specHash } };
  }

  private async mayVary({ memory, load }: Candidate, { digest }: Unit): Promise<boolean> {
    if (memory.varies?.digest !== digest) memory.varies = { digest, answer: mayBeUnrepeatable((await load()).text) };
    return memory.varies.answer;
  }

  /** It reads the job file only when the inputs have changed, or the process is new, and so has it in hand already. */
  private async secretsOf(candidate: Candidate, { reads, hash }: Inputs): Promise<string[]> {
    const { file, settings, memory, load } = candidate;
    const { world } = this.options;
    const values = await outsideValues(world, settings, reads);
    if (values.length === 0 || settings.pack?.registry || isOutsideGit(world, file)) return values;
    const stated = memory.stated?.get(hash) ?? statedIn((await load()).text, values);
    // A file has one hash for each of its regions.
    const others = [...(memory.stated ?? [])].filter(([known]) =>
      memory.verdicts.some(({ inputs }) => inputs.hash === known),
    );
    memory.stated = new Map([...others, [hash, stated]]);
    return values.filter((value) => !stated.has(value));
  }

  private async collect(candidate: Candidate, results: readonly UnitResult[]): Promise<FileResult> {
    const { file, settings, pack } = candidate;
    const collected: FileResult = { file, jobs: [], problems: [], verdicts: results.map(({ verdict }) => verdict) };
    for (const [index, { verdict, rendered }] of results.entries()) {
      const region = settings.regions?.[index] ?? null;
      if (verdict.kind === 'job') {
        const secrets = await this.secretsOf(candidate, verdict.inputs);
        const job = desiredJob(this.options.world, { file, settings, region, pack }, verdict, { rendered, secrets });
        collected.jobs.push({ job, reads: verdict.inputs.reads });
      } else if (verdict.kind === 'failure') {
        collected.problems.push(...this.problems(candidate, region, verdict));
      } else if (
        verdict.kind === 'elsewhere' &&
        collected.verdicts[settings.regions?.indexOf(verdict.region) ?? -1]?.kind === 'elsewhere'
      ) {
        collected.problems.push(...this.problems(candidate, region, failure(file, wanders(file, verdict.region))));
      }
    }
    // It may be kept, and an array that was pushed to has room for many more.
    return { file, jobs: collected.jobs.slice(), problems: collected.problems, verdicts: collected.verdicts };
  }

  /** One for each job that the file held in `region` (null: anywhere), or else one for the job it seems to hold. */
  private problems(
    { file, settings, known }: Pick<Candidate, 'file' | 'settings' | 'known'>,
    region: string | null,
    failed: Failure,
  ): RenderProblem[] {
    const { outcome, summary, guess } = failed;
    const held = known.filter(({ key }) => region === null || key.region === region);
    if (held.length > 0) return held.map(({ key }) => ({ outcome, file, ...key, summary }));
    if (guess.id === undefined) return [{ outcome, file, region, namespace: null, id: null, summary }];
    const { world } = this.options;
    const own = guess.region !== undefined && world.regionExists(guess.region) ? guess.region : undefined;
    const namespace = guess.namespace ?? settings.namespace ?? world.scene.defaults.namespace;
    return [{ outcome, file, region: region ?? own ?? world.scene.defaults.region, namespace, id: guess.id, summary }];
  }

  private isVarFile(file: string): boolean {
    const { project, world } = this.options;
    this.varFiles ??= new Set(
      [...project.candidates, ...project.packs.map((entry) => packFile(entry))].flatMap((candidate) => {
        const settings = project.settingsFor(candidate);
        return [settings, ...Object.values(settings.byRegion)].flatMap(({ varFiles }) => varFiles);
      }),
    );
    const name = posix.basename(file);
    const given = world.options.varFiles.some(({ path }) => path.split(/[/\\]/).at(-1) === name);
    return given || this.varFiles.has(file) || /\.nomad.*vars(\.|$)/i.test(name);
  }
}

function readerOf(world: World, file: string, pack: PackUnit | undefined): Pick<Candidate, 'start' | 'load'> {
  let loading: Promise<CandidateText> | undefined;
  const read = (): Promise<CandidateText> => (loading ??= pack?.load() ?? world.loadCandidate(file));
  return {
    start: async () => (await read()).text,
    async load() {
      const loaded = await read();
      if ('digest' in loaded) return loaded;
      throw tooLarge(file);
    },
  };
}

function asVerdict({ key, inputs, specHash }: KnownRender): Verdict {
  return { kind: 'job', key, inputs, specHash };
}
