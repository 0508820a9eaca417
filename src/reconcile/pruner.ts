/** Stops the jobs that Git no longer has, and keeps the ledger tidy. */
import { barByPeople, type Circumstances } from '../decide/gate.js';
import { decidePrunes, type PruneContext } from '../decide/prune.js';
import type { Attribution } from '../decide/records.js';
import { plainResult, recordedResult } from '../decide/results.js';
import { releasedRecord } from '../decide/runs.js';
import { callDeadline } from '../decide/settle.js';
import type { SurveyedOrphan } from '../decide/survey.js';
import { describeError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import { isPruned, type JobRecord } from '../model/record.js';
import type { JobResult } from '../model/report.js';
import type { Cluster } from '../cluster/cluster.js';
import type { Freshness } from './head-guard.js';
import type { RolloutQueue } from './queue.js';
import { isSameClaim, stopRemoved } from '../kinds/job/stop.js';

export interface PrunerHost {
  attribution(): Attribution;
  circumstances(region: string): Circumstances;
  /** Whether the survey that this pruner was made from is still the newest word on this region. */
  isCurrent(region: string, freshness: Freshness): Promise<boolean>;
  /** Runs work that the pass must wait for. */
  track(work: Promise<void>): void;
  notice(text: string): void;
}

export interface OrphanState {
  readonly orphan: SurveyedOrphan;
  /** Undefined for one that is left alone or released; null while its fate is open. */
  result: JobResult | null | undefined;
  begun: boolean;
  /** Its record says that its prune waits. */
  marked?: boolean;
  /** When a suspension or window that holds it up will lift. */
  until: number | null;
}

/** Acts on the orphans of one survey. */
export class Pruner {
  readonly states: readonly OrphanState[];

  constructor(
    private readonly cluster: Cluster,
    private readonly queue: RolloutQueue,
    private readonly host: PrunerHost,
    orphans: readonly SurveyedOrphan[],
  ) {
    this.states = orphans.map((orphan) => ({ orphan, result: undefined, begun: false, until: null }));
  }

  advance(context: PruneContext, dryRun: boolean): void {
    const actions = decidePrunes(
      this.states.map(({ orphan }) => orphan),
      context,
    );
    const unfinished = context.others.some(({ outcome }) => outcome === null);
    for (const [index, state] of this.states.entries()) {
      const { record } = state.orphan;
      const action = actions[index];
      if (state.begun || !action) continue;
      if (action.do === 'leave' || action.do === 'release') {
        state.result = undefined;
        if (action.do === 'release' && !dryRun) this.begin(state, () => this.release(state.orphan));
      } else if (action.do === 'wait') {
        const result = {
          ...plainResult(record, 'waiting', action.summary),
          ...(action.needsPerson && { needsPerson: true as const }),
        };
        state.result = unfinished ? null : result;
        if (action.confirmable && !dryRun) this.markAsWaiting(state);
      } else {
        const bar = barByPeople(record.key, record.file, this.host.circumstances(record.key.region));
        const why = bar?.summary ?? (dryRun ? 'this is a dry run' : null);
        state.until = bar?.until ?? null;
        state.result = why === null ? null : notPruned(record, why);
        if (why === null) this.begin(state, () => this.prune(state));
        else if (!dryRun) this.markAsWaiting(state);
      }
    }
  }

  /** `drover prune` has no checkout, and goes by this mark. */
  private markAsWaiting(state: OrphanState): void {
    const { record } = state.orphan;
    const { commit } = this.host.attribution();
    if (state.marked || commit === null || record.removal?.commit === commit) return;
    state.marked = true;
    const mark = async (): Promise<void> => {
      if (!(await this.host.isCurrent(record.key.region, 'recent'))) return;
      await this.cluster.ledger(record.key.region).updateRecord(record.key, (latest) => {
        const isOpen = isSameClaim(latest, record) && !isPruned(latest) && latest.removal?.commit !== commit;
        return isOpen ? { ...latest, removal: { ...latest.removal, commit } } : undefined;
      });
    };
    const fail = (error: unknown): void =>
      this.host.notice(
        `It could not be recorded that ${keyText(record.key)} awaits its prune: ${describeError(error)}`,
      );
    this.host.track(mark().catch(fail));
  }

  private begin(state: OrphanState, work: () => Promise<void>): void {
    state.begun = true;
    this.host.track(work());
  }

  private async release({ record, live }: SurveyedOrphan): Promise<void> {
    try {
      // A job that is not there yet may be on its way, and must not arrive unmanaged.
      if ((callDeadline(record) ?? 0) > this.host.attribution().now) return;
      if (!(await this.host.isCurrent(record.key.region, 'recent'))) return;
      await forget(this.cluster, record);
      if (live)
        this.host.notice(`${keyText(record.key)} is released: drover.toml leaves out its file. It keeps running.`);
    } catch (error) {
      this.host.notice(`${keyText(record.key)} could not be released: ${describeError(error)}`);
    }
  }

  private prune(state: OrphanState): Promise<void> {
    const { record } = state.orphan;
    return this.queue.run(record.key, async (turn) => {
      try {
        await turn.acquire();
        state.result = await this.stop(record, turn.signal);
      } catch (error) {
        state.result = plainResult(record, 'unknown', `not pruned: ${describeError(error)}`);
      }
    });
  }

  private async stop(record: JobRecord, signal: AbortSignal): Promise<JobResult | null> {
    const { key } = record;
    const objection = async (freshness: Freshness = 'exact'): Promise<string | null> => {
      if (!(await this.host.isCurrent(key.region, freshness)) || signal.aborted) return 'a newer commit has come';
      return barByPeople(key, record.file, this.host.circumstances(key.region))?.summary ?? null;
    };
    const { commit } = this.host.attribution();
    const early = await objection('recent');
    if (early !== null || commit === null) return notPruned(record, early ?? 'there are uncommitted changes');
    const done = await stopRemoved(this.cluster, record, { commit, objection });
    return typeof done === 'string' ? notPruned(record, done) : recordedResult(done);
  }
}

function notPruned(record: { key: JobKey; file: string }, why: string): JobResult {
  return plainResult(record, 'waiting', `removed from Git, but not pruned: ${why}`);
}

/** Lets go of a record, unless it has changed hands or spec since it was read. */
export function forget(cluster: Cluster, record: JobRecord): Promise<void> {
  return cluster
    .ledger(record.key.region)
    .updateRecord(record.key, (latest) => (isSameClaim(latest, record) ? releasedRecord(latest) : undefined));
}
