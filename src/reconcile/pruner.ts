/** Stops the jobs that Git no longer has, and keeps the ledger tidy. */
import { barByPeople, type Circumstances } from '../decide/gate.js';
import { decidePrunes, isDeployedBy, type PruneContext } from '../decide/prune.js';
import { type Occasion, prunedRecord } from '../decide/records.js';
import { plainResult, recordedResult } from '../decide/results.js';
import type { SurveyedOrphan } from '../decide/survey.js';
import { readable } from '../ledger/ledger.js';
import { DroverError, describeError } from '../model/errors.js';
import { type JobKey, keyText } from '../model/identity.js';
import type { JobRecord } from '../model/record.js';
import type { JobResult } from '../model/report.js';
import { readJob, stopJob } from '../nomad/jobs.js';
import { isDeepStrictEqual } from 'node:util';
import type { Cluster } from './cluster.js';
import type { RolloutQueue } from './queue.js';

export interface PrunerHost {
  occasion(): Occasion;
  circumstances(region: string): Circumstances;
  /** Whether the survey that this pruner was made from is still the newest word on this region. */
  isCurrent(region: string): Promise<boolean>;
  /** Runs work that the pass must wait for. */
  track(work: Promise<void>): void;
  notice(text: string): void;
}

export interface OrphanState {
  readonly orphan: SurveyedOrphan;
  /** Undefined for one that is left alone or released; null while its fate is open. */
  result: JobResult | null | undefined;
  begun: boolean;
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
        state.result = unfinished ? null : plainResult(record, 'waiting', action.summary);
      } else {
        const bar = barByPeople(record.key, record.file, this.host.circumstances(record.key.region));
        const why = bar?.summary ?? (dryRun ? 'this is a dry run' : null);
        state.until = bar?.until ?? null;
        state.result = why === null ? null : plainResult(record, 'waiting', `removed from Git, but not pruned: ${why}`);
        if (why === null) this.begin(state, () => this.prune(state));
      }
    }
  }

  private begin(state: OrphanState, work: () => Promise<void>): void {
    state.begun = true;
    this.host.track(work());
  }

  private async release({ record, live }: SurveyedOrphan): Promise<void> {
    try {
      if (!(await this.host.isCurrent(record.key.region))) return;
      await forget(this.cluster, record);
      if (live)
        this.host.notice(
          `${keyText(record.key)} is released: drover.toml leaves out ${record.file}. It keeps running.`,
        );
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

  /** Nomad cannot make a stop conditional, so everything is checked once more just before it. */
  private async stop(record: JobRecord, signal: AbortSignal): Promise<JobResult | null> {
    const { key } = record;
    const { nomad } = this.cluster;
    const ledger = this.cluster.ledger(key.region);
    const current = await this.host.isCurrent(key.region);
    const bar = barByPeople(key, record.file, this.host.circumstances(key.region));
    if (!current || bar) return notPruned(record, bar?.summary ?? 'a newer commit has come');
    const [stored, live] = await Promise.all([ledger.readRecord(key), readJob(nomad, key)]);
    const latest = readable(stored);
    if (latest?.rollout.verdict?.outcome === 'pruned') return recordedResult(latest);
    if (!latest || !isSameClaim(latest, record)) return notPruned(record, 'its record changed meanwhile');
    if (live && !isDeployedBy(record, live)) {
      throw new DroverError('the live job is not the one that Drover deployed');
    }
    signal.throwIfAborted();
    if (live && !live.Stop) await stopJob(nomad, key);
    const pruned = prunedRecord(latest, this.host.occasion());
    await ledger.writeRecord(key, pruned, stored.index);
    return recordedResult(pruned);
  }
}

function notPruned(record: { key: JobKey; file: string }, why: string): JobResult {
  return plainResult(record, 'waiting', `removed from Git, but not pruned: ${why}`);
}

function isSameClaim(a: JobRecord, b: JobRecord): boolean {
  const claim = ({ owner, source, specHash, protect, commit }: JobRecord): unknown => [
    owner,
    source,
    specHash,
    protect,
    commit,
  ];
  return isDeepStrictEqual(claim(a), claim(b));
}

/** Deletes a record, unless it has changed hands or spec since it was read. */
export function forget(cluster: Cluster, record: JobRecord): Promise<void> {
  return cluster
    .ledger(record.key.region)
    .updateRecord(record.key, (latest) => (isSameClaim(latest, record) ? null : undefined));
}
