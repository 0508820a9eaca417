/** Takes the readings that a verification is due, and runs its smoke tests. */
import { randomUUID } from 'node:crypto';
import type { Cluster } from '../../cluster/cluster.js';
import { allocationsOf, isLive } from '../../decide/allocations.js';
import { type Evidence, hasEnded } from '../../decide/evidence.js';
import { judge } from '../../decide/judge.js';
import { dueAt, withAnswer } from '../../decide/readings.js';
import { redactorFor } from '../../decide/redactor.js';
import type { FollowPolicy } from '../../decide/step.js';
import { readable } from '../../ledger/ledger.js';
import { describeError } from '../../model/errors.js';
import { type JobKey, keyText } from '../../model/identity.js';
import type { LiveJob } from '../../model/job.js';
import { tookOutsideValues } from '../../model/record.js';
import { redact, shortened } from '../../model/secrets.js';
import {
  type Candidate,
  fillQuery,
  isQuery,
  type SmokeCheck,
  type SmokeState,
  type Verification,
} from '../../model/verification.js';
import { countChildren, dispatchJob } from '../../nomad/children.js';
import { isNomadError } from '../../nomad/errors.js';
import { listJobs, readJob, readVersions } from '../../nomad/jobs.js';
import { digest } from '../../render/hash.js';
import { gatherEvidence } from './evidence.js';
import { finderOfValues } from './variable-values.js';

/** How long another process has to dispatch a smoke test that it has claimed. */
const CLAIM_LASTS = 20_000;

export function candidateOf(key: JobKey, job: LiveJob | null, evidence: Pick<Evidence, 'allocations'>): Candidate {
  const allocations = job ? allocationsOf(job, evidence as Evidence).filter(isLive) : [];
  const allocs =
    allocations
      .map(({ ID }) => ID)
      .sort()
      .join('|') || 'none';
  return { job: key.id, namespace: key.namespace, region: key.region, version: String(job?.Version ?? 0), allocs };
}

export class Verifier {
  private readonly name = randomUUID();

  constructor(
    private readonly cluster: Cluster,
    private readonly key: JobKey,
  ) {}

  /** `verification` with what is known now. Its window must be open. */
  async probe(verification: Verification, policy: FollowPolicy, evidence: Evidence): Promise<Verification> {
    const { cluster, key } = this;
    const candidate = candidateOf(key, evidence.versions[0] ?? null, evidence);
    const due = policy.verify.filter(isQuery).filter((check) => dueAt(verification, check) <= evidence.now);
    const smokes = policy.verify.flatMap((check) => (isQuery(check) ? [] : check));
    const [answers, states] = await Promise.all([
      Promise.all(due.map((check) => cluster.prometheus.ask(key.region, fillQuery(check.query, candidate)))),
      Promise.all(
        smokes.map((check) => this.smoke(verification, check, { candidate, suspended: policy.suspended ?? false })),
      ),
    ]);
    const read = due.reduce(
      (state, check, index) => withAnswer(state, check, answers[index] ?? { values: [] }, evidence.now),
      verification,
    );
    return { ...read, smokes: states };
  }

  /** One that has not been claimed has no state in the ledger. It is given one here only to say why. */
  private async smoke(
    { id, smokes }: Verification,
    check: SmokeCheck,
    { candidate, suspended }: { candidate: Candidate; suspended: boolean },
  ): Promise<SmokeState> {
    const { nomad } = this.cluster;
    const parent = { ...this.key, id: check.job };
    let state = smokes.find(({ job, claim }) => job === check.job && claim.by !== '');
    const noting = (note: string): SmokeState => ({
      ...(state ?? { ...check, claim: { by: '', at: 0, children: 0 }, child: null, result: null }),
      note: redact(note, []),
    });
    if (state?.result) return state;
    try {
      if (!state?.child) {
        if (suspended) return noting('it is not run while the job is suspended');
        const job = await readJob(nomad, parent);
        if (!job?.ParameterizedJob || job.Stop)
          return noting(`there is no parameterized job "${check.job}" to dispatch`);
        const claim = { by: this.name, at: nomad.now(parent.region), children: await countChildren(nomad, parent) };
        state = await this.update(
          id,
          check,
          (stored) => stored ?? { ...check, claim, child: null, result: null, note: null },
        );
        if (!state) return noting('its verification is over');
        const found =
          state.child || state.result
            ? {}
            : await this.start(state, job, { candidate, token: digest(`${keyText(this.key)} ${id} ${check.job}`) });
        state =
          (await this.update(id, check, (stored) => stored && { ...stored, ...(!stored.child && found) })) ?? state;
      }
      const ending = state.child && !state.result ? await this.judgeChild({ ...parent, id: state.child }) : null;
      if (ending)
        state =
          (await this.update(id, check, (stored) => stored && (stored.result ? stored : { ...stored, ...ending }))) ??
          state;
      return state.result ? state : noting(`"${check.job}" has not finished`);
    } catch (error) {
      if (!isNomadError(error, 'forbidden', 'refused', 'not-found')) throw error;
      return noting(describeError(error));
    }
  }

  /** Nomad knows a dispatch again by its token only for as long as it has the child. Its count of children lasts. */
  private async start(
    { claim }: SmokeState,
    parent: LiveJob,
    { candidate, token }: { candidate: Candidate; token: string },
  ): Promise<Partial<SmokeState>> {
    const { nomad } = this.cluster;
    const key = { ...this.key, id: parent.ID };
    if (claim.by !== this.name) {
      const count = await countChildren(nomad, key);
      const { value: stubs } = await listJobs(nomad, key.region, key.namespace, `${key.id}/dispatch-`);
      const recent = stubs.sort((a, b) => b.CreateIndex - a.CreateIndex).slice(0, Math.max(1, count - claim.children));
      const children = await Promise.all(recent.map(({ ID }) => readJob(nomad, { ...key, id: ID })));
      const own = children.find((child) => child?.['DispatchIdempotencyToken'] === token);
      if (own) return { child: own.ID };
      if (nomad.now(key.region) < claim.at + CLAIM_LASTS) return {};
      if (count > claim.children + children.filter((child) => child && child.SubmitTime / 1e6 >= claim.at).length)
        return LOST;
    }
    const { MetaRequired, MetaOptional } = parent.ParameterizedJob as Record<string, string[] | null>;
    const taken = [...(MetaRequired ?? []), ...(MetaOptional ?? [])];
    const meta = Object.entries(candidate).map(([name, value]): [string, string] => [`drover_${name}`, value]);
    const child = await dispatchJob(nomad, key, {
      meta: Object.fromEntries(meta.filter(([name]) => taken.includes(name))),
      payload: undefined,
      token,
    });
    return { child: child.id };
  }

  private async judgeChild(key: JobKey): Promise<Pick<SmokeState, 'result' | 'note'> | null> {
    const { nomad } = this.cluster;
    // A child starts at its parent's version.
    const job = (await readVersions(nomad, key)).at(-1);
    const pin = job && { createIndex: job.CreateIndex, version: job.Version };
    const judgement = pin && judge(pin, 'batch', await gatherEvidence(nomad, key, pin.version));
    if (judgement && !(hasEnded(judgement) && judgement.verdict.final)) return null;
    const { outcome, reasons = [] } = judgement && hasEnded(judgement) ? judgement.verdict : {};
    if (outcome === 'completed') return { result: 'passed', note: null };
    if (outcome !== 'failed' || !job) return LOST;
    const record = readable(this.cluster.ledger(key.region).record({ ...key, id: job.ParentID ?? '' }));
    // Its values from outside Git are not known here, so they could not be masked.
    if (!record || tookOutsideValues(record)) return { result: 'failed', note: redact(`${key.id} failed`, []) };
    const mask = redactorFor([], job, await finderOfValues(nomad, key, job));
    return { result: 'failed', note: shortened(mask([`${key.id} failed`, ...reasons.slice(0, 1)].join(': ')), 300) };
  }

  /** Gives the state that the ledger has afterwards; undefined if it has moved on from this verification. */
  private async update(
    id: number,
    { job }: SmokeCheck,
    change: (stored?: SmokeState) => SmokeState | undefined,
  ): Promise<SmokeState | undefined> {
    const ledger = this.cluster.ledger(this.key.region);
    await ledger.readRecord(this.key);
    await ledger.updateRecord(this.key, (record) => {
      const { verification, verdict, undo } = record.rollout;
      const next =
        verification?.id === id &&
        !verdict?.final &&
        !undo &&
        change(verification.smokes.find((one) => one.job === job));
      if (!next) return undefined;
      const smokes = [...verification.smokes.filter((one) => one.job !== job), next].sort((a, b) =>
        a.name < b.name ? -1 : 1,
      );
      return { ...record, rollout: { ...record.rollout, verification: { ...verification, smokes } } };
    });
    const stored = readable(ledger.record(this.key))?.rollout.verification;
    return stored?.id === id ? stored.smokes.find((one) => one.job === job) : undefined;
  }
}

const LOST = {
  result: 'lost',
  note: redact(
    'it ran no task, or was stopped or collected before its result was seen; "drover retry --recheck" runs it again',
    [],
  ),
} as const;
