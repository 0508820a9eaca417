/** A job's record from just before its register call until it is known what came of that. */
import { isSameRollout } from '../../decide/records.js';
import { type Ledger, readable } from '../../ledger/ledger.js';
import { runsToCompletion } from '../../model/job.js';
import { type JobRecord } from '../../model/record.js';
import { isNomadError } from '../../nomad/errors.js';
import { readVersions, registerJob } from '../../nomad/jobs.js';
import { announce, type Announcement } from './calls.js';
import { mayBeCollected } from './collected.js';
import type { RolloutContext } from './context.js';
import type { Precautions, Submitted } from './submit.js';

/** How often an intent is written again because the ledger was too slow for its call to be sent in time. */
const MOST_RENEWALS = 3;

export class OpenIntent implements Precautions {
  /** Whether a try has been let through. One that got no answer may still land, so its intent has to stay. */
  wasSent = false;
  private readonly ledger: Ledger;
  private readonly firstIndex: number;

  private constructor(
    private readonly context: RolloutContext,
    readonly record: JobRecord,
    private announcement: Announcement,
    private index: number,
  ) {
    this.ledger = context.cluster.ledger(record.key.region);
    this.firstIndex = index;
  }

  /** Throws a `conflict` if the record is no longer the one that was assessed. */
  static async write(context: RolloutContext, recordFor: (until: number) => JobRecord): Promise<OpenIntent> {
    const { desired, recordIndex } = context.assessment;
    const announcement = announce(context.cluster, desired.key.region);
    const record = recordFor(announcement.until);
    const { index } = await context.cluster.ledger(desired.key.region).writeRecord(desired.key, record, recordIndex);
    return new OpenIntent(context, record, announcement, index);
  }

  /** The head is read after the intent is written, so a newer pass either sees the intent or is seen here. */
  async maySend(): Promise<boolean> {
    for (let renewals = 0; (await this.context.permit.objection('exact')) === null; renewals++) {
      if (this.announcement.isFresh()) return (this.wasSent = true);
      if (renewals === MOST_RENEWALS) break;
      await this.renew();
    }
    return false;
  }

  cameAndWent(): Promise<boolean> {
    return mayBeCollected(this.context.cluster.nomad, this.record, this.firstIndex);
  }

  /** Puts back the record that it replaced. If this fails the intent stays, and the next pass finds that nothing came of it. */
  async withdraw(): Promise<void> {
    const { desired, record } = this.context.assessment;
    await this.ledger.writeRecord(desired.key, record, this.index).catch(() => undefined);
  }

  /**
   * A call can land after its time, as when this process was frozen just before sending it. A newer pass may by then have
   * vouched for the version that the call replaced, and that version is put back. Returns whether that was so.
   */
  async undoIfLate({ version }: Extract<Submitted, { result: 'registered' }>): Promise<boolean> {
    const { cluster, permit } = this.context;
    const { key, kind, rollout } = this.record;
    if (cluster.nomad.now(key.region) <= this.announcement.until || (await permit.isCurrent('exact'))) return false;
    const stored = await this.ledger.readRecord(key);
    const current = readable(stored);
    // The newer commit has no such job. With a record, it is pruned like any other.
    if (stored.index === 0) await this.ledger.writeRecord(key, this.record, 0);
    if (!current || isSameRollout(current, this.record) || runsToCompletion(kind)) return false;
    const vouched = current.rollout.pin?.jobModifyIndex === rollout.baseIndex;
    const job = (await readVersions(cluster.nomad, key)).find((one) => one.JobModifyIndex === rollout.baseIndex);
    if (!vouched || !job) return false;
    await registerJob(cluster.nomad, key, { job, submission: null, baseIndex: version.JobModifyIndex }).catch(
      (error: unknown) => {
        if (!isNomadError(error, 'conflict')) throw error;
      },
    );
    return true;
  }

  private async renew(): Promise<void> {
    const { key, rollout } = this.record;
    this.announcement = announce(this.context.cluster, key.region);
    const intent = { ...rollout.intent, until: this.announcement.until, index: this.firstIndex };
    const renewed = { ...this.record, rollout: { ...rollout, intent } };
    this.index = (await this.ledger.writeRecord(key, renewed, this.index)).index;
  }
}
