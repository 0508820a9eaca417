// People who only look. They are no fault, but what they are shown is searched for secrets.
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { tempDir } from '../support/index.ts';
import { PASSWORD, pathOf, subjectOf } from './cast.ts';
import type { Dice } from './dice.ts';
import { FOLDER } from './files.ts';
import type { Stage } from './stage.ts';

const OVERVIEWS = [
  '/',
  '/activity',
  '/environments',
  '/metrics',
  '/api/v1/jobs',
  '/api/v1/activity',
  '/api/v1/sources',
];

const COMMANDS = [
  ['plan', '--comment', '1'],
  ['drift', '--json'],
  ['logs', 'api', '--failed'],
  ['plan', '--comment', '1', '--json'],
  ['drift', '--format', 'html'],
  ['logs', 'reader', '--failed'],
  ['status', '--json'],
];

/** Opens the page of a job or a resource, and asks the API about it. */
export async function lookAt(stage: Stage, subject: string, dice: Dice): Promise<void> {
  const operator = dice.pick(stage.operators);
  await Promise.all([pathOf(subject), `/api/v1${pathOf(subject)}`].map((path) => operator.ask(path)));
}

export async function browse(stage: Stage, dice: Dice, isOver: () => boolean): Promise<void> {
  while (!isOver()) {
    const { sha, wants } = stage.origin.tip;
    const holder = subjectOf(dice.pick(stage.story.among(['api', 'reader', PASSWORD])));
    const logs = `/api/v1/logs/${subjectOf(dice.pick(stage.story.among(['api', 'reader'])))}`;
    void dice
      .pick(stage.operators)
      .ask(dice.pick([...OVERVIEWS, `/commits/${sha}`, `/api/v1/commits/${sha}`, logs, logs]));
    void lookAt(stage, dice.chance(50) ? holder : dice.pick(Object.keys(wants)), dice);
    await sleep(2000);
  }
}

export async function runCommands(stage: Stage, dice: Dice, isOver: () => boolean): Promise<void> {
  const folder = join(tempDir(stage.t), 'jobs');
  for (let next = Date.now() + 3000; !isOver(); await sleep(200)) {
    if (Date.now() < next) continue;
    await stage.origin.checkOut(folder, stage.origin.tip.sha, { shallow: false });
    await stage.run(stage.onlooker, dice.pick(COMMANDS), join(folder, FOLDER), 8000);
    rmSync(folder, { recursive: true, force: true, maxRetries: 3 });
    next = Date.now() + 15_000;
  }
}
