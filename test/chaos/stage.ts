// The servers, the repository and the Drover processes of one campaign.
import { createHmac } from 'node:crypto';
import { symlinkSync, writeFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import PQueue from 'p-queue';
import { Endpoint } from '../support/forges/stand-in.ts';
import * as support from '../support/index.ts';
import { replaceFile } from '../support/replace-file.ts';
import { Actor } from './actor.ts';
import { UNMANAGED_POLICY } from './cast.ts';
import { Cluster } from './cluster.ts';
import type { Dice } from './dice.ts';
import type { Commit, Evidence, Output, Press, Sync } from './evidence.ts';
import { FOLDER, jobFile, type Props } from './files.ts';
import { Forge } from './forge.ts';
import { Observer } from './observer.ts';
import type { Options } from './options.ts';
import { Origin } from './origin.ts';
import type { Outputs } from './outputs.ts';
import { PLANTED } from './secrets.ts';
import { Story } from './story.ts';
import type { Note } from './timeline.ts';

const { AGE_KEY, startProxy, tempDir } = support;

export const LEASE = 3000;

const JOBS = 'capabilities = ["list-jobs", "read-job", "submit-job", "dispatch-job", "read-logs"]';
const POLICY = `
namespace "default" {
  ${JOBS}
  variables {
    path "*" { capabilities = ["list", "read", "write", "destroy"] }
  }
}
namespace "*" { ${JOBS} }
node_pool "*" { policy = "write" }
node { policy = "read" }`;

function refusedToStart({ stderr }: support.Result): boolean {
  return /^drover: .*(Permission denied|ACL token)/m.test(stderr) && !/"(leading|standing by)"/.test(stderr);
}

export class Stage {
  readonly notes: Note[] = [];
  readonly presses: Press[] = [];
  readonly syncs: Sync[] = [];
  readonly crashes: Output[] = [];
  readonly secrets: Record<string, string> = { ...PLANTED, 'the age key': AGE_KEY };
  readonly story: Story;
  readonly cluster: Cluster;
  readonly origin: Origin;
  readonly forge = new Forge();
  observer!: Observer;
  operators!: Actor[];
  /** Where `drover sync` runs. */
  runners!: Actor[];
  /** Where the commands run that only look. */
  onlooker!: Actor;
  chat!: support.FaultProxy;
  prometheus?: support.FaultProxy;
  /** It does not expire. */
  token!: string;
  policy!: string;
  private readonly props: Props;
  private readonly home: string;
  private readonly turns = new PQueue({ concurrency: 1 });

  constructor(
    readonly t: support.Owner,
    private readonly options: Options,
    readonly outputs: Outputs,
    private readonly dice: Dice,
  ) {
    this.home = tempDir(t);
    this.props = { marks: tempDir(t), answers: tempDir(t), nowhere: '' };
    this.story = new Story(dice.fork('story'), options.without);
    this.cluster = new Cluster(t);
    this.origin = new Origin(this.props, dice.fork('dates'));
  }

  /** Those that deploy. */
  get actors(): Actor[] {
    return [...this.operators, ...this.runners];
  }

  async open(): Promise<void> {
    const { t, cluster, origin, outputs } = this;
    this.props.nowhere = await support.deadAddress();
    const [env] = await Promise.all([this.openServices(), cluster.open(), origin.open(t)]);
    await origin.push(() => this.story.opening());
    origin.settle();
    // An event stream covers only the namespaces that there were when it began. So Drover takes this one over.
    await cluster.api().post('/v1/namespace/shop', { Name: 'shop', Description: '1' });
    for (const { address } of cluster.eu) {
      await support.eventually(() => cluster.api().with({ address }).get('/v1/namespace/shop?stale'), 'the namespace');
    }
    this.observer = new Observer(t, cluster, this.props.marks);
    this.policy = await cluster.nomad.policy(POLICY);
    this.token = await cluster.nomad.token(POLICY);
    Object.assign(this.secrets, { 'the Nomad token': this.token, 'the management token': cluster.token });
    this.useToken(this.token);

    const setting = { forge: this.forge.url, env, outputs, program: this.options.program };
    const actor = (name: string, server: number) =>
      new Actor(t, name, { ...setting, nomad: cluster.eu[server].address }).open();
    this.operators = [await actor('a', 0), await actor('b', 1)];
    this.runners = [await actor('ci-1', 2), await actor('ci-2', 0)];
    this.onlooker = await actor('onlooker', 0);
    for (const operator of this.operators) this.startOperator(operator);
    origin.on('push', (commit) => this.dice.chance(85) && this.sendWebhook(commit));
    await this.seatBystanders();
  }

  /** One that starts with an expired token rightly gives up, and is started again as a service manager would. */
  startOperator(operator: Actor): void {
    if (operator.alive) return;
    const source = ['--repo', this.origin.url, '--path', FOLDER, '--config', join(this.home, 'operator.toml')];
    const pace = ['--interval', '3s', '--lease-time', `${LEASE / 1000}s`];
    void operator.start(['run', ...source, '--listen', '127.0.0.1:0', ...pace]).done.then((result) => {
      if (result.code === null) return;
      if (!refusedToStart(result)) this.crashes.push({ where: operator.name, text: result.stderr.slice(-2000) });
      this.startOperator(operator);
    });
  }

  /** Runs a command until it ends, or kills it after `ms`. */
  async run(actor: Actor, args: string[], cwd: string, ms: number): Promise<support.Result> {
    const running = actor.start(args, cwd);
    const timer = setTimeout(() => running.child.kill('SIGKILL'), ms);
    const result = await running.done.finally(() => clearTimeout(timer));
    if (/This is a bug in Drover|^Node\.js v\d/m.test(result.stderr)) {
      this.crashes.push({ where: `drover ${args[0]}`, text: result.stderr.slice(-2000) });
    }
    return result;
  }

  /** Whether the forge shows anything but pending for the newest commit. */
  get tipHasVerdict(): boolean {
    return (this.forge.summaryOf(this.origin.tip.sha) ?? 'pending') !== 'pending';
  }

  /** Whether a Drover process has acted on this move of the branch, going by what it has sent. */
  hasTakenUp({ sha, at }: Commit): boolean {
    const proxies = this.actors.flatMap(({ nomad, forge }) => [nomad, forge]);
    return proxies.some(({ requests }) => {
      const since = requests.slice(requests.findLastIndex((request) => request.at < at) + 1);
      return since.some(({ method, path, body }) => method !== 'GET' && (path.includes(sha) || body.includes(sha)));
    });
  }

  /** Pushes once Drover has taken up the tip, or has had its chance. So a slow machine gets fewer commits, and does not drown. */
  inTurn<T>(push: () => Promise<T>): Promise<T> {
    return this.turns.add(async () => {
      const tip = this.origin.commits.at(-1)!;
      while (Date.now() < tip.at + 5000 && !this.hasTakenUp(tip)) await sleep(100);
      await sleep(this.dice.between(400, 1600));
      return push();
    });
  }

  useToken(secret: string): void {
    replaceFile(join(this.home, 'token'), secret);
  }

  note(text: string): void {
    this.notes.push({ at: Date.now(), text: `fault  ${text}` });
  }

  /** The statuses are taken first, so that the record of Nomad reaches past the last of them. */
  async evidence(): Promise<Evidence> {
    const { outputs, presses, syncs, secrets, crashes } = this;
    const statuses = [...this.forge.record];
    const observed = await this.observer.observe(this.story.residents);
    for (const { name, nomad, forge } of [...this.actors, this.onlooker]) {
      outputs.addNomadCalls(`${name}.nomad`, nomad);
      outputs.addRequests(`${name}.forge`, 'a request to the forge', forge);
    }
    outputs.addRequests('chat', 'a notification', this.chat, PLANTED["the path of the chat's URL"]);
    outputs.addRequests('git', 'a request to the Git server', this.origin.proxy);
    if (this.prometheus) outputs.addRequests('prometheus', 'a request to Prometheus', this.prometheus);
    const commits = [...this.origin.commits];
    return { ...observed, commits, statuses, presses, syncs, secrets, crashes, outputs: outputs.take() };
  }

  /** Starts all but Nomad and Git, and gives the environment that tells Drover of it. */
  private async openServices(): Promise<Record<string, string>> {
    const { t, home } = this;
    await this.forge.listen(t);
    this.chat = await startProxy(t, (await new Endpoint().listen(t)).url);
    const target = (kind: string) => `[[notifications]]\nkind = "${kind}"\nurl_env = "CHAT_URL"\n`;
    writeFileSync(join(home, 'operator.toml'), target('slack') + target('webhook'));
    const env: Record<string, string> = {
      ...this.forge.env,
      NOMAD_TOKEN_FILE: join(home, 'token'),
      NOMAD_VAR_dsn: PLANTED['a job variable from outside Git'],
      DROVER_NOMAD_TIMEOUT: '5s',
      DROVER_GIT_TOKEN: PLANTED['the Git token'],
      DROVER_API_TOKEN: PLANTED['the API token'],
      DROVER_WEBHOOK_SECRET: PLANTED["the webhook's secret"],
      CHAT_URL: `${this.chat.url}/${PLANTED["the path of the chat's URL"]}`,
    };
    if (!this.options.without.includes('resources')) {
      symlinkSync(await support.findProgram('sops'), join(home, 'sops'));
      Object.assign(env, { PATH: home + delimiter + process.env.PATH, SOPS_AGE_KEY: AGE_KEY });
      Object.assign(env, { DROVER_ALLOW_ACL: 'true', DROVER_ADMIN_TOKEN: this.cluster.token });
    }
    if (!this.options.without.includes('verification')) {
      const prometheus = (this.props.prometheus = await support.startPrometheus());
      t.teardown(() => prometheus.stop());
      this.prometheus = await startProxy(t, prometheus.address);
      env.DROVER_PROMETHEUS_URL = this.prometheus.url;
    }
    return env;
  }

  private sendWebhook({ sha }: Commit): void {
    const repository = { full_name: this.forge.fullName, clone_url: this.origin.url, default_branch: 'main' };
    const body = JSON.stringify({ ref: 'refs/heads/main', after: sha, repository });
    const signature = createHmac('sha256', PLANTED["the webhook's secret"]).update(body).digest('hex');
    const proof = { 'x-github-event': 'push', 'x-hub-signature-256': `sha256=${signature}` };
    const headers = { ...proof, 'content-type': 'application/json' };
    const leader = this.dice.chance(70) && this.operators.find(({ leading }) => leading);
    void (leader || this.dice.pick(this.operators)).ask('/webhook', { method: 'POST', body, headers });
  }

  private async seatBystanders(): Promise<void> {
    const api = this.cluster.api();
    await api.run(jobFile('unmanaged', '1', this.props));
    const name = UNMANAGED_POLICY.split('/')[1];
    await api.post(`/v1/acl/policy/${name}`, { Name: name, Description: '1', Rules: 'node { policy = "read" }' });
    const other = await support.Repo.init(join(tempDir(this.t), 'other'));
    await other.commit({ 'drover.toml': 'name = "other"', 'foreign.nomad.hcl': jobFile('foreign', '1', this.props) });
    const { code, output } = await this.run(this.onlooker, ['sync'], other.dir, 120_000);
    if (code !== 0) throw new Error(`The other owner's sync failed:\n${output}`);
  }
}
