// What people do to a repository: force-pushes, moves and typos.
import { LOCAL, MIGRATION, PARKED, SERVICES, WIDE } from '../cast.ts';
import type { Commit } from '../evidence.ts';
import type { Draft, Slip } from '../story.ts';
import type { Kind, Lane, Scene } from './scene.ts';

/** It strikes if Drover takes the commit up before the next one comes. */
function pushing(is: Kind['is'], push: (scene: Scene) => Promise<Commit | undefined>): Kind {
  const strike = async (scene: Scene) => {
    const { stage, aim } = scene;
    const commit = await stage.inTurn(() => push(scene));
    return commit !== undefined && aim(5000, () => stage.hasTakenUp(commit));
  };
  return { is, strike };
}

function slipping(slip: (scene: Scene) => Slip): Kind {
  return pushing('rough', (scene) => scene.stage.origin.push((draft) => ({ ...draft, slip: slip(scene) })));
}

function moving(id: string, folders: string[], { stage, dice }: Scene): Promise<Commit> {
  return stage.origin.push(({ slip: _corrected, ...draft }: Draft) => {
    const folder = dice.pick(folders.filter((one) => one !== (draft.folders[id] ?? 'jobs')));
    return { ...draft, folders: { ...draft.folders, [id]: folder } };
  });
}

const movable = ({ stage, dice }: Scene) =>
  dice.pick(stage.story.among([...Object.keys(SERVICES), MIGRATION, MIGRATION, LOCAL[0], WIDE[0]]));

function rewrite({ stage, dice }: Scene): Promise<Commit | undefined> {
  const { origin, story, observer } = stage;
  if (!origin.isRewritable) return Promise.resolve(undefined);
  return origin.push((draft) => story.smooth(draft, observer.live), dice.between(1, 3));
}

export const HOUSEKEEPING: Lane = {
  pause: 1500,
  kinds: {
    'force-push that rewrites commits': { ...pushing('rough', rewrite), cards: 2 },
    'force-push back to an earlier commit': pushing('rough', ({ stage, dice }) => stage.origin.reset(dice.between(1, 3))),
    'file moved': pushing('commits', (scene) => moving(movable(scene), ['jobs', 'apps', 'apps/web'], scene)),
    'file moved into or out of an excluded folder': pushing('commits', (scene) => moving(PARKED, ['jobs', 'attic'], scene)),
    'file moved out of the source': slipping(({ dice }) => ({
      name: 'a file that was moved out of the source',
      id: dice.pick(LOCAL),
      folder: '../elsewhere',
    })),
    'file moved and mistyped': slipping(({ dice }) => ({
      name: 'a typo in a file that was moved',
      id: dice.pick(LOCAL),
      folder: 'tidied',
      typo: 'job',
    })),
    'typo in a job file': slipping((scene) => ({ name: 'a typo in a job file', id: movable(scene), typo: 'job' })),
    'typo in a path': slipping(() => ({ name: 'a typo in a path', typo: 'path' })),
    'typo in a key of drover.toml': slipping(() => ({ name: 'a typo in a key', typo: 'key' })),
  },
};
