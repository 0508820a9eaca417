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

test('after a render was refused for its work, only those that take little go on', async (t) => {
  const allowance = spent();
  const charge = async (work: number) => {
    const share = new Share(allowance, { file: 'j' });
    await share.open(30_000);
    share.charge(work);
  };
  await t.notThrowsAsync(charge(LIMITS.freeWork));
  await t.throwsAsync(charge(LIMITS.freeWork + 1), PAST);
  await t.throwsAsync(charge(LIMITS.strainedWork + 1), PAST);
  await t.notThrowsAsync(charge(LIMITS.strainedWork));
});

test('refused new jobs do not shut deployed templates out, and refused deployed ones do', (t) => {
  const allowance = spent();
  const begin = (isDeployed: boolean) => () => new Share(allowance, { file: 'j', isDeployed }).beforeRisk();
  for (const isDeployed of [false, true]) {
    t.notThrows(begin(isDeployed));
    for (let n = 0; n < LIMITS.refusedRenders; n++)
      t.throws(() => new Share(allowance, { file: `${n}`, isDeployed }).charge(1e7), PAST);
    t.throws(begin(isDeployed), PAST);
  }
});

test('of renders that draw side by side, the first can finish', (t) => {
  const allowance = new Allowance();
  const [first, second] = [new Share(allowance, { file: 'first' }), new Share(allowance, { file: 'second' })];
  first.charge(10_000_000);
  t.throws(() => second.charge(3 * LIMITS.passCharacters), PAST);
  t.notThrows(() => first.charge(LIMITS.passCharacters));
  t.throws(() => first.charge(LIMITS.passCharacters), PAST);
});

test('only its own file earns a job uncounted work, and a job of a pack has none', async (t) => {
  const share = new Share(spent(), { file: 'j', isDeployed: true });
  await share.open(100);
  await share.include('shared', 10_000);
  t.notThrows(() => share.charge(LIMITS.leastFreeWork + 100 * LIMITS.freeWorkPerCharacter));
  t.throws(() => share.charge(1), PAST);
  t.throws(() => new Share(spent(), { file: 'j', pack: {} }).charge(1), PAST);
});

test('a pass may take what the deployed jobs took on top, and asks for that only when it runs low', async (t) => {
  const render = async (allowance: Allowance, file: string) => {
    const share = new Share(allowance, { file });
    try {
      await share.open(100);
      await share.include('shared', 250_000);
      await share.pause();
      share.charge(1_000_000);
    } finally {
      await share.end();
    }
    return share.cost;
  };
  const renderAll = async (allowance: Allowance, count: number) => {
    let cost = 0;
    for (let n = 0; n < count; n++) cost += await render(allowance, `${n}`);
    return cost;
  };
  await renderAll(new Allowance(1, async () => t.fail('a light pass asks nothing')), 2);
  const cost = await renderAll(new Allowance(100), 200);
  await t.throwsAsync(renderAll(new Allowance(), 200), PAST);
  await t.notThrowsAsync(renderAll(new Allowance(1, async () => cost), 210));
  await t.throwsAsync(renderAll(new Allowance(1, async () => cost), 240), PAST);
});
