import type { DesiredJob, KnownRender, Rendering, RenderProblem } from '../model/desired.js';
import { DroverError } from '../model/errors.js';
import { keyText } from '../model/identity.js';
import type { Project, Selectable } from '../model/project.js';
import { keyOfEntry } from '../model/report.js';
import { redact } from '../model/secrets.js';
import { nearest } from '../model/text.js';
import { withheldKey } from '../model/withheld.js';
import { eachInTurn } from '../timing/turns.js';
import { hasJobLikeName } from './discover.js';
import { type GitVarFile, GitVariables, variablesRead } from './git-variables.js';
import { Carried, memoize } from './memory.js';
import { asOutsideError, type GivenVariables, type Outside, readOutside } from './outside.js';
import type { PackFolder, PackResults } from './pack-pass.js';
import { type FileMemory, type FileResult, Pass } from './pass.js';
import { uncommittedInputs } from './uncommitted.js';
import { failure } from './unit.js';
import { UnusedVariables } from './unused-variables.js';
import { type RendererOptions, type Scene, type Stamped, World } from './world.js';

export type { RendererOptions };

/** Files in hand at once, and so the most calls to Nomad's parser. */
const CONCURRENCY = 32;

const NO_PACKS: PackResults = { results: [], packs: [], uncommitted: [] };

export interface RenderRequest extends Scene {
  /** The project has only some of its files, so what is remembered of the others stays. */
  readonly isPart?: boolean;
  readonly project: Project;
  /** From the ledger. */
  readonly known: readonly KnownRender[];
  /** Trust no known render and no cache. `known` still tells which files held managed jobs. */
  readonly fresh: boolean;
  /** `--only`. Everything is returned regardless: it bears only on whether a `--var` is unused. */
  readonly selects: (job: Selectable) => boolean;
}

/** Takes snapshots of one source to jobs. Between calls it keeps hashes, and no text and no parsed job. */
export class Renderer {
  private outside: { readonly given: GivenVariables; readonly read: Promise<Outside> } | undefined;
  private readonly files = new Carried<FileMemory>();
  private readonly varFiles = new Carried<GitVarFile>();
  private readonly mentions = new Carried<ReadonlySet<string>>();
  private packFolders = new Carried<PackFolder>();
  private digests = new Carried<Stamped>();

  constructor(private readonly options: RendererOptions) {}

  /** What is wrong with a file is a problem of that file. Throws only for a bad `--var` or `--var-file`. */
  async render(request: RenderRequest): Promise<Rendering> {
    const { snapshot, project, known, fresh, defaults, regions } = request;
    const { given, read } = await this.readOutside();
    if (fresh) [this.digests, this.packFolders] = [new Carried(), new Carried()];
    const { files: memory, digests, packFolders: folders } = this;
    const options = { ...this.options, ...given };
    const world = new World({ snapshot, defaults, regions }, options, await read, this.outsideNow, digests);
    const variables = new GitVariables(world, project, this.varFiles);
    const pass = new Pass({ world, project, known, fresh, memory, variables });

    const hasPacks = project.packs.length > 0;
    if (world.outside.unlessPack && !hasPacks) asOutsideError(world.outside.unlessPack);
    const results = await eachInTurn(project.candidates, CONCURRENCY, (file) => pass.renderFile(file));
    const packed = hasPacks
      ? await (await import('./pack-pass.js')).renderPacks(pass, { world, project, folders, concurrency: CONCURRENCY })
      : NO_PACKS;

    const found = [...results.filter((result) => result !== undefined), ...packed.results];
    const unused = new UnusedVariables(world, project, variables, this.mentions);
    const { errors, warnings, withheld } = await unused.find(found);
    if (!request.isPart) {
      for (const carried of [memory, digests, folders, this.varFiles, this.mentions]) carried.endPass();
      checkVarsUsed(given, found, request.selects);
    }
    const reads = readsOf(found);
    const wasRead = (file: string): boolean => reads.has(`text:${file}`) || reads.has(`file:${file}`);
    const jobFiles = [...found.map(({ file }) => file), ...pass.known.keys()];
    const { jobs, problems } = withoutDuplicates(found, request.known);
    const mistyped = jobs.flatMap((job): RenderProblem[] => {
      const error = errors.get(job);
      return error
        ? [{ outcome: 'invalid', file: job.file, ...job.key, summary: failure(job.file, error).summary }]
        : [];
    });
    return {
      jobs: jobs.filter((job) => !errors.has(job)),
      problems: [...problems, ...mistyped],
      warnings,
      cost: found.reduce((sum, { verdicts }) => verdicts.reduce((all, { inputs }) => all + (inputs.cost ?? 0), sum), 0),
      packs: packed.packs,
      passedOver: project.candidates.filter((file, index) => !results[index] && hasJobLikeName(file) && !wasRead(file)),
      uncommitted: [...new Set([...uncommittedInputs(world, project, jobFiles, reads), ...packed.uncommitted])],
      withheld: new Map([...found.flatMap(withheldIn), ...withheld]),
      openRegistry: world.registries.open.bind(world.registries),
    };
  }

  /** Each job holds on to it. As a closure of `render`, it would keep all the other jobs of that pass in memory too. */
  private readonly outsideNow = async (): Promise<Outside> => (await this.readOutside()).read;

  /** Parses the variables from outside Git again only if they have changed. */
  private async readOutside(): Promise<{ given: GivenVariables; read: Promise<Outside> }> {
    const given = (await this.options.reread?.()) ?? this.options;
    if (this.outside?.given !== given) this.outside = { given, read: readOutside({ ...this.options, ...given }) };
    return this.outside;
  }
}

function checkVarsUsed(
  { vars }: GivenVariables,
  results: readonly FileResult[],
  selects: RenderRequest['selects'],
): void {
  const given = Object.keys(vars).map((name) => name.replace(/\..*/s, ''));
  if (given.length === 0) return;
  const selected = results.filter(({ file, jobs }) => jobs.some(({ job }) => selects({ ...job.key, file })));
  const broken = results.some(({ problems }) => problems.some((problem) => problem.id === null || selects(problem)));
  if (broken || selected.length === 0) return;
  // The flag may be the very reason that a pack's template gives no job.
  const blank = results.filter(({ verdicts }) => verdicts.some(({ kind }) => kind === 'blank'));
  const used = new Set(variablesRead([...readsOf([...selected, ...blank])]));
  const unused = given.find((name) => !used.has(name));
  if (unused === undefined) return;
  const close = nearest(unused, used);
  const hint = close ? `Did you mean "${close}"?` : 'Declare the variable in a job, or leave the flag out.';
  // A value that has lost its name may end in `=`, or have another sign in place of the first.
  if (/[^\w-]/.test(unused) || /^=*$/.test(vars[unused] ?? 'x'))
    throw new DroverError(
      'a --var names no variable of a selected job',
      close ? hint : 'Write it as --var name=value.',
    );
  throw new DroverError(`--var ${unused}: no selected job has this variable`, hint);
}

function withheldIn({ file, verdicts }: FileResult): [string, string][] {
  return verdicts.flatMap((verdict): [string, string][] => {
    if (verdict.kind !== 'failure')
      return verdict.kind === 'job' ? withheldKey({ key: verdict.key, inputs: verdict.inputs, file }) : [];
    const { guess: key, inputs, summary, publicSummary } = verdict;
    const names = withheldKey({ key, file, inputs });
    return publicSummary === undefined ? names : [...names, [summary, publicSummary]];
  });
}

function readsOf(results: readonly FileResult[]): Set<string> {
  const lists = new Set<readonly string[]>();
  for (const { verdicts } of results) for (const { inputs } of verdicts) lists.add(inputs.reads);
  const reads = new Set<string>();
  for (const list of lists) for (const read of list) reads.add(read);
  return reads;
}

function withoutDuplicates(
  results: readonly FileResult[],
  known: readonly KnownRender[],
): { jobs: DesiredJob[]; problems: RenderProblem[] } {
  const byKey = new Map<string, DesiredJob[]>();
  for (const result of results) for (const { job } of result.jobs) memoize(byKey, keyText(job.key), () => []).push(job);
  const jobs: DesiredJob[] = [];
  const problems = results
    .flatMap((result) => result.problems)
    .flatMap((problem): RenderProblem[] => {
      const key = keyOfEntry(problem);
      const name = key && keyText(key);
      const rivals = name === null ? undefined : byKey.get(name);
      if (name === null || !rivals) return [problem];
      // A broken file may no longer hold the job that it seems to. But if it has deployed that job, it may well.
      if (!known.some((one) => one.file === problem.file && keyText(one.key) === name))
        return [{ ...problem, id: null }];
      byKey.delete(name);
      return [problem, ...rivals.map((job) => rivalOfBroken(job, problem.file))];
    });
  for (const [name, same] of byKey) {
    if (same.length === 1) jobs.push(...same);
    else problems.push(...same.map((job) => duplicate(name, job, same)));
  }
  return { jobs, problems };
}

function rivalOfBroken({ key, file }: DesiredJob, broken: string): RenderProblem {
  const summary = `${file}: the job ${keyText(key)} may also be in ${broken}, which does not render. Repair that file, or remove it.`;
  return { outcome: 'invalid', file, ...key, summary: redact(summary, []) };
}

function duplicate(name: string, { key, file }: DesiredJob, same: readonly DesiredJob[]): RenderProblem {
  const other = same.find((job) => job.file !== file)?.file;
  const more = same.length > 2 ? ` and ${same.length - 2} more` : '';
  const hint = 'Rename one of the jobs, or exclude one of the files in drover.toml.';
  return {
    outcome: 'invalid',
    file,
    ...key,
    summary: redact(`${file}: the job ${name} is also in ${other}${more}. ${hint}`, []),
  };
}
