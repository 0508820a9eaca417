/** A good result ages. Before anything is built on it, the jobs that have one are looked at again. */
import { type Entry, isWell } from '../decide/entry.js';
import { asFallen, findingOf, type FullFinding } from '../decide/findings.js';
import type { Survey } from '../decide/survey.js';
import type { Role } from '../model/status.js';
import type { Surveyor } from './survey.js';

/** How long after it was read a good result may start a dependant or a prune, or end a sync. */
const FRESH_FOR = 2000;

/** For one survey. */
export class Recheck {
  private readAt = performance.now();

  constructor(
    private readonly surveyor: Surveyor,
    private readonly survey: Survey,
    private readonly role: Role,
  ) {}

  get isDue(): boolean {
    return performance.now() - this.readAt > FRESH_FOR;
  }

  /** Gives a finding for each job that was well, and no longer is. */
  async findFallen(entries: Iterable<Entry<FullFinding>>): Promise<FullFinding[]> {
    const well = [...entries].filter(isWell);
    const assessments = await this.surveyor.recheck(
      well.flatMap(({ finding }) => finding.assessment?.desired ?? []),
      this.survey,
    );
    this.readAt = performance.now();
    return assessments.flatMap((assessment) => asFallen(findingOf(assessment, this.survey, this.role)) ?? []);
  }
}
