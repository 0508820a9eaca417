import { posix } from 'node:path';
import { GlobSet } from '../glob/glob-set.js';
import { FileError } from '../model/errors.js';
import { truncate } from '../model/text.js';
import { LIMITS } from './limits.js';

/** A pattern of `fileset`: `*`, `**`, `?`, `{a,b}`, `[a-z]` and `[^a-z]`. Dot files match too. */
export class FilePattern {
  /** The folders at its start that have no wildcard, with a final slash unless there are none. */
  readonly folder: string;
  /** The work that matching has taken so far. */
  steps = 0;
  private readonly rest: string;
  private readonly below: GlobSet;

  constructor(private readonly pattern: string) {
    if (pattern.length > LIMITS.patternLength)
      throw this.refusal(`a pattern has at most ${LIMITS.patternLength} characters`);
    const fixed = /^(?:\\.|[^*?[{\\])*/s.exec(pattern)?.[0] ?? '';
    const end = fixed.lastIndexOf('/') + 1;
    this.folder = fixed.slice(0, end).replace(/\\(.)/gs, '$1');
    // Alone, `**.conf` finds files at any depth. Jobs that run were rendered so.
    this.rest = posix.normalize(pattern.slice(end)).replace(/^\*\*((?:\.\w+)+)$/, '**/*$1');
    this.below = new GlobSet(end < pattern.length ? [this.rest] : [], {
      negators: '^',
      spend: (steps) => this.spend(steps),
    });
  }

  matches(path: string): boolean {
    this.spend(2);
    if (!path.startsWith(this.folder)) return false;
    const below = path.slice(this.folder.length);
    return below === this.rest || this.below.matches(below);
  }

  /** Whether it could match a file somewhere in a folder whose content is not known. */
  reaches(folder: string): boolean {
    if (this.folder.startsWith(`${folder}/`)) return true;
    return folder.startsWith(this.folder) && this.below.reaches(folder.slice(this.folder.length));
  }

  private spend(steps: number): void {
    if ((this.steps += steps) > LIMITS.patternSteps) throw this.refusal('matching it takes more work than the limit');
  }

  private refusal(problem: string): FileError {
    return new FileError(
      { file: truncate(this.pattern, 100) },
      problem,
      'Make it simpler, and start it with a folder.',
    );
  }
}
