// How soon the operator acts. It follows a repository on Gitea, and reports there. Times come from outside the operator.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Gitea, good, type Nomad, startProxy } from '../support/index.ts';
import { momentOf, type Scope } from './measure.ts';
import { Replica } from './replica.ts';
import { editByHand, type Stage } from './stage.ts';
import { Witness } from './witness.ts';

/** The one job with an allocation, so that Nomad has a deployment to give a verdict on. */
const PROBE = 'probe';
/** Lets the work that one run caused end before the next begins. */
const PAUSE = 1000;

export class Scene {
  private version = -1;

  private constructor(
    private readonly scope: Scope,
    private readonly stage: Stage,
    private readonly nomad: Nomad,
    private readonly witness: Witness,
    private readonly pushUrl: string,
    private readonly env: Record<string, string>,
    /** When Gitea took each commit's green status. */
    private readonly greenAt: Map<string, number>,
  ) {}

  static async set(scope: Scope, stage: Stage, nomad: Nomad, gitea: Gitea): Promise<Scene> {
    const remote = await gitea.createRepo();
    await stage.repo.git('push', '-q', remote.pushUrl, 'HEAD');
    const forge = await startProxy(scope, gitea.url);
    const greenAt = new Map<string, number>();
    forge.add(/^POST .*\/statuses\//, async ({ request, response, pass }) => {
      await pass();
      const { context, state } = JSON.parse(request.body);
      const sha = request.path.split('/').at(-1)!;
      const isGreen = response.statusCode === 201 && context === 'drover/bench' && state === 'success';
      if (isGreen && !greenAt.has(sha)) greenAt.set(sha, performance.now());
    });
    const env = { ...nomad.env, ...remote.env, DROVER_FORGE_URL: forge.url, DROVER_REPO: remote.cloneUrl };
    const witness = await Witness.open(scope, nomad.address, PROBE);
    return new Scene(scope, stage, nomad, witness, remote.pushUrl, env, greenAt);
  }

  /** It never polls, so that no poll can get in ahead of the webhook or the event that is being timed. */
  async startReplica(): Promise<Replica> {
    const replica = await Replica.start(this.scope, { ...this.env, DROVER_INTERVAL: '1h' });
    await replica.settled(this.stage.size);
    return replica;
  }

  /** From an edit by hand to the API showing that job as drifted. */
  async measureDrift(operator: Replica, runs: number): Promise<void> {
    for (const { id } of this.stage.sample(runs)) {
      const drift = async () => (await operator.api(`/jobs/eu/default/${id}`)).job.drift;
      await sleep(PAUSE);
      assert.equal(await drift(), 'in-sync');
      const { at, undo } = await editByHand(this.nomad.api, id);
      const shown = await momentOf(`${id} to show as drifted`, async () => (await drift()) === 'modified', 20);
      this.stage.note('drift shown', shown - at);
      await undo();
      await momentOf(`${id} to be in sync again`, async () => (await drift()) === 'in-sync', 100);
    }
  }

  /** From the webhook to Nomad's event for the register, and from its event for the verdict to the green status. */
  async measurePushes(operator: Replica, runs: number): Promise<void> {
    for (let run = 0; run < runs; run++) {
      const sha = await this.push();
      const pushed = await operator.pushed();
      const registered = await this.witness.registered(this.version);
      assert.ok(registered > pushed, 'something other than the webhook made it fetch');
      this.stage.note('webhook to register', registered - pushed);
      const verdict = await this.witness.succeeded(this.version);
      const green = await this.green(sha);
      assert.ok(green > verdict, 'the commit turned green before Nomad had given its verdict');
      this.stage.note('verdict to status', green - verdict);
    }
  }

  /** From kill -9 of the leader to the standby's register call for a commit that the leader never saw. */
  async measureTakeover(first: Replica, runs: number): Promise<void> {
    for (let [run, leader] = [0, first]; run < runs; run++) {
      const standby = await this.startReplica();
      const leads = async (replica: Replica) => (await replica.api('/sources')).operator.leader;
      assert.deepEqual([await leads(leader), await leads(standby)], [true, false]);
      const killed = performance.now();
      await leader.stop('SIGKILL');
      const sha = await this.push();
      await standby.pushed();
      this.stage.note('takeover', (await this.witness.registered(this.version)) - killed);
      await this.green(sha);
      leader = standby;
    }
  }

  /** Pushes the probe's next version, and gives Gitea time to digest that. */
  private async push(): Promise<string> {
    const { repo } = this.stage;
    const job = good(PROBE, { version: ++this.version, update: { min_healthy_time: '1s' } });
    const sha = await repo.commit({ [`${PROBE}.nomad.hcl`]: job });
    await repo.git('push', '-q', this.pushUrl, 'HEAD');
    await sleep(PAUSE);
    return sha;
  }

  private async green(sha: string): Promise<number> {
    await momentOf(`commit ${sha} to turn green`, () => this.greenAt.has(sha));
    return this.greenAt.get(sha)!;
  }
}
