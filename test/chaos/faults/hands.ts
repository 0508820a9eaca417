/* eslint-disable @typescript-eslint/no-explicit-any -- Nomad's replies are read as they come */
// People who change Nomad behind Drover's back.
import { setTimeout as sleep } from 'node:timers/promises';
import type { NomadApi } from '../../support/index.ts';
import { CHEAP, isGood, regionsOf, RESOURCES, subjectOf } from '../cast.ts';
import { revisionOf } from '../events.ts';
import { lookAt } from '../onlooker.ts';
import { PLANTED } from '../secrets.ts';
import type { HandMade } from '../witness.ts';
import type { Kind, Lane, Scene } from './scene.ts';

const SECRET = PLANTED['a value that was put in by hand'];
/** After three heals of one revision, the operator rightly gives way. */
const MOST_CHANGES = 2;
const changes = new Map<string, number>();
let edits = 0;

/** Whether this revision may be changed once more. It counts the change. */
function takeTurn(subject: string, revision: string): boolean {
  const count = changes.get(`${subject} ${revision}`) ?? 0;
  changes.set(`${subject} ${revision}`, count + 1);
  return isGood(revision) && count < MOST_CHANGES;
}

/** A call that makes `next` the job's next version, and is refused if another version has come since `live`. */
type Change = (live: any, api: NomadApi, scene: Scene) => Promise<{ next: any; send(): Promise<any> } | undefined>;

function onJob(change: Change, { rough }: { rough: boolean }): Kind {
  const strike = async (scene: Scene) => {
    const { stage, dice } = scene;
    const id = dice.pick(rough && dice.chance(25) ? ['api', 'staged', 'reverting'] : CHEAP);
    const region = dice.pick(regionsOf(id));
    const [api, subject] = [stage.cluster.api(region), subjectOf(id, region)];
    const live = await api.job(id).catch(() => undefined);
    if (!live || live.Stop) return false;
    const call = await change(live, api, scene).catch(() => undefined);
    if (!call || !takeTurn(subject, revisionOf(live))) return false;
    const [revision, stopped] = [revisionOf(call.next), call.next.Stop];
    const made: HandMade = { subject, created: live.CreateIndex, number: live.Version + 1, revision, stopped };
    stage.observer.byHand.push(made);
    const failure = await call.send().then(({ JobModifyIndex }) => void (made.index = JobModifyIndex), String);
    if (/enforcing/i.test(failure ?? '')) stage.observer.byHand.splice(stage.observer.byHand.indexOf(made), 1);
    // Nomad may go back to a version that was made by hand, and a revert is a rollback, which holds the job.
    if (change === revert || id === 'reverting') stage.story.upsets(id);
    await sleep(300);
    void lookAt(stage, subject, dice);
    return !failure;
  };
  return { rough, strike };
}

function registering(edit: (job: any) => void): Change {
  return async (live, api) => {
    const next = structuredClone(live);
    edit(next);
    const body = { Job: next, EnforceIndex: true, JobModifyIndex: live.JobModifyIndex };
    return { next, send: () => api.post('/v1/jobs', body) };
  };
}

/** A hotfix, with a secret in places that have no secret-looking name. */
const hotfix = registering((job) => {
  const [task] = job.TaskGroups[0].Tasks;
  Object.assign(task.Env, { VERSION: `hand-${++edits}`, UPSTREAM: SECRET });
  task.Config.args.push(`--upstream=${SECRET}`);
  job.Meta = { note: SECRET };
});

const stop = registering((job) => (job.Stop = true));

const revert: Change = async (live, api, { dice }) => {
  const { Versions } = await api.get(`/v1/job/${live.ID}/versions`);
  const older = Versions.filter((one) => !one.Stop && isGood(revisionOf(one)) && revisionOf(one) !== revisionOf(live));
  if (older.length === 0) return undefined;
  const next: any = dice.pick(older);
  const body = { JobID: live.ID, JobVersion: next.Version, EnforcePriorVersion: live.Version };
  return { next, send: () => api.post(`/v1/job/${live.ID}/revert`, body) };
};

const PATHS = { namespace: 'namespace', 'node-pool': 'node/pool', 'acl-policy': 'acl/policy', variable: 'var' };

async function editResource({ stage, dice }: Scene): Promise<boolean> {
  const id = dice.pick(RESOURCES);
  const region = dice.pick(regionsOf(id));
  const [api, subject] = [stage.cluster.api(region), subjectOf(id, region)];
  const path = `/v1/${id.replace(/^[^/]+/, (kind) => PATHS[kind])}`;
  const live = await api.get(path).catch(() => undefined);
  const revision = live?.Items?.revision ?? live?.Description;
  if (!live || !takeTurn(subject, revision)) return false;
  const edit = `hand-${++edits}`;
  const body = live.Items ? { Items: { revision: edit, password: SECRET } } : { ...live, Description: edit };
  const failure = await api.put(path, body).then(() => '', String);
  // A resource that is changed before its rollout has a verdict is rightly held. No status shows the verdict of a heal.
  const mayBeHealing = changes.get(`${subject} ${revision}`)! > 1;
  const { commits, tip } = stage.origin;
  const verdict = stage.forge.record.findLast((one) => one.state === 'success' && (one.subject ?? subject) === subject);
  const judged = commits.find(({ sha }) => sha === verdict?.sha)?.wants[subject];
  if (mayBeHealing || judged !== revision || tip.wants[subject] !== revision) stage.story.upsets(id);
  void lookAt(stage, subject, dice);
  return !failure;
}

export const HANDS: Lane = {
  pause: 1800,
  kinds: {
    'idle job edited by hand': onJob(hotfix, { rough: false }),
    'job edited by hand': onJob(hotfix, { rough: true }),
    'job stopped by hand': onJob(stop, { rough: true }),
    'job reverted by hand': { ...onJob(revert, { rough: true }), cards: 2 },
    'resource edited by hand': { rough: true, needs: 'resources', cards: 2, strike: editResource },
  },
};
