// Nomad's own troubles: servers, nodes, tasks, tokens and garbage collection.
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../support/index.ts';
import { MIGRATION, regionsOf, VERIFIED } from '../cast.ts';
import type { Lane, Scene } from './scene.ts';

/** The first server also runs tasks, which its death would stall for half a minute. So it hands over first. */
async function loseLeader({ stage, dice }: Scene): Promise<boolean> {
  const [agents, api] = [stage.cluster.eu, stage.cluster.api()];
  const leader = await eventually(async () => {
    const { Servers } = await api.get('/v1/operator/raft/configuration');
    if (Servers.filter(({ Voter }) => Voter).length < agents.length) return undefined;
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

async function freezeRegion({ stage, dice }: Scene): Promise<boolean> {
  const calls = () => stage.actors.reduce((sum, { nomad }) => sum + nomad.count(/region=us/), 0);
  const before = calls();
  stage.cluster.us.signal('SIGSTOP');
  await sleep(dice.between(1500, 4000));
  stage.cluster.us.signal('SIGCONT');
  return calls() > before;
}

/** The second node, once a task runs on it. */
async function busyNode({ stage: { cluster }, aim }: Scene): Promise<string | undefined> {
  let node: string | undefined;
  const isBusy = async () => {
    node = await cluster.spareNode();
    const allocations = node ? await cluster.api('us').get(`/v1/node/${node}/allocations`) : [];
    return allocations.some((one) => one.ClientStatus === 'running' && one.DesiredStatus === 'run');
  };
  return (await aim(3000, isBusy)) ? node : undefined;
}

async function drain(scene: Scene): Promise<boolean> {
  const [node, api] = [await busyNode(scene), scene.stage.cluster.api('us')];
  if (!node) return false;
  await api.post(`/v1/node/${node}/drain`, { DrainSpec: { Deadline: scene.dice.between(1, 3) * 1e9 } });
  await eventually(async () => !(await api.get(`/v1/node/${node}`)).DrainStrategy, 'the drain to end');
  await api.post(`/v1/node/${node}/eligibility`, { Eligibility: 'eligible' });
  scene.stage.story.upsets(...VERIFIED);
  return true;
}

/** Heartbeats are too patient here to notice, so the node is purged, as an autoscaler would. A new one takes its place. */
async function killNode(scene: Scene): Promise<boolean> {
  const [node, { cluster, story }] = [await busyNode(scene), scene.stage];
  if (!node) return false;
  await cluster.spare.kill();
  await cluster.spare.stop();
  await sleep(scene.dice.between(0, 1500));
  await cluster.api('us').post(`/v1/node/${node}/purge`);
  story.upsets(...VERIFIED);
  await cluster.startSpare();
  return true;
}

/** A service that has come up goes down, until Nomad reschedules it 5 s later. */
async function killTask({ stage, dice }: Scene): Promise<boolean> {
  const id = dice.pick(['api', 'staged', 'canary']);
  const api = stage.cluster.api(regionsOf(id)[0]);
  try {
    const [allocation] = await api.running(id);
    if (!allocation) return false;
    stage.note(`kill -9 of a task of ${id}`);
    await api.post(`/v1/client/allocation/${allocation}/signal`, { Signal: 'SIGKILL' });
    return true;
  } catch {
    return false;
  } finally {
    stage.story.upsets(id);
  }
}

async function expireToken({ stage, dice }: Scene): Promise<boolean> {
  const wish = { Type: 'client', Global: true, Policies: [stage.policy], ExpirationTTL: '2s' };
  const { SecretID } = await eventually(() => stage.cluster.api().post('/v1/acl/token', wish));
  stage.secrets['a token that expired'] = SecretID;
  stage.useToken(SecretID);
  await sleep(2000);
  const expired = Date.now();
  stage.note('the token has expired');
  await sleep(dice.between(300, 1500));
  stage.useToken(stage.token);
  const isRefused = ({ headers, at }) => headers['x-nomad-token'] === SecretID && at >= expired;
  return stage.actors.some(({ nomad }) => nomad.count(isRefused) > 0);
}

/** It can take the result of a migration or a smoke test before Drover has seen it. */
async function collect({ stage: { cluster, story }, aim }: Scene): Promise<boolean> {
  const evaluations = async () => {
    const lists = await Promise.all(['eu', 'us'].map((region) => cluster.api(region).get('/v1/evaluations')));
    return lists.flat().map(({ ID }) => ID);
  };
  const before = await eventually(evaluations);
  await Promise.all(
    ['eu', 'us'].map((at) =>
      eventually(() =>
        cluster
          .api(at)
          .put('/v1/system/gc')
          .then(() => true),
      ),
    ),
  );
  const struck = await aim(2000, async () => {
    const left = new Set(await evaluations());
    return before.some((id) => !left.has(id));
  });
  story.upsets(MIGRATION, 'smoked');
  return struck;
}

export const SERVERS: Lane = {
  pause: 42_000,
  kinds: {
    "loss of Nomad's leader": { strike: loseLeader },
    'frozen region': { strike: freezeRegion },
  },
};

export const NODES: Lane = {
  pause: 7000,
  kinds: {
    'node drained': { rough: true, strike: drain },
    'node dead': { rough: true, strike: killNode },
    'task killed': { rough: true, strike: killTask },
  },
};

export const TOKENS: Lane = { pause: 60_000, kinds: { 'expired token': { strike: expireToken } } };
export const COLLECTION: Lane = { pause: 9000, kinds: { 'garbage collection': { rough: true, strike: collect } } };
