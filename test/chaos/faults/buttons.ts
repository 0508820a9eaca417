// People who press a button twice, on the same operator or on both.
import { setTimeout as sleep } from 'node:timers/promises';
import type { Actor } from '../actor.ts';
import { AUTO_REVERTING, idOf, isGuest, isResource, pathOf, subjectOf } from '../cast.ts';
import type { Button } from '../evidence.ts';
import type { Stage } from '../stage.ts';
import type { Lane, Scene } from './scene.ts';

/** How long a press that got no clear answer may still take effect. */
const DOUBT = 30_000;

async function post(operator: Actor, path: string, body: object): Promise<number> {
  const init = { method: 'POST', body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
  return (await operator.ask(`/api/v1${path}`, init)).status;
}

/** Gives the status of each answer. */
function twice(
  { stage, dice }: Scene,
  press: (ask: (path: string, body: object) => Promise<number>) => Promise<number>,
) {
  const ask = (path: string, body: object) =>
    post(dice.pick(stage.operators.filter(({ alive, url }) => alive && url).concat(stage.operators[0])), path, body);
  return Promise.all([press(ask), sleep(dice.pick([0, 30, 100, 250, 600])).then(() => press(ask))]);
}

const isAccepted = (status: number) => status >= 200 && status < 300;

/** Like the dashboard, it names the version that the person saw. It strikes if one of the presses is accepted. */
async function pressTwice(scene: Scene, button: Button, id: string, version?: number): Promise<boolean> {
  const { stage } = scene;
  const subject = subjectOf(id);
  const answers = await twice(scene, async (ask) => {
    const at = Date.now();
    const status = await ask(`${pathOf(subject)}/${button}`, { version, by: 'chaos' });
    stage.note(`${button} of ${subject}: ${status}`);
    const isRefused = status >= 400 && status < 500;
    if (!isRefused) stage.presses.push({ subject, button, at, until: Date.now() + (isAccepted(status) ? 0 : DOUBT) });
    return status;
  });
  if (button === 'abort' || button === 'rollback') stage.story.upsets(id);
  return answers.some(isAccepted);
}

/** Once, as a person does who is told to. */
export async function pressRetry(stage: Stage, subject: string): Promise<void> {
  const at = Date.now();
  const status = await post(stage.operators[0], `${pathOf(subject)}/retry`, { by: 'chaos' });
  stage.note(`retry of ${subject}, which was collected: ${status}`);
  if (isAccepted(status)) stage.presses.push({ subject, button: 'retry', at, until: Date.now(), isAskedFor: true });
}

/** Changes the job, and presses while that rolls out. */
async function duringRollout(scene: Scene, button: Button, id: string, wait: number): Promise<boolean> {
  const { origin, story, observer } = scene.stage;
  const { wants } = await origin.push((draft) => story.change(draft, [id]));
  const subject = subjectOf(id);
  if (!(await scene.aim(8000, () => observer.latest('job', subject)?.revision === wants[subject]))) return false;
  const { number } = observer.latest('job', subject)!;
  await sleep(wait);
  return pressTwice(scene, button, id, number);
}

async function rollBack(scene: Scene): Promise<boolean> {
  const { stage, dice } = scene;
  const live = stage.story.among(AUTO_REVERTING).map((id) => stage.observer.latest('job', subjectOf(id))!);
  const deployed = live.filter((one) => one.number > 0 && one.autoRevert);
  if (deployed.length === 0) return false;
  const { subject, number } = dice.pick(deployed);
  return pressTwice(scene, 'rollback', idOf(subject), number);
}

async function retry(scene: Scene): Promise<boolean> {
  const { stage, dice } = scene;
  const { status, text } = await dice.pick(stage.operators).ask('/api/v1/jobs?outcome=rolled-back&region=us');
  const held = status === 200 ? JSON.parse(text).jobs.map(({ id }) => id) : [];
  const ids = stage.story.among(['reverting', 'canary', 'measured']).filter((id) => held.includes(id));
  return ids.length > 0 && pressTwice(scene, 'retry', dice.pick(ids));
}

async function prune(scene: Scene): Promise<boolean> {
  const { observer, origin } = scene.stage;
  const leaving = [...observer.live].filter((id) => isGuest(id) && !isResource(id) && !origin.tip.draft.revisions[id]);
  return leaving.length > 0 && pressTwice(scene, 'prune', scene.dice.pick(leaving));
}

async function syncNow(scene: Scene): Promise<boolean> {
  return (await twice(scene, (ask) => ask('/sync', {}))).some(isAccepted);
}

export const BUTTONS: Lane = {
  pause: 1500,
  kinds: {
    '"abort" pressed twice': {
      rough: true,
      cards: 2,
      strike: (scene) => duringRollout(scene, 'abort', scene.dice.pick(['reverting', 'canary']), 400),
    },
    '"promote" pressed twice': { rough: true, strike: (scene) => duringRollout(scene, 'promote', 'canary', 1500) },
    '"roll back" pressed twice': { rough: true, cards: 2, strike: rollBack },
    '"retry" pressed twice': { rough: true, cards: 2, strike: retry },
    '"prune" pressed twice': { rough: true, strike: prune },
    '"sync now" pressed twice': { strike: syncNow },
  },
};
