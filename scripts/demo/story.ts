import type { Stage } from './stage.ts';

const SYNC: ['drover', ...string[]] = ['drover', 'sync', '--forge', 'notes'];

export async function deploy(stage: Stage): Promise<void> {
  stage.say('Deploy jobs.example: the migration first, then the shop in eu, a short soak, then us');
  await stage.run(SYNC);
}

export async function breakTheShop(stage: Stage): Promise<void> {
  stage.say('Commit a change that breaks the shop');
  stage.edit('web/web.nomad.hcl', 'DATABASE_URL =', 'DB_URL       =');
  await stage.run(['git', 'diff', '-U1']);
  await stage.run(['git', 'commit', '-qam', 'Shorten a variable name']);
}

export async function breakAndRevert(stage: Stage): Promise<void> {
  await breakTheShop(stage);
  await stage.run(SYNC, 3);

  stage.say('Nomad rolled eu back, and us was never touched. Revert the commit');
  await stage.run(['git', 'revert', '--no-edit', 'HEAD']);
  await stage.run(SYNC);
}

export async function showLog(stage: Stage): Promise<void> {
  stage.say('Each commit carries what really happened');
  await stage.run(['git', 'log', '--oneline', '--notes=drover']);
}
