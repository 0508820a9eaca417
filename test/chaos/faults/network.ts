// Calls that are lost or late, and servers that are out of reach.
import { setTimeout as sleep } from 'node:timers/promises';
import { ANY, type Fault, type FaultProxy, type Match, REGISTER, WRITE } from '../../support/index.ts';
import type { Dice } from '../dice.ts';
import type { Stage } from '../stage.ts';
import type { Kind, Lane, Scene } from './scene.ts';

const CALL: Match = ({ path, query }) => path !== '/v1/event/stream' && !query.has('index');
const DEED: Match = (request) => typeof WRITE === 'function' && WRITE(request) && !request.path.includes('/leases/');
const TO_US: Match = ({ query }) => query.get('region') === 'us';

const RECORD: Match = /^PUT \/v1\/var\/drover\/(jobs|resources)\//;

/** Writes are aimed at more often than their share, since most can go wrong there. */
const anyOf = (dice: Dice) => dice.pick([CALL, DEED, DEED, RECORD, REGISTER]);

type Trouble = (proxy: FaultProxy, dice: Dice) => Fault;

/** Lasts for about a second from the first request that it catches. */
function onTheWire(proxies: (stage: Stage) => FaultProxy[], trouble: Trouble, rest: Partial<Kind> = {}): Kind {
  const strike = async ({ stage, dice, aim }: Scene) => {
    const faults = proxies(stage).map((proxy) => trouble(proxy, dice));
    const hasStruck = () => faults.some(({ hits }) => hits > 0);
    if (await aim(6000, hasStruck)) await sleep(dice.between(200, 1500));
    for (const fault of faults) fault.lift();
    return hasStruck();
  };
  return { strike, ...rest };
}

const toNomad = ({ actors }: Stage) => actors.map(({ nomad }) => nomad);
const toForge = ({ actors }: Stage) => actors.map(({ forge }) => forge);

const outage: Trouble = (proxy, dice) =>
  dice.pick([() => proxy.outage(), () => proxy.answer(ANY, 503), () => proxy.loseReply(ANY)])();

const noGit = onTheWire(
  ({ origin }) => [origin.proxy],
  (proxy, dice) => (dice.chance(25) ? proxy.hold(ANY) : outage(proxy, dice)),
);

async function gitOutage(scene: Scene): Promise<boolean> {
  const time = { at: Date.now(), until: Infinity };
  scene.stage.origin.outages.push(time);
  return noGit.strike(scene).finally(() => (time.until = Date.now()));
}

export const REQUESTS: Lane = {
  pause: 2000,
  kinds: {
    'dropped requests': onTheWire(toNomad, (proxy, dice) => proxy.drop(anyOf(dice), dice.between(1, 3)), { cards: 13 }),
    'delayed requests': onTheWire(
      toNomad,
      (proxy, dice) => proxy.delay(anyOf(dice), dice.between(200, dice.pick([1000, 1000, 4000])), 1),
      { cards: 11 },
    ),
    'Nomad out of reach': onTheWire(toNomad, (proxy) => proxy.outage()),
    'one region out of reach': onTheWire(toNomad, (proxy) => proxy.answer(TO_US, 500, 'No path to region')),
  },
};

export const REPLIES: Lane = {
  pause: 2000,
  kinds: {
    'dropped replies': onTheWire(toNomad, (proxy, dice) => proxy.loseReply(anyOf(dice), dice.between(1, 2)), {
      cards: 3,
    }),
    'delayed replies': onTheWire(toNomad, (proxy, dice) => proxy.holdReply(anyOf(dice), 1)),
  },
};

export const SERVICES: Lane = {
  pause: 4000,
  kinds: {
    'forge outage': onTheWire(toForge, outage, { cards: 3 }),
    'chat outage': onTheWire(({ chat }) => [chat], outage),
    'Prometheus outage': onTheWire(({ prometheus }) => [prometheus!], outage, { needs: 'verification', rough: true }),
  },
};

export const GIT: Lane = { pause: 24_000, kinds: { 'Git outage': { strike: gitOutage } } };
