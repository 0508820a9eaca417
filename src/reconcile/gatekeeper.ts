/** Puts to the gate what each entry would do, and answers for the work that it lets through. It only reads. */
import type { Cluster } from '../cluster/cluster.js';
import { ownersFor } from '../cluster/lookup.js';
import { isJudgedAnew } from '../decide/assessment.js';
import { awaitsLook, type Entry, resultOf } from '../decide/entry.js';
import { findingOfOrphan, type FullFinding, supersededSummary } from '../decide/findings.js';
import { openQuestion } from '../ledger/heads.js';
import { readable } from '../ledger/ledger.js';
import { type Block, type Conditions, gate, type Proposal } from '../decide/gate.js';
import { type Obstacle, obstacleFinder, type Prerequisite, withNeeds } from '../decide/order.js';
import { decidePrunes } from '../decide/prune.js';
import { awaitsCure } from '../decide/resources/cure.js';
import { decideResourcePrunes, type ResourcePrune } from '../decide/resources/prune.js';
import { outcomeOfUnselected } from '../decide/resources/status.js';
import { outcomeForOthers, settledResult } from '../decide/results.js';
import { isWithdrawn } from '../decide/strays.js';
import { cleanCommit, leavingJobs, pruneContext, type Survey } from '../decide/survey.js';
import type { Permit, Recency } from '../kinds/kind.js';
import { lastRestore, suspensionOf } from '../model/control.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { Outcome } from '../model/outcome.js';
import { DEFAULT_JOB_SETTINGS } from '../model/project.js';
import { isUnreadable } from '../model/record.js';
import { entryLabel } from '../model/report.js';
import type { HeadGuard } from './head-guard.js';
import type { ReconcileOptions } from './options.js';

const NEWER_COMMIT = 'a newer commit has come';

export class Gatekeeper {
  /** What is to become of each of the survey's orphans, by key as text. */
  prunes = new Map<string, ResourcePrune>();
  private survey!: Survey;
  private obstacleOf: (name: string) => Obstacle | null = () => null;
  private othersAreDone = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly entries: ReadonlyMap<string, Entry<FullFinding>>,
    private readonly guard: HeadGuard,
    private readonly options: ReconcileOptions,
  ) {}

  /** Works out anew who waits for whom. Call it before anything else, and whenever results have changed. */
  review(survey: Survey): void {
    this.survey = survey;
    const needsOf = (name: string): readonly Prerequisite[] | undefined => {
      const { assessment, resource } = this.entries.get(name)?.finding ?? {};
      return (assessment ?? resource)?.needs;
    };
    this.obstacleOf = obstacleFinder(withNeeds(survey.order, needsOf), (name) => this.outcomeOf(name));
    this.prunes = new Map();
    const { orphans, overtaken } = survey;
    if (overtaken !== null || orphans.length + survey.resources.length === 0) return;
    const resources = survey.resources.map((one) => this.entries.get(keyText(one.key))?.finding.resource ?? one);
    const isPruning = orphans.length > 0 || resources.some(({ action }) => action.do === 'remove');
    const staying = resources.filter(({ desired, action }) => desired || action.do === 'report');
    const wanted = isPruning ? [...survey.assessments.map(({ desired }) => desired), ...staying] : [];
    const others = [
      ...wanted.map(({ key }) => ({ label: keyText(key), outcome: this.outcomeOf(keyText(key)) })),
      ...survey.problems.map((problem) => ({ label: entryLabel(problem), outcome: problem.outcome })),
    ];
    const context = pruneContext(survey, { allowMass: this.options.allowMassPrune, others });
    const actions = decidePrunes(orphans, context);
    this.prunes = new Map(orphans.map(({ record }, index) => [keyText(record.key), actions[index] ?? { do: 'leave' }]));
    const leaving = { jobs: leavingJobs(survey), outcomeOf: (name: string) => this.outcomeOf(name) };
    for (const [name, action] of decideResourcePrunes(resources, context, leaving)) this.prunes.set(name, action);
    this.othersAreDone = others.every(({ outcome }) => outcome !== null);
  }

  /** The orphans that are to be pruned, now or once something has come right. */
  removals({ orphans }: Survey): FullFinding[] {
    return orphans.flatMap((orphan) => {
      const { key } = orphan.record;
      const action = this.prunes.get(keyText(key))?.do;
      const record = readable(this.cluster.ledger(key.region).record(key));
      return action === 'prune' || action === 'wait' ? [findingOfOrphan(orphan, record)] : [];
    });
  }

  blockOf(entry: Entry<FullFinding>): Block | null {
    return gate(this.proposalOf(entry), this.conditions(entry.finding.key.region));
  }

  /** For the run `id`, which `started` has just begun. A stray rollout has no entry. */
  permit(key: JobKey, id: number, started?: Entry<FullFinding>): Permit {
    const latest = (): Entry<FullFinding> | undefined => this.entries.get(keyText(key)) ?? started;
    // Where things have just moved under this job, a newer commit is the likeliest cause.
    const isCurrent = (recency: Recency): Promise<boolean> =>
      this.guard.isCurrent(key.region, latest()?.staleRuns ? 'exact' : recency);
    return {
      isCurrent,
      objection: async (recency) => ((await isCurrent(recency)) ? this.objectionTo(keyText(key), id) : NEWER_COMMIT),
      attribution: () => {
        const { survey } = this;
        return { owner: survey.owner, commit: cleanCommit(survey), now: this.cluster.nomad.now(key.region) };
      },
      policy: () => {
        const entry = latest();
        const isOutdated = !started || entry?.outdated?.run.id === id;
        const { desired } = entry?.finding.assessment ?? started?.finding.assessment ?? {};
        // Another spec's checks have no say in this one.
        const { verify, verifyFor, checksMark } =
          (isOutdated ? started?.finding.settings : undefined) ?? desired?.settings ?? DEFAULT_JOB_SETTINGS;
        const withdrawn = isOutdated && isWithdrawn(entry?.finding.assessment);
        const { control, now, owners } = this.conditions(key.region);
        // Promoting replaces allocations, which is what a suspension is there to stop.
        const suspended = isUnreadable(control) || suspensionOf(control, key, now, owners) !== undefined;
        const { waitForPromotion } = this.options;
        return {
          ...(desired?.settings ?? DEFAULT_JOB_SETTINGS),
          verify,
          verifyFor,
          checksMark,
          waitForPromotion,
          restoredAt: lastRestore(control),
          ...(suspended && { promoteAfter: null, suspended }),
          ...(withdrawn && { promoteAfter: null, withdrawn }),
        };
      },
      snapshot: () => this.survey.snapshot,
      findingOf: (other) => this.entries.get(keyText(other))?.finding,
      override: () => (started ? this.overrideOf((latest() ?? started).finding) : null),
    };
  }

  private objectionTo(name: string, id: number): string | null {
    const entry = this.entries.get(name);
    if (entry?.state.is !== 'running' || entry.state.run.id !== id || awaitsLook(entry)) return NEWER_COMMIT;
    if (this.proposalOf(entry).do === 'follow') return 'there is no longer anything to change';
    return this.blockOf(entry)?.summary ?? null;
  }

  private proposalOf({ finding, driftSince }: Entry<FullFinding>): Proposal {
    const { key, file, work, assessment, resource } = finding;
    if (work === 'remove') {
      const action = this.prunes.get(keyText(key));
      if (action?.do === 'prune') return { do: 'remove', key, file, doubt: null };
      const wait = action?.do === 'wait' ? action : { summary: NEWER_COMMIT, confirmable: false, needsPerson: false };
      return {
        do: 'remove',
        key,
        file,
        doubt: { ...wait, do: 'wait', final: this.othersAreDone && !action?.isUnderWay },
      };
    }
    const { desired, record } = assessment ?? resource ?? {};
    if (!desired || (work !== 'apply' && work !== 'heal')) {
      if (assessment && isJudgedAnew(assessment))
        return { do: 'follow', key, file, readOnly: false, obstacle: this.obstacleOf(keyText(key)) };
      const readOnly = work === 'resume' && Boolean(resource ?? assessment?.record?.rollout.pin);
      return { do: 'follow', key, file, readOnly };
    }
    const { healAfter } = desired.settings;
    const lingers = driftSince !== null && this.options.role !== 'sync' && record?.rollout.verdict;
    const healing = lingers ? { history: record.history, since: driftSince, healAfter } : undefined;
    const mayHaveRun =
      assessment?.runsOnce && Boolean(openQuestion(this.cluster.ledger(key.region), this.survey.owner));
    const obstacle = this.obstacleOf(keyText(key));
    return { do: 'apply', key, file, obstacle, healing, mayHaveRun, readers: resource?.readers };
  }

  private conditions(region: string): Conditions {
    const { survey, options, guard } = this;
    return {
      control: this.cluster.ledger(region).control(),
      owners: ownersFor(this.cluster, survey.owner.name),
      windows: options.ignoreWindows ? [] : survey.project.windows,
      now: this.cluster.nomad.now(),
      role: options.role,
      overtaken: guard.isDestroyed
        ? 'the preview was destroyed meanwhile'
        : guard.overtakenBy && supersededSummary(survey, guard.overtakenBy),
    };
  }

  /** A job that `--only` left out has no entry, and counts as the survey found it. */
  private outcomeOf(name: string): Outcome | null {
    const entry = this.entries.get(name);
    if (entry) return awaitsCure(entry, this.entries) ? null : (outcomeForOthers(resultOf(entry)) ?? null);
    const resource = this.survey.unselectedResources.find(({ key }) => keyText(key) === name);
    if (resource) return outcomeOfUnselected(resource);
    const other = this.survey.unselected.find(({ desired }) => keyText(desired.key) === name);
    return outcomeForOthers(other && settledResult(other)) ?? 'waiting';
  }

  private overrideOf({ key, file, assessment, resource }: FullFinding): ReturnType<Permit['override']> {
    const { actor: by, ignoreWindows } = this.options;
    const { action, record } = assessment ?? resource ?? {};
    if (action?.do === 'apply' && action.cause === 'retry' && record?.rollout.verdict && !record.retry) {
      return { event: 'force', summary: '--force overrode the hold', by };
    }
    if (!ignoreWindows) return null;
    const conditions = { ...this.conditions(key.region), windows: this.survey.project.windows };
    const block = gate({ do: 'apply', key, file, obstacle: null, readers: resource?.readers }, conditions);
    return block && { event: 'ignore-windows', summary: `--ignore-windows overrode: ${block.summary}`, by };
  }
}
