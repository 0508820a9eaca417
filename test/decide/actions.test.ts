import test from 'ava';
import fc from 'fast-check';
import { decideAction } from '../../src/decide/action.ts';
import { driftOf, healthOf } from '../../src/decide/drift.ts';
import { claimOn } from '../../src/decide/ownership.ts';
import { advanceRollout, openRollout } from '../../src/decide/records.ts';
import { verdictOf } from '../../src/model/record.ts';
import { desired, LIVE, NOW, OWNER, PIN, record, SEEDED, SOURCE, stubOf } from './samples.ts';

/** As a pass does it: from the list alone, and with a closer look only if that is asked for. */
function assess(known, live, { git = desired(), stub = stubOf(live), lack = null, ...flags } = {}) {
  const overrides = { force: false, adopt: false, resetVars: false, ...flags };
  const ask = (comparison) => decideAction({ desired: git, record: known, stub, comparison, lack }, OWNER, overrides);
  const inspection = ask(null).do === 'compare' ? live : null;
  return { desired: git, record: known, recordIndex: 1, stub, inspection, action: ask(inspection) as never };
}

const say = ({ action }) => [action.do, action.cause ?? action.outcome].join(' ').trim();

const B = { git: desired('B') };
const REPORT = { git: desired('A', { onDrift: 'report' }) };
const intent = (more = {}, rollout = {}) =>
  record(null, { rollout: { pin: null, baseIndex: 200, ...rollout }, ...more });
const migration = record('completed', { kind: 'batch' });
const withVar = record('deployed', { inputs: { hash: 'x', reads: [], outside: ['image'] } });
const LACK = { ...B, lack: { of: 'outside value', summary: 'it lacks "image"' } };
const elsewhere = { ...SOURCE, path: 'other' };

// The record, the live job, what else is given, the action, and the drift with the side that moved.
const CASES: Record<string, [object | null, object, object, string, string?]> = {
  'a new job': [null, LIVE.gone, {}, 'apply git', 'missing git'],
  'an unmanaged job that matches': [null, LIVE.asRecorded, {}, 'follow', 'in-sync'],
  'an unmanaged job that differs': [null, LIVE.edited, {}, 'report conflict', 'modified'],
  'the same with --adopt': [null, LIVE.edited, { adopt: true }, 'apply git'],
  'an unmanaged job that is stopped': [null, LIVE.stopped, {}, 'apply git', 'stopped'],
  'a child job': [null, LIVE.edited, { adopt: true, stub: stubOf(LIVE.edited, { ParentID: 'p' }) }, 'report conflict'],
  "another owner's job, whatever the flags": [
    record('deployed', { owner: 'other', source: elsewhere }),
    LIVE.asRecorded,
    { adopt: true, force: true },
    'report conflict',
    'unknown',
  ],
  'a job from another folder': [record('deployed', { source: elsewhere }), LIVE.asRecorded, {}, 'report conflict'],
  'nothing new': [record(), LIVE.asRecorded, { force: true }, 'keep', 'in-sync'],
  'a change in Git': [record(), LIVE.behindGit, B, 'apply git', 'git-ahead git'],
  'a change in Git that plan misses': [record(), LIVE.asRecorded, B, 'apply git'],
  'a change in Git that was already made by hand': [record(), LIVE.otherYetMatching, B, 'follow', 'in-sync'],
  'changes on both sides': [record(), LIVE.edited, B, 'apply git', 'modified both'],
  'a change that Nomad refuses': [record(), { ...LIVE.behindGit, refusal: 'no' }, B, 'report invalid'],
  'a variable from outside Git that is now lacking': [withVar, LIVE.behindGit, LACK, 'report waiting'],
  'the same with --reset-vars': [withVar, LIVE.behindGit, { ...LACK, resetVars: true }, 'apply git'],
  'an edit by hand': [record(), LIVE.edited, {}, 'apply heal', 'modified live'],
  'a stop by hand': [record(), LIVE.stopped, {}, 'apply heal', 'stopped live'],
  'a purge by hand': [record(), LIVE.gone, {}, 'apply heal', 'missing live'],
  'an edit under on_drift = "report"': [record(), LIVE.edited, REPORT, 'report drifted', 'modified live'],
  'a new version that still matches': [record(), LIVE.registeredAgain, {}, 'follow', 'in-sync'],
  'a job that does not converge': [
    record('deployed', { rollout: { diverges: ['x'] } }),
    LIVE.behindGit,
    {},
    'report drifted',
    'modified live',
  ],
  'a rollout with no verdict': [record(null), LIVE.asRecorded, {}, 'resume'],
  'a verdict that is not final': [record('timed-out', { final: false }), LIVE.asRecorded, {}, 'resume'],
  'a newer spec during a rollout': [record(null), LIVE.behindGit, B, 'apply git'],
  'an intent that came to nothing': [intent(), LIVE.behindGit, {}, 'apply git', 'git-ahead git'],
  'an intent that may have been registered': [intent(), LIVE.registeredAgain, {}, 'resume'],
  'a failure that plan cannot see': [record('failed'), LIVE.asRecorded, {}, 'keep', 'in-sync'],
  'a rollback': [record('rolled-back'), LIVE.edited, {}, 'keep', 'git-ahead git'],
  'a rollback that plan cannot tell from Git': [record('rolled-back'), LIVE.otherYetMatching, {}, 'keep'],
  'a held job that was purged': [record('failed'), LIVE.gone, {}, 'keep', 'missing live'],
  'a held spec that somebody registered again': [record('failed'), LIVE.registeredAgain, {}, 'follow'],
  'a hold with --force': [record('rolled-back'), LIVE.edited, { force: true }, 'apply retry'],
  'a hold after retry': [record('rolled-back', { retry: 'register' }), LIVE.edited, {}, 'apply retry'],
  'Git back at the restored version': [record('rolled-back'), LIVE.otherYetMatching, B, 'follow'],
  'a collected migration': [migration, LIVE.gone, { force: true }, 'keep', 'in-sync'],
  'a collected migration that Git changes': [migration, LIVE.gone, B, 'apply git', 'git-ahead git'],
  'a migration edited by hand': [migration, LIVE.edited, {}, 'report drifted'],
  'a migration whose result was never seen': [record('unknown', { kind: 'batch' }), LIVE.gone, {}, 'keep'],
  'a pruned job that is back': [record('pruned'), LIVE.stopped, {}, 'apply git'],
};

for (const [name, [known, live, given, action, drift]] of Object.entries(CASES)) {
  test(`${name}: ${action}`, (t) => {
    const assessment = assess(known, live, given);
    t.is(say(assessment), action);
    if (!drift) return;
    const entry = driftOf({ ...assessment, inspection: live as never }, OWNER, null);
    t.is([entry.drift, entry.moved].join(' ').trim(), drift);
  });
}

test('whose record it is', (t) => {
  const [stranger, outside] = [
    { root: 'x', origin: 'y', path: '' },
    { root: null, origin: null, path: '' },
  ];
  for (const [owner, source, claim] of [
    ['prod', SOURCE, 'ours'],
    ['prod', { ...SOURCE, root: null }, 'ours'],
    ['prod', { ...SOURCE, origin: 'a mirror' }, 'ours'],
    [null, SOURCE, 'ours'],
    ['staging', SOURCE, 'moved'],
    ['prod', elsewhere, 'moved'],
    ['prod', stranger, 'moved'],
    ['prod', outside, 'moved'],
    [null, stranger, 'moved'],
    ['staging', stranger, 'foreign'],
  ]) {
    t.is(claimOn(record('deployed', { owner, source }), OWNER), claim as never, JSON.stringify([owner, source]));
  }
  t.is(claimOn(record('deployed', { source: stranger }), { name: null, source: SOURCE }), 'foreign');
  const inFolder = { name: 'prod', source: { ...outside, folder: 'a' } };
  t.is(claimOn(record('deployed', { source: outside }), inFolder), 'ours');
  t.is(claimOn(record('deployed', { source: { ...outside, folder: 'b' } }), inFolder), 'moved');
});

test('health is told apart from drift', (t) => {
  const none = { queued: 0, starting: 0, running: 0, complete: 0, failed: 0 };
  const dead = { Type: 'batch', Status: 'dead' };
  for (const [counts, more, outcome, health] of [
    [{ running: 2, failed: 5 }, {}, 'deployed', 'healthy'],
    [{ running: 1 }, {}, 'deployed', 'degraded'],
    [{ failed: 2 }, {}, 'deployed', 'down'],
    [{ running: 2 }, {}, 'failed', 'degraded'],
    [{ running: 2 }, {}, null, 'progressing'],
    [{}, { Periodic: true }, 'deployed', 'none'],
    [{ complete: 1, failed: 1 }, dead, 'completed', 'healthy'],
    [{ complete: 1, failed: 1 }, dead, 'failed', 'down'],
  ] as const) {
    const stub = stubOf(LIVE.asRecorded, { counts: { ...none, ...counts }, ...more });
    t.is(healthOf(stub, 2, record(outcome)), health, JSON.stringify([counts, more, outcome]));
  }
});

const anyLive = fc.constantFrom(...Object.values(LIVE));
const anySettings = fc.record({ onDrift: fc.constantFrom('heal', 'report'), keepCount: fc.constantFrom(null, ['*']) });

test('whatever came before, a rollout that ends well leaves nothing to do, and needs no closer look', (t) => {
  const before = fc.constantFrom(...Object.values(CASES).map(([known]) => known));
  const cause = fc.constantFrom('git', 'heal', 'retry', 'found');
  const flags = fc.record({ force: fc.boolean(), adopt: fc.boolean(), resetVars: fc.boolean() });
  const git = fc.tuple(fc.constantFrom('A', 'B'), anySettings).map(([spec, settings]) => desired(spec, settings));
  const property = fc.property(before, cause, git, flags, (known, cause, git, flags) => {
    const opened = openRollout(
      { desired: git, record: known as never },
      { cause, kind: 'service', baseIndex: 100, pin: null },
      { owner: OWNER, commit: 'c2', now: NOW },
    );
    const done = advanceRollout(opened, { ...opened.rollout, pin: PIN, verdict: verdictOf('deployed', '') }, NOW);
    const next = assess(done, LIVE.asRecorded, { git, ...flags });
    return say(next) === 'keep' && next.inspection === null;
  });
  t.notThrows(() => fc.assert(property, SEEDED));
});

test('a held spec or a completed one is never submitted unasked, whatever happens to the job', (t) => {
  const outcome = fc.constantFrom('failed', 'rolled-back', 'rollback-failed', 'unknown', 'completed');
  const property = fc.property(outcome, anyLive, anySettings, fc.boolean(), (outcome, live, settings, adopt) => {
    return !say(assess(record(outcome), live, { git: desired('A', settings), adopt })).startsWith('apply');
  });
  t.notThrows(() => fc.assert(property, SEEDED));
});
