// What people do to a repository: force-pushes, moves, typos and changes to a check.
import { LOCAL, MIGRATION, PARKED, SERVICES, WIDE } from '../cast.ts';
import type { Commit } from '../evidence.ts';
import type { Slip } from '../story.ts';
import type { Kind, Lane, Scene } from './scene.ts';

type Push = (scene: Scene) => Promise<Commit | undefined>;

/** It strikes if Drover takes the commit up, or a later one that is built on it. */
async function isNoticed(scene: Scene, push: Push): Promise<boolean> {
  const { stage, aim } = scene;
  const commit = await stage.inTurn(() => push(scene));
  if (!commit) return false;
  return aim(8000, () => stage.origin.commits.some((one) => one.at >= commit.at && stage.hasTakenUp(one)));
}

/** Drover must also have known a commit that it drops. */
function forcing(push: Push): Kind {
  const strike = async (scene: Scene) => {
    const { stage } = scene;
    const before = new Set(stage.origin.dropped);
    if (!(await isNoticed(scene, push))) return false;
    return stage.origin.dropped.some((commit) => !before.has(commit) && stage.hasTakenUp(commit));
  };
  return { rough: true, strike };
}

/** The mistake stays in the files until Drover has come upon it. The next commit then corrects it. */
function slipping(slip: (scene: Scene) => Slip): Kind {
  const strike = async (scene: Scene) => {
    const { origin, story } = scene.stage;
    const struck = await isNoticed(scene, () => {
      story.slip = slip(scene);
      return origin.push((draft) => story.change(draft, []));
    });
    story.slip = undefined;
    return struck;
  };
  return { rough: true, strike };
}

function moving(choose: (scene: Scene) => string, folders: string[]): Kind {
  const push: Push = (scene) =>
    scene.stage.origin.push((draft) => {
      const id = choose(scene);
      const folder = scene.dice.pick(folders.filter((one) => one !== (draft.folders[id] ?? 'jobs')));
      return { ...draft, slip: undefined, folders: { ...draft.folders, [id]: folder } };
    });
  return { rough: true, strike: (scene) => isNoticed(scene, push) };
}

const movable = ({ stage, dice }: Scene) =>
  dice.pick(stage.story.among([...Object.keys(SERVICES), MIGRATION, MIGRATION, LOCAL[0], WIDE[0]]));

function rewrite({ stage, dice }: Scene): Promise<Commit | undefined> {
  const { origin, story, observer } = stage;
  if (!origin.isRewritable) return Promise.resolve(undefined);
  return origin.push((draft) => story.next(draft, observer.live), dice.between(1, 3));
}

const rebound: Push = ({ stage, dice }) =>
  stage.origin.push((draft) => {
    const bound = dice.pick([0.1, 0.2, 0.3].filter((one) => one !== (draft.bound ?? 0.1)));
    return { ...draft, slip: undefined, bound };
  });

/** The scene may have no checks. */
function ofChecks({ strike, ...kind }: Kind): Kind {
  return { ...kind, strike: async (scene) => scene.stage.story.among(['measured']).length > 0 && strike(scene) };
}

export const HOUSEKEEPING: Lane = {
  pause: 1500,
  kinds: {
    'force-push that rewrites commits': { ...forcing(rewrite), cards: 2 },
    'force-push back to an earlier commit': forcing(({ stage, dice }) => stage.origin.reset(dice.between(1, 3))),
    'file moved': moving(movable, ['jobs', 'apps', 'apps/web']),
    'file moved into or out of an excluded folder': moving(() => PARKED, ['jobs', 'attic']),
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
    'typo in a metric': ofChecks(slipping(() => ({ name: 'a typo in a metric', typo: 'metric' }))),
    'check changed': ofChecks({ rough: true, strike: (scene) => isNoticed(scene, rebound) }),
  },
};
