import { join } from 'node:path';
import { createInterface } from 'node:readline';
import {
  DROVER,
  type FaultProxy,
  type Owner,
  type Running,
  spawnDrover,
  startProxy,
  tempDir,
} from '../support/index.ts';
import { replaceFile } from '../support/replace-file.ts';
import type { Outputs } from './outputs.ts';
import { PLANTED } from './secrets.ts';

export interface Setting {
  nomad: string;
  forge: string;
  env: Record<string, string>;
  outputs: Outputs;
  /** The command under test: a script for Node, or an executable. Default: the one that is built here. */
  program?: string;
}

const WRONG_CLOCK = new URL('../support/wrong-clock.js', import.meta.url);

/** A place where `drover` runs: its own home and clock, and its own ways to Nomad and the forge, so that faults can be aimed. */
export class Actor {
  process?: Running;
  nomad!: FaultProxy;
  forge!: FaultProxy;
  /** Where it listens, once it has said so. */
  url?: string;
  private leads = false;
  private readonly home: string;

  constructor(
    private readonly t: Owner,
    readonly name: string,
    private readonly setting: Setting,
  ) {
    this.home = tempDir(t);
    this.setClock(0);
  }

  async open(): Promise<this> {
    const { t, setting } = this;
    [this.nomad, this.forge] = await Promise.all([startProxy(t, setting.nomad), startProxy(t, setting.forge)]);
    return this;
  }

  get alive(): boolean {
    return this.process?.child.exitCode === null && this.process.child.signalCode === null;
  }

  /** By its own word. That is good enough to aim by, and nothing is judged by it. */
  get leading(): boolean {
    return this.alive && this.leads;
  }

  setClock(wrongBy: number): void {
    replaceFile(join(this.home, 'clock'), String(wrongBy));
  }

  start(args: string[], cwd?: string): Running {
    const { program = DROVER, outputs } = this.setting;
    const env = {
      ...{ ...this.setting.env, HOME: this.home, NOMAD_ADDR: this.nomad.url, DROVER_FORGE_URL: this.forge.url },
      ...{ NODE_OPTIONS: `--import=${WRONG_CLOCK}`, DROVER_TEST_CLOCK_FILE: join(this.home, 'clock') },
    };
    const [command, ...first] = /\.[cm]?js$/.test(program) ? [process.execPath, program] : [program];
    const running = spawnDrover(this.t, [...first, ...args], { cwd, env, program: command, detached: true });
    [this.process, this.url, this.leads] = [running, undefined, false];
    outputs.log(this.name, `$ drover ${args.join(' ')}`);
    for (const input of [running.child.stdout!, running.child.stderr!]) {
      createInterface({ input }).on('line', (line) => this.hear(line, `the output of drover ${args[0]}`));
    }
    return running;
  }

  /** Calls the operator's HTTP server as its administrator. The status is 0 if there was no answer. */
  async ask(path: string, init: RequestInit = {}): Promise<{ status: number; text: string }> {
    try {
      const headers = { authorization: `Bearer ${PLANTED['the API token']}`, connection: 'close', ...init.headers };
      const reply = await fetch(this.url + path, { ...init, headers, signal: AbortSignal.timeout(35_000) });
      const text = await reply.text();
      this.setting.outputs.add(path.startsWith('/api/') ? 'an answer of the API' : 'a page', text);
      this.setting.outputs.log(
        this.name,
        `> ${init.method ?? 'GET'} ${path}: ${reply.status} ${init.body ? text : ''}`,
      );
      return { status: reply.status, text };
    } catch {
      return { status: 0, text: '' };
    }
  }

  private hear(line: string, where: string): void {
    this.setting.outputs.add(where, line);
    this.setting.outputs.log(this.name, line);
    this.url ??= /"listening on (http[^"]+?)\/?"/.exec(line)?.[1];
    if (/"msg":"(leading"|lost the lease)/.test(line)) this.leads = line.includes('"leading"');
  }
}
