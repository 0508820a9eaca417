/** Writes to the ledger that start and stop nothing. If one fails, the next pass makes it. */
import { isDeepStrictEqual } from 'node:util';
import PQueue from 'p-queue';
import type { Cluster } from '../cluster/cluster.js';
import type { Assessment } from '../decide/assessment.js';
import { withFirstCommit } from '../decide/first-commit.js';
import { claimOn } from '../decide/ownership.js';
import { areManyJobs, type PruneAction, type PruneContext } from '../decide/prune.js';
import { canAwaitRollout, refreshed } from '../decide/records.js';
import { areManyResources } from '../decide/resources/prune.js';
import { tidied } from '../decide/resources/records.js';
import { releasedRecord } from '../decide/runs.js';
import { callDeadline, waitingMark } from '../decide/settle.js';
import { isUnderWay } from '../decide/strays.js';
import { cleanCommit, pruneContext, type Survey, type SurveyedOrphan } from '../decide/survey.js';
import { noteRevertOfOrphan } from '../kinds/job/reverts.js';
import { isSameClaim } from '../kinds/job/stop.js';
import { describeError } from '../model/errors.js';
import { isOutsideGit, keyText } from '../model/identity.js';
import { isPruned, type JobRecord, type Managed } from '../model/record.js';
import { isNomadError } from '../nomad/errors.js';
import type { HeadGuard } from './head-guard.js';

/** Few enough at a time that rollouts are not kept waiting behind them. */
const AT_ONCE = 8;

/** The upkeep that one survey calls for. No method rejects: each gives what people should be told, if anything. */
export class Upkeep {
  private readonly done = new Set<string>();
  private closed = false;
  private areManyJobs: boolean | undefined;

  constructor(
    private readonly cluster: Cluster,
    private readonly survey: Survey,
    private readonly guard: HeadGuard,
  ) {}

  /** Brings records up to date with files and settings that changed while their jobs did not. */
  async tidy(): Promise<string | null> {
    const { cluster, survey } = this;
    const behind = survey.assessments.filter(
      (one) => one.record && !one.unsettled && isBehind(one.record, one, survey) && refresh(one.record, one, survey),
    );
    const collected = survey.pruned.filter(
      ({ record, collected }) => collected && record.commit !== cleanCommit(survey),
    );
    const chores = [
      ...behind.map(
        (one) => () =>
          cluster
            .ledger(one.desired.key.region)
            .updateRecord(one.desired.key, (record) => refresh(record, one, survey)),
      ),
      ...collected.map(
        ({ record }) =>
          () =>
            this.forget(record),
      ),
      ...survey.orphans.map((orphan) => () => noteRevertOfOrphan(cluster, orphan)),
      ...this.tidyResources(),
    ];
    const queue = new PQueue({ concurrency: AT_ONCE });
    try {
      await queue.addAll(chores.map((chore) => async () => (this.closed ? undefined : chore())));
      return null;
    } catch (error) {
      queue.clear();
      return `Some records could not be brought up to date: ${describeError(error)}`;
    }
  }

  /** Releases the orphans that are to be let go, and marks those whose prune waits. Each is done once. */
  dealWithOrphans(
    actions: ReadonlyMap<string, PruneAction>,
    isBlocked: (name: string) => boolean,
  ): Promise<string | null>[] {
    return this.survey.orphans.flatMap((orphan) => {
      const name = keyText(orphan.record.key);
      const action = actions.get(name);
      const waits = (action?.do === 'wait' ? action.confirmable : action?.do === 'prune') && isBlocked(name);
      if (this.done.has(name) || !(waits || action?.do === 'release')) return [];
      this.done.add(name);
      return [waits ? this.markAsWaiting(orphan.record) : this.release(orphan)];
    });
  }

  /** A newer survey has come. */
  close(): void {
    this.closed = true;
  }

  private tidyResources(): (() => Promise<void>)[] {
    const { owner, project, partial, resources } = this.survey;
    const isMass = resources.length > 0 && areManyResources(resources, this.pruneContext());
    const tidying = { owner, commit: cleanCommit(this.survey), prune: project.prune, partial, isMass };
    return resources.flatMap((one) => {
      const { key, record, recordIndex } = one;
      const next = tidied(one, tidying);
      if (next === undefined || !record) return [];
      return async () => {
        if (!(await this.mayWrite(record))) return;
        // Whatever has written the record since knows better.
        await this.cluster
          .ledger(key.region)
          .writeResource(key, next, recordIndex)
          .catch((error: unknown) => {
            if (!isNomadError(error, 'conflict')) throw error;
          });
      };
    });
  }

  /** `drover prune` has no checkout, and goes by this mark. */
  private async markAsWaiting(record: JobRecord): Promise<string | null> {
    const commit = cleanCommit(this.survey);
    const isMass = (this.areManyJobs ??= areManyJobs(this.survey.orphans, this.pruneContext()));
    try {
      if (commit === null || !waitingMark(record, commit, isMass) || !(await this.mayWrite(record))) return null;
      await this.cluster.ledger(record.key.region).updateRecord(record.key, (latest) => {
        const mark = isSameClaim(latest, record) && !isPruned(latest) && waitingMark(latest, commit, isMass);
        return mark ? { ...latest, removal: { ...latest.removal, ...mark } } : undefined;
      });
      return null;
    } catch (error) {
      return `It could not be recorded that ${keyText(record.key)} awaits its prune: ${describeError(error)}`;
    }
  }

  private pruneContext(): PruneContext {
    return pruneContext(this.survey, { allowMass: false, others: [] });
  }

  private async release({ record, live }: SurveyedOrphan): Promise<string | null> {
    try {
      // A job that is not there yet may be on its way, and must not arrive unmanaged.
      if ((callDeadline(record) ?? 0) > this.cluster.nomad.now() || !(await this.mayWrite(record))) return null;
      await this.forget(record);
      const state = isUnderWay(record)
        ? 'It keeps running, and its verification or rollback is not finished'
        : 'It keeps running';
      return live && `${keyText(record.key)} is released: drover.toml leaves out its file. ${state}.`;
    } catch (error) {
      return `${keyText(record.key)} could not be released: ${describeError(error)}`;
    }
  }

  private async mayWrite({ key }: Managed): Promise<boolean> {
    return (await this.guard.isCurrent(key.region, 'recent')) && !this.closed;
  }

  /** Lets go of a record, unless it has changed hands or spec since it was read. */
  private forget(record: JobRecord): Promise<void> {
    return this.cluster
      .ledger(record.key.region)
      .updateRecord(record.key, (latest) => (isSameClaim(latest, record) ? releasedRecord(latest) : undefined));
  }
}

function refresh(record: JobRecord, assessment: Assessment, survey: Survey): JobRecord | undefined {
  const [{ action }, { owner }] = [assessment, survey];
  const claim = claimOn(record, owner);
  // A job that changes hands with its spec as it was has no rollout to write the new owner.
  const inherited = claim !== 'foreign' && (action.do === 'keep' || action.do === 'resume');
  const isOurs = claim === 'ours' || inherited;
  const left = action.do === 'follow' || (action.do === 'apply' && canAwaitRollout(record, assessment));
  // Another pass may have announced a stop since the survey, and that must stay.
  if (!isOurs || left || record.removal?.until !== undefined || record.specHash !== assessment.record?.specHash)
    return undefined;
  const fresh = refreshed(record, assessment, owner);
  const next = inherited && record.rollout.pin ? withFirstCommit(fresh, cleanCommit(survey)) : fresh;
  return isDeepStrictEqual(next, record) ? undefined : next;
}

/** A quick test that spares the usual, unchanged job a deep comparison. */
function isBehind(record: JobRecord, assessment: Assessment, { owner }: Survey): boolean {
  const { desired, inspection, presence, earlierVersions } = assessment;
  return (
    inspection !== null ||
    (record.commit === null && !isOutsideGit(record.source)) ||
    (earlierVersions ?? presence?.confirmedAt) !== undefined ||
    record.removal !== undefined ||
    (presence?.checked !== undefined && presence.checked !== record.rollout.pin?.checked) ||
    record.inputs.hash !== desired.inputs.hash ||
    (record.hadSecrets && record.hadPrivate === undefined) ||
    record.file !== desired.file ||
    record.protect !== desired.settings.protect ||
    record.owner !== owner.name ||
    record.source.path !== owner.source.path ||
    record.source.root !== owner.source.root ||
    (isOutsideGit(record.source) && record.source.folder !== owner.source.folder)
  );
}
