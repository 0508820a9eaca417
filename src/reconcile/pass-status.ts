/** Gathers a reconciler's entries into one value. An entry never changes, so its status is worked out only once. */
import { uncommittedWarning } from '../decide/drift.js';
import type { Entry } from '../decide/entry.js';
import type { FullFinding } from '../decide/findings.js';
import { withCure } from '../decide/resources/cure.js';
import { problemResult } from '../decide/results.js';
import { type StatusContext, statusOf, statusOfConfirmed, statusOfProblem } from '../decide/status.js';
import { cleanCommit, type Survey } from '../decide/survey.js';
import { type Home, isStandingCurrent } from '../ledger/heads.js';
import { readable } from '../ledger/ledger.js';
import { keyText } from '../model/identity.js';
import { entryLabel } from '../model/report.js';
import type { PassStatus, ResourceStatus, Role } from '../model/status.js';

/** For one survey. */
export class StatusBuilder {
  private readonly known = new WeakMap<Entry, ResourceStatus>();
  private readonly context: StatusContext;

  constructor(survey: Survey, home: Home, role: Role) {
    const heads = home.ledgers.flatMap((ledger) => readable(ledger.head(home.owner)) ?? []);
    const telling = heads.filter(({ standing }) => standing.results.length > 0);
    this.context = {
      survey,
      role,
      stored: new Map(telling.flatMap(({ standing }) => standing.results).map((one) => [entryLabel(one), one])),
      storedIsCurrent: telling.every(
        (head) => head.commit?.sha === survey.snapshot.commit?.sha && isStandingCurrent(head),
      ),
    };
  }

  build(entries: ReadonlyMap<string, Entry<FullFinding>>, overtakenBy: string | null): PassStatus {
    const { survey } = this.context;
    const { snapshot, partial, overtaken } = survey;
    const commit = cleanCommit(survey);
    const resources: ResourceStatus[] = [];
    for (const entry of entries.values()) {
      const status = this.known.get(entry) ?? statusOf(entry, this.context);
      this.known.set(entry, status);
      resources.push(withCure(status, entry, entries));
    }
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
      withheld: survey.withheld,
    };
  }
}
