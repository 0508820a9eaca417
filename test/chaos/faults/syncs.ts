// CI runs of `drover sync`, beside the operators and beside each other.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tempDir } from '../../support/index.ts';
import { CHEAP } from '../cast.ts';
import { FOLDER } from '../files.ts';
import { wrongTime } from './operators.ts';
import type { Kind, Lane, Scene } from './scene.ts';

interface Run {
  sha: string;
  shallow: boolean;
  wrongBy?: number;
}

/** They start together, each in a fresh checkout. One that outstays its time is killed, as a CI would. */
async function sync({ stage, dice }: Scene, ...runs: Run[]): Promise<boolean> {
  const [{ origin }, folder, runners] = [stage, tempDir(stage.t), dice.shuffled(stage.runners)];
  await Promise.all(runs.map((run, index) => origin.checkOut(join(folder, `${index}`), run.sha, run)));
  const play = async ({ sha, shallow, wrongBy = 0 }: Run, index: number) => {
    const runner = runners[index];
    await sleep(dice.between(0, 100));
    const [at, before] = [Date.now(), runner.nomad.requests.length];
    const name = `${shallow ? 'shallow ' : ''}sync of ${sha.slice(0, 7)} on ${runner.name}`;
    stage.note(name);
    runner.setClock(wrongBy);
    const { code } = await stage.run(runner, ['sync'], join(folder, `${index}`, FOLDER), dice.between(3000, 9000));
    stage.note(`${name} ${code === null ? 'was killed' : `exited with ${code}`}`);
    stage.syncs.push({ sha, at, until: Date.now(), code, blind: origin.outages.some(({ until }) => until >= at) });
    return runner.nomad.requests.length > before;
  };
  const struck = await Promise.all(runs.map(play));
  rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
  return struck.every(Boolean);
}

function ofTip(how: (scene: Scene) => Omit<Run, 'sha'>): Kind {
  const strike = async (scene: Scene) => {
    if (scene.stage.tipHasVerdict) await scene.provoke();
    return sync(scene, { sha: scene.stage.origin.tip.sha, ...how(scene) });
  };
  return { strike };
}

function ofOlder(shallow: boolean): Kind {
  const strike = async (scene: Scene) => {
    const older = scene.stage.origin.line.slice(-5, -1);
    return older.length > 0 && sync(scene, { sha: scene.dice.pick(older).sha, shallow });
  };
  return { strike };
}

async function ofDropped(scene: Scene): Promise<boolean> {
  const dropped = scene.stage.origin.dropped.at(-1);
  return dropped !== undefined && sync(scene, { sha: dropped.sha, shallow: scene.dice.chance(50) });
}

/** Two commits change the same jobs, a moment apart. */
async function race(scene: Scene): Promise<boolean> {
  const { origin, story } = scene.stage;
  const ids = scene.dice.shuffled(CHEAP).slice(0, 3);
  const commits = await scene.stage.inTurn(() =>
    Promise.all([1, 2].map(() => origin.push((draft) => story.change(draft, ids)))),
  );
  return sync(scene, ...commits.map(({ sha }) => ({ sha, shallow: scene.dice.chance(50) })));
}

export const SYNCS: Lane = {
  pause: 5000,
  kinds: {
    'sync of the tip': ofTip(() => ({ shallow: false })),
    'shallow sync of the tip': ofTip(() => ({ shallow: true })),
    'sync with a wrong clock': ofTip(({ dice }) => ({ shallow: dice.chance(50), wrongBy: wrongTime(dice) })),
    'sync of an older commit': ofOlder(false),
    'shallow sync of an older commit': ofOlder(true),
    'sync of a commit that a force-push dropped': { strike: ofDropped },
    'two racing syncs': { rough: true, strike: race },
  },
};
