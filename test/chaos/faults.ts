// The faults. Each ends by itself, puts back what it broke, and says whether it struck anything.
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { ANY, eventually, type Fault, type Match, REGISTER, tempDir, WRITE } from '../support/index.ts';
import type { Actor } from './actor.ts';
import type { Dice } from './dice.ts';
import { LEASE, type Stage } from './stage.ts';

export interface Scene {
  stage: Stage;
  dice: Dice;
  /** Gives the operators something to do, unless the round has had its last commit. */
  provoke(): Promise<void>;
}

export interface Kind {
  /** Two faults that need the same thing do not overlap. */
  needs: string;
  /** How many of it there are in each shuffle of the deck. */
  cards: number;
  /** It waits for a step of a rollout, and so needs a commit of its own. */
  aimed?: true;
  strike(scene: Scene): Promise<boolean>;
}

/** How long a fault waits for the request that it is aimed at. */
const AIM = 12_000;

const CALL: Match = ({ path, query }) => path !== '/v1/event/stream' && !query.has('index');
const DEED: Match = (request) => typeof WRITE === 'function' && WRITE(request) && !request.path.includes('/leases/');
const VERDICT: Match = ({ method, path, body }) =>
  method === 'PUT' && path.startsWith('/v1/var/drover/jobs/') && /final\\":true/.test(body);
const STATUS: Match = /^POST .*\/statuses\//;

const within = (ms: number, check: () => unknown) => eventually(check, 'a fault', ms).then(Boolean, () => false);

function victim({ stage, dice }: Scene): Actor {
  const anyone = dice.pick(stage.operators);
  return (dice.chance(80) && stage.operators.find(({ leading }) => leading)) || anyone;
}

async function killAndRestart({ stage, dice }: Scene, operator: Actor): Promise<boolean> {
  stage.note(`kill -9 of ${operator.name}`);
  await operator.process.kill('SIGKILL');
  await sleep(dice.between(0, 500));
  stage.startOperator(operator);
  // Operators that are never left to lead do nothing that could go wrong.
  await within(AIM, () => stage.operators.some(({ leading }) => leading));
  return true;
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
    if (!(await within(1500, () => killed))) await scene.provoke();
    await within(AIM, () => killed);
    for (const trap of traps) trap.lift();
    return killed ?? false;
  };
  return { needs: 'operators', cards: 1, aimed: true, strike };
}

/** It wakes up believing that it still leads. */
async function freeze(scene: Scene): Promise<boolean> {
  const { name, process } = victim(scene);
  scene.stage.note(`${name} is frozen`);
  process.child.kill('SIGSTOP');
  await sleep(LEASE + scene.dice.between(500, 3000));
  return process.child.kill('SIGCONT');
}

/** The first agent also runs the tasks, and a task that is lost is Nomad's to start again. So it hands over first. */
async function loseLeader({ stage, dice }: Scene): Promise<boolean> {
  const { agents, api } = stage.nomad;
  const leader = await eventually(async () => {
    const { Servers } = await api.get('/v1/operator/raft/configuration');
    const agentOf = ({ Node }) => agents.find(({ address }) => Node.startsWith(`agent-${new URL(address).port}.`));
    const agent = agentOf(Servers.find(({ Leader }) => Leader));
    if (agent !== agents[0]) return agent;
    await api.put(`/v1/operator/raft/transfer-leadership?id=${dice.pick(Servers.filter(({ Leader }) => !Leader)).ID}`);
  }, 'a leader that runs no tasks');
  stage.note("kill -9 of Nomad's leader");
  await leader.kill();
  await sleep(dice.between(1000, 3000));
  leader.restart();
  await leader.ready(async () => (await api.post(`/v1/agent/join?address=${leader.serf}`)).num_joined);
  await leader.ready(() => api.with({ address: leader.address }).jobs());
  return true;
}

/** Lasts for a few seconds from the first request that it catches. */
function onTheWire(needs: string, cards: number, set: (actor: Actor, dice: Dice) => Fault): Kind {
  const strike = async ({ stage, dice }: Scene) => {
    const faults = stage.actors.map((actor) => set(actor, dice));
    const struck = await within(AIM, () => faults.some(({ hits }) => hits > 0));
    if (struck) await sleep(dice.between(500, 3000));
    for (const fault of faults) fault.lift();
    return struck;
  };
  return { needs, cards, strike };
}

async function expireToken({ stage, dice }: Scene): Promise<boolean> {
  const { api } = stage.nomad;
  const wish = { Type: 'client', Policies: [stage.policy], ExpirationTTL: '2s' };
  const { SecretID } = await eventually(() => api.post('/v1/acl/token', wish));
  stage.useToken(SecretID);
  await sleep(2000);
  stage.note('the token has expired');
  await sleep(dice.between(500, 2000));
  stage.useToken(stage.token);
  return stage.actors.some(({ nomad }) => nomad.count(({ headers }) => headers['x-nomad-token'] === SecretID) > 0);
}

function collect({ stage }: Scene): Promise<boolean> {
  return eventually(() => stage.nomad.api.put('/v1/system/gc').then(() => true));
}

/** A CI run in a fresh checkout. One that outstays its time is killed, as a CI would. */
function racingSync(behind: (dice: Dice) => number): Kind {
  const strike = async ({ stage, dice, provoke }: Scene) => {
    if (stage.tipHasVerdict) await provoke();
    const { sha } = stage.commits[Math.max(0, stage.commits.length - 1 - behind(dice))];
    const checkout = await stage.repo.clone(join(tempDir(stage.t), 'jobs'));
    await checkout.git('reset', '-q', '--hard', sha);
    const before = stage.ci.nomad.count();
    stage.note(`sync of ${sha.slice(0, 7)}`);
    const sync = stage.ci.start(['sync'], checkout.dir);
    await within(AIM, () => stage.ci.nomad.count() > before);
    await within(dice.between(2000, 12_000), () => !stage.ci.alive);
    const { code } = await sync.kill('SIGKILL');
    stage.note(`sync of ${sha.slice(0, 7)} ${code === null ? 'was killed' : `exited with ${code}`}`);
    return stage.ci.nomad.count() > before;
  };
  return { needs: 'ci', cards: 1, strike };
}

export const FAULTS: Record<string, Kind> = {
  'kill at any point': { needs: 'operators', cards: 1, strike: (scene) => killAndRestart(scene, victim(scene)) },
  'kill between intent and register': killAt('nomad', REGISTER, 'before'),
  'kill after register': killAt('nomad', REGISTER, 'after'),
  'kill before the verdict is recorded': killAt('nomad', VERDICT, 'before'),
  'kill after a status is posted': killAt('forge', STATUS, 'after'),
  'operator frozen past its lease': { needs: 'operators', cards: 1, strike: freeze },
  "loss of Nomad's leader": { needs: 'servers', cards: 1, strike: loseLeader },
  'dropped requests': onTheWire('wire', 3, ({ nomad }, dice) =>
    dice.chance(30) ? nomad.outage() : nomad.drop(CALL, dice.between(1, 10)),
  ),
  'dropped replies': onTheWire('replies', 5, ({ nomad }, dice) =>
    nomad.loseReply(dice.pick([DEED, REGISTER, CALL]), dice.between(1, 4)),
  ),
  'delayed requests': onTheWire('wire', 3, ({ nomad }, dice) =>
    nomad.delay(dice.pick([DEED, CALL]), dice.between(200, 4000), dice.between(1, 4)),
  ),
  'delayed replies': onTheWire('replies', 3, ({ nomad }, dice) =>
    nomad.holdReply(dice.pick([DEED, CALL]), dice.between(1, 4)),
  ),
  'forge outage': onTheWire('forge', 3, ({ forge }, dice) =>
    dice.pick([() => forge.outage(), () => forge.answer(ANY, 503), () => forge.loseReply(ANY)])(),
  ),
  'expired token': { needs: 'token', cards: 1, strike: expireToken },
  'garbage collection': { needs: 'gc', cards: 2, strike: collect },
  'sync of the tip': racingSync(() => 0),
  'sync of an older commit': racingSync((dice) => dice.between(1, 4)),
};
