/** A file's jobs are carried from pass to pass, as the same objects, for as long as nothing that they rest on changes. */
import { isDeepStrictEqual } from 'node:util';
import type { KnownRender } from '../model/desired.js';
import type { JobSettings } from '../model/project.js';
import type { Movable } from './desired.js';
import { digest } from './hash.js';
import type { Rereader } from './inputs.js';
import { memoize } from './memory.js';
import type { World } from './world.js';

interface Subject {
  readonly file: string;
  readonly settings: JobSettings;
  /** The records that name the file. */
  readonly known: readonly KnownRender[];
}

interface Jobs {
  readonly jobs: readonly { readonly job: Movable; readonly reads: readonly string[] }[];
}

export interface Kept<Result extends Jobs> extends Subject {
  readonly result: Result;
  readonly digest: string | undefined;
  /** For each job, a digest of what its reads stood for. */
  readonly read: readonly (string | undefined)[];
}

/** For one pass. */
export class Keeper {
  private readonly equals = new Map<JobSettings, Map<JobSettings, boolean>>();
  private readonly digests = new Map<string, string>();

  constructor(
    private readonly world: World,
    private readonly rereaderOf: (settings: JobSettings) => Rereader,
  ) {}

  /** `result` must be of jobs that were recognised by their records, and that take nothing from outside Git. */
  async keep<Result extends Jobs>({ file, settings, known }: Subject, result: Result): Promise<Kept<Result>> {
    const read = new Array<string | undefined>(result.jobs.length);
    for (const [at, { reads }] of result.jobs.entries()) read[at] = await this.readNow(settings, reads);
    return { file, settings, known: known.slice(), result, digest: this.world.knownDigest('text', file), read };
  }

  /** The result, if it still holds. Its jobs are then this pass's. */
  async take<Result extends Jobs>(kept: Kept<Result>, now: Subject): Promise<Result | undefined> {
    const { file, settings, known } = now;
    const hasSameRecords = known.length === kept.known.length && known.every((one, at) => one === kept.known[at]);
    const isSameText = kept.digest !== undefined && kept.digest === this.world.knownDigest('text', file);
    if (!hasSameRecords || !isSameText || !this.isSame(kept.settings, settings)) return undefined;
    for (const [at, { reads }] of kept.result.jobs.entries()) {
      const read = await this.readNow(settings, reads);
      if (read === undefined || read !== kept.read[at]) return undefined;
    }
    return kept.result.jobs.every(({ job }) => job.moveTo(this.world)) ? kept.result : undefined;
  }

  private async readNow(settings: JobSettings, reads: readonly string[]): Promise<string | undefined> {
    const text = await this.rereaderOf(settings).textOf(reads);
    return text && memoize(this.digests, text, () => digest(text));
  }

  private isSame(a: JobSettings, b: JobSettings): boolean {
    const answers = a === b ? undefined : memoize(this.equals, a, () => new Map<JobSettings, boolean>());
    return !answers || memoize(answers, b, () => isDeepStrictEqual(a, b));
  }
}
