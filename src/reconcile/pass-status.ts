/** Gathers a reconciler's entries into one value. An entry never changes, so its status is worked out only once. */
import { driftReport, orphanDrifts, uncommittedWarning } from '../decide/drift.js';
import type { Entry } from '../decide/entry.js';
import type { FullFinding } from '../decide/findings.js';
import { withCure } from '../decide/resources/cure.js';
import { problemResult } from '../decide/results.js';
import { isStillTrue, type StatusContext, statusOf, statusOfConfirmed, statusOfProblem } from '../decide/status.js';
import { cleanCommit, type Survey } from '../decide/survey.js';
import { type Home, isStandingCurrent } from '../ledger/heads.js';
import { readable } from '../ledger/ledger.js';
import { keyText } from '../model/identity.js';
import { type DriftReport, entryLabel } from '../model/report.js';
import type { PassStatus, ResourceStatus, Role } from '../model/status.js';

/** The last status of each entry, and what it was made from. It outlasts a survey. */
export type Built = Map<string, { entry: Entry<FullFinding>; context: StatusContext; readonly status: ResourceStatus }>;

type Entries = ReadonlyMap<string, Entry<FullFinding>>;

/** For one survey. */
export class StatusBuilder {
  private readonly context: StatusContext;
  private readonly orphans: readonly string[];

  constructor(survey: Survey, home: Home, role: Role) {
    const heads = home.ledgers.flatMap((ledger) => readable(ledger.head(home.owner)) ?? []);
    const telling = heads.filter(({ standing }) => standing.results.length > 0);
    this.orphans = orphanDrifts(survey).map(entryLabel);
    this.context = {
      survey,
      role,
      stored: new Map(telling.flatMap(({ standing }) => standing.results).map((one) => [entryLabel(one), one])),
      storedIsCurrent: telling.every(
        (head) => head.commit?.sha === survey.snapshot.commit?.sha && isStandingCurrent(head),
      ),
    };
  }

  build(entries: Entries, overtakenBy: string | null, built: Built): PassStatus {
    const { context } = this;
    const { survey } = context;
    const { snapshot, partial, overtaken } = survey;
    const commit = cleanCommit(survey);
    const resources: ResourceStatus[] = [];
    entries.forEach((entry, name) => {
      let last = built.get(name);
      const isSame = last?.entry === entry && last.context === context;
      if (last && (isSame || isStillTrue(last, entry, context))) [last.entry, last.context] = [entry, context];
      else built.set(name, (last = { entry, context, status: statusOf(entry, context) }));
      resources.push(withCure(last.status, entry, entries));
    });
    if (built.size > entries.size) for (const name of built.keys()) if (!entries.has(name)) built.delete(name);
    for (const problem of survey.problems) resources.push(statusOfProblem(problemResult(problem), this.context));
    for (const { record, revived } of partial || overtaken !== null ? [] : survey.pruned) {
      const isNews = record.removal?.confirmed && record.commit === commit && !entries.has(keyText(record.key));
      if (isNews && !revived) resources.push(statusOfConfirmed(record));
    }
    return {
      commit: snapshot.commit,
      clean: commit !== null,
      branch: snapshot.branch,
      partial,
      overtaken: overtakenBy === null ? null : { by: overtakenBy, atOnce: overtaken !== null },
      warnings: [...survey.warnings, ...uncommittedWarning(survey)],
      resources,
      orphaned: this.orphans.filter((label) => !entries.has(label)),
      renderCost: survey.renderCost,
      withheld: survey.withheld,
    };
  }
}

export function driftOfEntries(survey: Survey, entries: Entries, now: number): DriftReport {
  const assessments = [...entries.values()].flatMap(({ finding }) => finding.assessment ?? []);
  const resources = survey.resources.map((one) => entries.get(keyText(one.key))?.finding.resource ?? one);
  return driftReport(survey, now, { assessments, resources });
}
