// A job's record through any order of commits, verdicts and requests, against a plain list of what has run well.
import assert from 'node:assert/strict';
import test from 'ava';
import fc from 'fast-check';
import { handedOver, withRecheck } from '../../src/decide/changed-checks.ts';
import { advanceRollout, openRollout, prunedRecord, withUndo } from '../../src/decide/records.ts';
import { goodVersionsOf, undoVerdict, versionToRestore } from '../../src/decide/rollback.ts';
import { holds, isPruned, verdictOf } from '../../src/model/record.ts';
import { desired, NOW, OWNER, PIN, SEEDED } from './samples.ts';

class Job {
  record;
  git = { spec: '', checks: '', commit: '' };
  now = NOW;
  versions = 0;
  /** The specs that have run well since the last prune and were not given up, with the latest last. */
  stood: string[] = [];
  /** For each spec, the checks of its last verdict, if it passed them. */
  passed = new Map<string, string>();
  /** The specs whose checks have begun again since. */
  owing = new Set<string>();

  get isOpen() {
    return this.record && !this.record.rollout.verdict?.final;
  }

  get desired() {
    return desired(this.git.spec, { checksMark: this.git.checks, verifyFor: 1000 });
  }

  pin(spec: string) {
    return { ...PIN, version: this.versions++, jobModifyIndex: 100 * this.versions, fingerprint: spec };
  }

  open(cause, baseIndex = 100 * this.versions) {
    const opening = { cause, kind: 'service', baseIndex, pin: this.pin(this.git.spec) };
    const attribution = { owner: OWNER, commit: this.git.commit, now: this.now };
    this.record = openRollout({ desired: this.desired, record: this.record ?? null }, opening, attribution);
  }

  advance(more) {
    this.record = advanceRollout(this.record, { ...this.record.rollout, ...more }, this.now);
  }

  giveUp() {
    this.stood = this.stood.filter((spec) => spec !== this.git.spec);
  }

  commit(spec: string, checks: string) {
    this.git = { spec, checks, commit: `c${this.now}` };
    if (this.record?.specHash !== spec || isPruned(this.record)) this.open('git');
    else this.record = handedOver(this.record, this.desired.settings, this.git.commit, this.now);
  }

  pass() {
    if (!this.isOpen) return;
    const [{ spec, checks }, { verification }] = [this.git, this.record.rollout];
    const hasPassed = this.passed.get(spec) === checks && !this.owing.has(spec);
    assert.ok(hasPassed || (verification && !verification.returns), 'it is green with no checks');
    this.owing.delete(spec);
    this.advance({ verdict: verdictOf('deployed', 'it is well') });
    this.giveUp();
    this.stood.push(spec);
    this.passed.set(spec, checks);
  }

  timeOut() {
    if (this.isOpen) this.advance({ verdict: verdictOf('timed-out', 'no data', { final: false }) });
  }

  crash() {
    if (!this.isOpen) return;
    this.advance({ verdict: verdictOf('failed', 'it crashed') });
    this.passed.delete(this.git.spec);
    this.giveUp();
  }

  failCheck() {
    const [{ spec, checks }, { verification }] = [this.git, this.record?.rollout ?? {}];
    if (!this.isOpen || !verification || verification.returns) return;
    const isSpared = this.stood.at(-1) === spec && this.passed.get(spec) !== checks;
    assert.ok(!(isSpared && verification.restores), 'a new check undoes what ran well');
    this.passed.delete(spec);
    this.advance({ verification: { ...verification, queries: [{ bad: 2 }] }, verdict: null });
    const isLeftRunning = !verification.restores && this.stood.includes(spec);
    this.giveUp();
    if (isLeftRunning) this.stood.push(spec);
    const to = verification.restores ? versionToRestore(this.record) : null;
    if (verification.restores) assert.equal(to?.spec?.specHash, this.stood.at(-1), 'it goes back to the wrong one');
    if (!to) return this.advance({ verdict: verdictOf('failed', 'a check failed') });
    this.goBack(to, 'check');
  }

  /** A person goes back to the oldest good version. */
  rollBack() {
    if (this.record?.rollout.verdict?.outcome !== 'deployed') return;
    const to = goodVersionsOf(this.record).find(({ fingerprint }) => fingerprint === this.stood[0]);
    if (!to || this.stood.length < 2) return;
    for (const spec of this.stood.splice(1)) this.passed.delete(spec);
    this.goBack(to, 'person');
  }

  goBack(to, by) {
    const [base, pin] = [this.record.rollout.pin, this.pin(to.fingerprint)];
    const undo = { why: '', reasons: [], by, to, base, pin, startedAt: this.now };
    this.record = withUndo(this.record, undo);
    this.advance({ verdict: undoVerdict(undo, verdictOf('deployed', 'it is well'), 'service') });
  }

  scale() {
    if (this.record?.rollout.verdict?.outcome === 'deployed') this.open('found');
  }

  heal(baseIndex?: number) {
    if (this.record?.rollout.verdict?.outcome === 'deployed') this.open('heal', baseIndex);
  }

  vanish() {
    if (this.record?.rollout.verdict?.outcome === 'deployed') this.owing.add(this.git.spec);
    this.heal(0);
  }

  retry() {
    if (this.record && holds(this.record.rollout.verdict)) this.open('retry');
  }

  recheck() {
    if (!this.record?.rollout.verdict || this.record.rollout.undo || isPruned(this.record)) return;
    this.owing.add(this.git.spec);
    this.record = withRecheck(this.record, this.record.rollout.pin, this.now);
    this.record = handedOver(this.record, this.desired.settings, this.git.commit, this.now);
  }

  prune() {
    if (!this.record) return;
    this.record = prunedRecord(this.record, { commit: 'gone', now: this.now });
    this.stood = [];
    this.passed.clear();
  }
}

const step = fc.oneof(
  { weight: 6, arbitrary: fc.tuple(fc.constant('commit'), fc.constantFrom(...'ABC'), fc.constantFrom(...'xy')) },
  { weight: 6, arbitrary: fc.tuple(fc.constantFrom('pass', 'failCheck')) },
  {
    weight: 4,
    arbitrary: fc.tuple(
      fc.constantFrom('timeOut', 'crash', 'scale', 'heal', 'vanish', 'retry', 'recheck', 'rollBack', 'prune'),
    ),
  },
);

test('a failed check goes back to what last ran well, and no spec is green by other checks than its own', (t) => {
  const property = fc.property(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => {
    const job = new Job();
    for (const [what, ...values] of steps) {
      job.now++;
      job[what](...values);
    }
  });
  t.notThrows(() => fc.assert(property, { ...SEEDED, numRuns: Number(process.env.DROVER_TEST_RUNS ?? 3000) }));
});
