import { randomBytes } from 'node:crypto';
import { good } from '../../test/support/jobs.ts';
import { RunningOperator } from '../../test/support/operator.ts';
import { Repo } from '../../test/support/repo.ts';
import type { Stage } from './stage.ts';
import { breakTheShop } from './story.ts';

/** A service whose canary waits for a person, so that there is a button to press. */
function cart(version: number): Record<string, string> {
  const script = "trap 'exit 0' INT TERM; while :; do sleep 1; done";
  const update = { canary: 1, auto_revert: true, min_healthy_time: '2s' };
  return { 'cart.nomad.hcl': good('cart', { version, count: 2, script, update }) };
}

/** The operator deploys the shop while the viewer watches the dashboard. It goes on until Ctrl-C. */
export async function serve(stage: Stage): Promise<number> {
  await stage.open();
  const repo = new Repo(stage.dir);
  await repo.commit(cart(1), 'Add the cart');

  stage.say('Start the operator');
  const token = randomBytes(12).toString('hex');
  const flags = '--interval 1s --listen 127.0.0.1:0 --allow-anonymous --forge notes'.split(' ');
  const running = await stage.start(['run', '--repo', stage.dir, ...flags], { DROVER_API_TOKEN: token });
  const [, url] = await running.waitFor(/"listening on (http[^"]+)"/);
  const operator = new RunningOperator(running, url, token);
  const invitation = `Dashboard: ${url}\nTo use its buttons, sign in with this token: ${token}`;
  console.log(`\n${invitation}\n\nIt is deploying the shop now.`);
  await operator.job('web', { region: 'us', outcome: 'deployed' });
  await operator.job('cart', { outcome: 'deployed' });

  stage.say('Commit a new version of the cart. Its canary will wait for you');
  await repo.commit(cart(2), 'Remember the cart between visits');
  await operator.job('cart', { outcome: 'awaiting-promotion' });
  await breakTheShop(stage);
  await operator.job('web', { outcome: 'rolled-back' });

  stage.say('Over to you: see why web failed, and promote the cart');
  console.log(`${invitation}\nTo mend the shop: git -C ${stage.dir} revert HEAD\nCtrl-C stops everything.`);
  const { code, stderr } = await running.done;
  // Ctrl-C reaches the operator too.
  if (code === 0 || code === null) return 130;
  throw new Error(`the operator exited with ${code}:\n${stderr.slice(-2000)}`);
}
