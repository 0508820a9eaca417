import test from 'ava';
import fc from 'fast-check';
import { decidePrunes } from '../../src/decide/prune.ts';
import { OUTCOMES } from '../../src/model/outcome.ts';
import { HOUR, MINUTE, nanos, OWNER, record, SEEDED, SOURCE } from './samples.ts';

const LIVE = { CreateIndex: 10, SubmitTime: nanos(MINUTE), ParentID: '', Stop: false };
const CONTEXT = {
  owner: OWNER,
  enabled: true,
  allowMass: false,
  clean: true,
  rival: null,
  partial: false,
  managed: 10,
  others: [],
};

const REMOVED = { is: 'removed' };
const DROPPED = { is: 'dropped' };
const UNPROVED = { is: 'unproved', why: 'it may only have moved' };
const DISPLACED = { is: 'displaced', why: 'a flag may have moved it' };

const orphan = (known = {}, more = {}) => ({ record: record('deployed', known), live: LIVE, fate: REMOVED, ...more });
const intent = (baseIndex: number, live = {}) => ({
  ...orphan({}, { live: { ...LIVE, ...live } }),
  record: record(null, { rollout: { pin: null, baseIndex } }),
});
const many = (count: number) => Array.from({ length: count }, () => orphan());

const CASES: Record<string, [ReturnType<typeof orphan>[], object, string]> = {
  'a job removed from Git': [many(1), {}, 'prune'],
  'with prune off': [many(1), { enabled: false }, 'leave'],
  'one that had no owner': [[orphan({ owner: null })], {}, 'leave'],
  'a protected one': [[orphan({ protect: true })], { allowMass: true }, 'wait'],
  'one that was purged and made again': [[orphan({}, { live: { ...LIVE, CreateIndex: 50 } })], {}, 'wait'],
  'one whose update was cut short': [[intent(100)], {}, 'prune'],
  'one that was made again after its update was cut short': [[intent(100, { CreateIndex: 150 })], {}, 'wait'],
  'one whose first register was cut short': [[intent(0)], {}, 'prune'],
  'one that appeared long after such an intent': [[intent(0, { SubmitTime: nanos(-HOUR) })], {}, 'wait'],
  'one that is excluded': [[orphan({}, { fate: DROPPED })], {}, 'release'],
  'one that is excluded, but not in a commit': [[orphan({}, { fate: DROPPED })], { clean: false }, 'leave'],
  'one that is gone': [[orphan({}, { live: null })], {}, 'release'],
  'one that is gone, and may only have moved': [[orphan({}, { live: null, fate: UNPROVED })], {}, 'leave'],
  'one that may only have moved': [[orphan({}, { fate: UNPROVED })], { allowMass: true }, 'wait'],
  'one that a flag may have displaced': [[orphan({}, { fate: DISPLACED })], {}, 'wait'],
  'the same, with --allow-mass-prune': [[orphan({}, { fate: DISPLACED })], { allowMass: true }, 'prune'],
  'from a commit that may be the older one': [many(1), { rival: 'a'.repeat(40), allowMass: true }, 'wait'],
  'while another job is rolling out': [many(1), { others: [{ label: 'a', outcome: null }] }, 'wait'],
  'the only job': [many(1), { managed: 1 }, 'wait'],
  '3 of 4': [many(3), { managed: 4 }, 'prune'],
  '4 of 16': [many(4), { managed: 16 }, 'prune'],
  'the last of many': [[orphan({ removal: { commit: 'a', mass: true } })], {}, 'wait'],
  'the last of many, with --allow-mass-prune': [
    [orphan({ removal: { commit: 'a', mass: true } })],
    { allowMass: true },
    'prune',
  ],
  '4 of 15': [many(4), { managed: 15 }, 'wait'],
  'all, with --allow-mass-prune': [many(4), { managed: 4, allowMass: true }, 'prune'],
};

for (const [name, [orphans, context, expected]] of Object.entries(CASES)) {
  test(`${name}: ${expected}`, (t) => {
    const actions = decidePrunes(orphans, { ...CONTEXT, ...context }).map((action) => action.do);
    t.deepEqual(actions, Array(orphans.length).fill(expected));
  });
}

/** Mostly the first, or hardly any run would prune. */
const mostly = <T>(usual: T, ...others: T[]) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight: 8 }, { arbitrary: fc.constantFrom(...others), weight: 1 });

const anyOrphan = fc.record({
  record: fc
    .record({
      owner: mostly<string | null>('prod', 'staging', null),
      source: mostly(SOURCE, { ...SOURCE, path: 'other' }, { root: 'x', origin: 'y', path: '' }),
      protect: mostly(false, true),
      rollout: mostly({}, { pin: null, baseIndex: 0 }),
    })
    .map((fields) => record('deployed', fields)),
  live: mostly<typeof LIVE | null>(LIVE, null, { ...LIVE, CreateIndex: 50 }, { ...LIVE, ParentID: 'parent' }),
  fate: mostly<object>(REMOVED, DROPPED, UNPROVED),
});
const anyOutcome = mostly<string | null>('unchanged', null, ...Object.keys(OUTCOMES));
const anyPass = fc
  .tuple(
    fc.array(anyOrphan, { maxLength: 10 }),
    fc.array(anyOutcome, { maxLength: 4 }),
    fc.record({ enabled: mostly(true, false), allowMass: mostly(false, true), clean: mostly(true, false) }),
    mostly(false, true),
  )
  .map(([orphans, outcomes, flags, partial]) => {
    const others = outcomes.map((outcome, index) => ({ label: `job ${index}`, outcome: outcome as never }));
    return {
      orphans,
      context: { ...flags, partial, others, rival: null, owner: OWNER, managed: orphans.length + others.length },
    };
  });

test("only this owner's own jobs are ever stopped, and never past a guard", (t) => {
  let pruned = 0;
  const property = fc.property(anyPass, ({ orphans, context }) => {
    const actions = decidePrunes(orphans, context);
    const stopped = orphans.filter((_, index) => actions[index].do === 'prune');
    if (stopped.length === 0) return true;
    pruned++;
    const { enabled, clean, partial, allowMass, managed, others } = context;
    const own = stopped.every(
      ({ record, live, fate }) =>
        record.owner === 'prod' &&
        record.source === SOURCE &&
        record.rollout.pin &&
        !record.protect &&
        live === LIVE &&
        fate === REMOVED,
    );
    const well = others.every(({ outcome }) => /^(unchanged|deployed|completed|pruned|drifted)$/.test(outcome));
    const few = stopped.length < managed && (stopped.length <= 3 || stopped.length <= managed / 4);
    return own && well && enabled && clean && !partial && (few || allowMass);
  });
  fc.assert(property, { ...SEEDED, numRuns: 1000 });
  t.true(pruned > 100, `only ${pruned} runs pruned anything`);
});

test('the order of the jobs does not matter', (t) => {
  const property = fc.property(anyPass, ({ orphans, context }) => {
    const backwards = decidePrunes(orphans.toReversed(), { ...context, others: context.others.toReversed() });
    return JSON.stringify(backwards.reverse()) === JSON.stringify(decidePrunes(orphans, context));
  });
  t.notThrows(() => fc.assert(property, SEEDED));
});
