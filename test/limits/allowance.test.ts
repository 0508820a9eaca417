import test from 'ava';
import { renderTemplate } from '../../src/levant/template.ts';
import { Allowance, Share } from '../../src/render/allowance.ts';
import { LIMITS } from '../../src/render/limits.ts';

const PAST = { message: /this pass are past the limit/ };
const host = { env: () => undefined, consulKey: async () => undefined, readFile: async () => '' };

function spent(): Allowance {
  const allowance = new Allowance();
  new Share(allowance, { file: 'first' }).charge(LIMITS.leastFreeWork + 2 * LIMITS.passCharacters);
  return allowance;
}

test('a costly call is refused once the allowance is spent, and the refusal is not the fault of its inputs', async (t) => {
  const meter = new Share(spent(), { file: 'j' });
  const source = '[[ camelcase (repeat 100000 "a") ]]';
  await t.throwsAsync(renderTemplate({ source, file: 'j', variables: {}, host, meter }), PAST);
  t.true(meter.refused);
});

test('after many renders were refused for their work, only those that take little go on', (t) => {
  const allowance = spent();
  const charge = (work: number) => () =>
    Object.assign(new Share(allowance, { file: 'j', isDeployed: true }), { given: 10_000 }).charge(work);
  for (let refused = 0; refused < LIMITS.refusedRenders; refused++) {
    t.notThrows(charge(LIMITS.freeWork));
    t.throws(charge(LIMITS.freeWork + 1), PAST);
  }
  t.throws(charge(LIMITS.strainedWork + 1), PAST);
  t.notThrows(charge(LIMITS.strainedWork));
});

test('of renders that draw side by side, the first can finish', (t) => {
  const allowance = new Allowance();
  const [first, second] = [new Share(allowance, { file: 'first' }), new Share(allowance, { file: 'second' })];
  first.charge(2 * LIMITS.freeWork);
  t.throws(() => second.charge(3 * LIMITS.passCharacters), PAST);
  t.notThrows(() => first.charge(LIMITS.passCharacters));
  t.throws(() => first.charge(LIMITS.passCharacters), PAST);
});

test('only its own file earns a new job uncounted work, and a new job of a pack has none', async (t) => {
  const share = Object.assign(new Share(spent(), { file: 'j' }), { given: 10_000 });
  await share.open(100);
  await share.include('shared', 10_000);
  t.notThrows(() => share.charge(LIMITS.leastFreeWork + 100 * LIMITS.newWorkPerCharacter));
  t.throws(() => share.charge(1), PAST);
  t.throws(() => new Share(spent(), { file: 'j', pack: {} }).charge(1), PAST);
});

test('the work that a deployed job may take uncounted grows with all that it reads', async (t) => {
  const share = new Share(spent(), { file: 'j', isDeployed: true });
  await share.add(100);
  t.notThrows(() => share.charge(LIMITS.leastFreeWork + 100 * LIMITS.freeWorkPerCharacter));
  t.throws(() => share.charge(1), PAST);
});
