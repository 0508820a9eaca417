// The servers, the repository and the operators of one campaign.
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import PQueue from 'p-queue';
import { eventually, idle, type Owner, type OwnNomad, Repo, runDrover, startNomad, tempDir } from '../support/index.ts';
import { Actor } from './actor.ts';
import type { Commit, Evidence, Revisions } from './evidence.ts';
import { Forge } from './forge.ts';
import { Recorder } from './recorder.ts';
import { filesFor, jobFile, type Story } from './story.ts';
import type { Note } from './timeline.ts';
import { readMarks, runningRevisions, versionsIn } from './witness.ts';

export const LEASE = 4000;

const AGENT = `
limits { http_max_conns_per_client = 0 }
autopilot { cleanup_dead_servers = false }`;

const POLICY = `
namespace "default" {
  capabilities = ["list-jobs", "read-job", "submit-job", "read-logs"]
  variables {
    path "drover/*" { capabilities = ["list", "read", "write", "destroy"] }
  }
}
namespace "*" { capabilities = ["read-job"] }
node { policy = "read" }`;

export function refusedToStart({ stderr }: { stderr: string }): boolean {
  return /^drover: .*(Permission denied|ACL token)/m.test(stderr) && !/"(leading|standing by)"/.test(stderr);
}

export class Stage {
  readonly commits: Commit[] = [];
  readonly notes: Note[] = [];
  nomad!: OwnNomad;
  recorder!: Recorder;
  operators!: Actor[];
  /** Where `drover sync` runs. */
  ci!: Actor;
  repo!: Repo;
  /** It does not expire. */
  token!: string;
  policy!: string;
  private forge!: Forge;
  private readonly marks: string;
  private readonly tokenFile: string;
  private readonly committing = new PQueue({ concurrency: 1 });
  private barriers = 0;

  constructor(
    readonly t: Owner,
    readonly story: Story,
  ) {
    this.marks = tempDir(t);
    this.tokenFile = join(tempDir(t), 'token');
  }

  get actors(): Actor[] {
    return [...this.operators, this.ci];
  }

  async open(): Promise<void> {
    const { t } = this;
    const nomad = (this.nomad = await startNomad({ servers: 3, acl: true, config: AGENT }));
    t.teardown(() => nomad.stop());
    const addresses = nomad.agents.map(({ address }) => address);
    // It starts on a server that gets killed, so that moving on is part of every campaign.
    this.recorder = new Recorder(addresses.toReversed(), nomad.api.access.token!);
    t.teardown(() => this.recorder.stop());
    this.policy = await nomad.policy(POLICY);
    this.token = await nomad.token(POLICY);
    this.useToken(this.token);
    this.forge = await new Forge().listen(t);
    this.repo = await Repo.init(join(tempDir(t), 'jobs'));
    await this.commit(() => this.story.opening());

    const env = { ...this.forge.env, NOMAD_TOKEN_FILE: this.tokenFile, DROVER_NOMAD_TIMEOUT: '5s' };
    const actor = (name: string, server: number) =>
      Actor.create(t, name, { nomad: addresses[server], forge: this.forge.url, env });
    this.operators = [await actor('a', 0), await actor('b', 1)];
    this.ci = await actor('ci', 2);
    await this.seatBystanders();
    for (const operator of this.operators) this.startOperator(operator);
  }

  /** One that starts with an expired token rightly gives up, and is started again as a service manager would. */
  startOperator(operator: Actor): void {
    if (operator.runs.length > 0 && operator.alive) return;
    const pace = ['--interval', '1s', '--lease-time', `${LEASE / 1000}s`];
    operator.start(['run', '--repo', `file://${this.repo.dir}`, '--listen', '127.0.0.1:0', ...pace]);
    void operator.process.done.then((result) => refusedToStart(result) && this.startOperator(operator));
  }

  /** Whether the forge shows anything but pending for the newest commit. */
  get tipHasVerdict(): boolean {
    const state = this.forge.status(this.commits.at(-1)!.sha, 'drover/chaos')?.state;
    return state !== undefined && state !== 'pending';
  }

  useToken(secret: string): void {
    writeFileSync(`${this.tokenFile}.new`, secret);
    renameSync(`${this.tokenFile}.new`, this.tokenFile);
  }

  note(text: string): void {
    this.notes.push({ at: Date.now(), text: `fault  ${text}` });
  }

  commit(next: () => Revisions): Promise<void> {
    return this.committing.add(async () => {
      const [at, jobs] = [Date.now(), next()];
      const sha = await this.repo.commit(filesFor(jobs, this.commits.at(-1)?.jobs ?? {}, this.marks));
      this.commits.push({ sha, at, jobs });
    });
  }

  /** The statuses are taken first, so that the record of Nomad reaches past the last of them. */
  async evidence(): Promise<Evidence> {
    const statuses = [...this.forge.record];
    const starts = readMarks(this.marks, 'start');
    const running = await eventually(() => runningRevisions(this.nomad.api), 'Nomad to list what runs');
    await this.catchUp();
    const { events, gaps } = this.recorder;
    const versions = versionsIn(events, readMarks(this.marks, 'done')).filter(({ job }) => job !== 'barrier');
    return { commits: [...this.commits], versions, starts, statuses, running, gaps };
  }

  /** Makes an event, and waits for the recorder to get it. */
  private async catchUp(): Promise<void> {
    const register = () => this.nomad.api.run(idle('barrier', { version: ++this.barriers }));
    const { JobModifyIndex } = await eventually(register, 'Nomad to take a job');
    await eventually(() => this.recorder.events.at(-1)!.Index >= JobModifyIndex, 'the recorder to catch up');
  }

  private async seatBystanders(): Promise<void> {
    await this.nomad.api.run(jobFile('unmanaged', '1', this.marks));
    const other = await Repo.init(join(tempDir(this.t), 'other'));
    await other.commit({ 'drover.toml': 'name = "other"', 'foreign.nomad.hcl': jobFile('foreign', '1', this.marks) });
    const { code, output } = await runDrover(this.t, 'sync', { cwd: other.dir, env: this.nomad.env });
    if (code !== 0) throw new Error(`The other owner's sync failed:\n${output}`);
  }
}
