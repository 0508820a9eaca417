import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { FOREVER, good } from '../../test/support/jobs.ts';
import { Repo } from '../../test/support/repo.ts';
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

const CHECKOUT = `
[[jobs]]
path = "checkout.nomad.hcl"
regions = ["eu"]
verify_for = "2s"

[[jobs.verify]]
name = "errors"
query = 'error_ratio{alloc=~"\${allocs}"}'
max = 0.05
every = "1s"
`;

export async function serveErrors(stage: Stage): Promise<void> {
  stage.say('Add a checkout, whose canary must keep its ratio of errors in Prometheus below 5%');
  const prometheus = await stage.metrics();
  const checkout = (ratio: number): Record<string, string> => {
    const script = `${prometheus.publish('error_ratio', ratio)}; ${FOREVER}`;
    return { 'checkout.nomad.hcl': good('checkout', { script, update: { canary: 1 } }) };
  };
  console.log(CHECKOUT);
  appendFileSync(join(stage.dir, 'drover.toml'), CHECKOUT);
  await new Repo(stage.dir).commit(checkout(0.01), 'Add the checkout');
  await stage.run(SYNC);

  stage.say('Commit a checkout that Nomad finds healthy, and that reports errors for half of its requests');
  await new Repo(stage.dir).commit(checkout(0.5), 'Speed up the checkout');
  await stage.run(SYNC, 3);
}

export async function showLog(stage: Stage): Promise<void> {
  stage.say('Each commit carries what really happened');
  await stage.run(['git', 'log', '--oneline', '--notes=drover']);
}
