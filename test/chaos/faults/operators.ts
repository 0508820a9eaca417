// Operators that are killed, frozen, or told the wrong time.
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, type Match, REGISTER } from '../../support/index.ts';
import type { Actor } from '../actor.ts';
import type { Dice } from '../dice.ts';
import { LEASE } from '../stage.ts';
import type { Kind, Lane, Scene } from './scene.ts';

const VERDICT: Match = ({ method, path, body }) =>
  method === 'PUT' && path.startsWith('/v1/var/drover/jobs/') && /final\\":true/.test(body);
const STATUS: Match = /^POST .*\/statuses\//;
/** A stop, a promotion, a smoke test, or a write of a resource or its undo copy. */
const OTHER_STEP: Match =
  /^(DELETE \/v1\/(job|acl)\/|(PUT|POST) \/v1\/(deployment\/|job\/.*\/dispatch|var\/(?!drover\/)|namespace|node\/pool|acl\/policy))/;

function victim({ stage, dice }: Scene): Actor {
  const anyone = dice.pick(stage.operators);
  return (dice.chance(70) && stage.operators.find(({ leading }) => leading)) || anyone;
}

async function killAndRestart({ stage, dice, aim }: Scene, operator: Actor): Promise<boolean> {
  stage.note(`kill -9 of ${operator.name}`);
  const wasAlive = operator.alive;
  await operator.process!.kill('SIGKILL');
  await sleep(dice.between(0, 500));
  stage.startOperator(operator);
  // Operators that are never left to lead do nothing that could go wrong.
  await aim(12_000, () => stage.operators.some(({ leading }) => leading));
  return wasAlive;
}

/** Kills the first operator to make such a request, before the server sees it or before the reply comes. */
function killAt(server: 'nomad' | 'forge', match: Match, when: 'before' | 'after'): Kind {
  const strike = async (scene: Scene) => {
    let killed: Promise<boolean> | undefined;
    const traps = scene.stage.operators.map((operator) =>
      operator[server].add(match, async ({ forward, pass }) => {
        if (killed) return pass();
        const delivered = when === 'after' ? forward().catch(() => undefined) : Promise.resolve();
        killed = delivered.then(() => killAndRestart(scene, operator));
      }),
    );
    await scene.aim(10_000, () => killed);
    for (const trap of traps) trap.lift();
    return killed ?? false;
  };
  return { strike };
}

/** It wakes up believing that it still leads. */
async function freeze(scene: Scene): Promise<boolean> {
  const { name, process } = victim(scene);
  scene.stage.note(`${name} is frozen`);
  process!.child.kill('SIGSTOP');
  await sleep(LEASE + scene.dice.between(500, 2500));
  return process!.child.kill('SIGCONT');
}

/** Seconds, minutes or hours, either way. */
export function wrongTime(dice: Dice): number {
  return dice.pick([-1, 1]) * dice.between(2, 30) * dice.pick([1000, 60_000, 3_600_000]);
}

/** The clock stays wrong until it is next set, through restarts and the calm too. */
async function setClock(scene: Scene): Promise<boolean> {
  const [operator, wrongBy] = [victim(scene), wrongTime(scene.dice)];
  scene.stage.note(`the clock of ${operator.name} is wrong by ${wrongBy / 1000} s`);
  operator.setClock(wrongBy);
  await sleep(500);
  const before = operator.nomad.requests.length;
  return eventually(() => operator.nomad.requests.length > before, 'a call', 3000).catch(() => false);
}

export const OPERATORS: Lane = {
  pause: 16_000,
  kinds: {
    'kill at any point': { strike: (scene) => killAndRestart(scene, victim(scene)) },
    'kill between intent and register': killAt('nomad', REGISTER, 'before'),
    'kill after register': killAt('nomad', REGISTER, 'after'),
    'kill after a stop, promotion, dispatch or write of a resource': killAt('nomad', OTHER_STEP, 'after'),
    'kill before the verdict is recorded': killAt('nomad', VERDICT, 'before'),
    'kill after a status is posted': killAt('forge', STATUS, 'after'),
    'operator frozen past its lease': { strike: freeze },
  },
};

export const CLOCKS: Lane = { pause: 5000, kinds: { "operator's clock set wrong": { strike: setClock } } };
