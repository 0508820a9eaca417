import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { styleText } from 'node:util';
import { DROVER, ROOT, Running } from '../../test/support/command.ts';
import { type OwnNomad, startNomad } from '../../test/support/nomad.ts';
import { findProgram, nomadVersion } from '../../test/support/programs.ts';
import { type Prometheus, startPrometheus } from '../../test/support/prometheus.ts';
import { PLAIN_GIT, Repo } from '../../test/support/repo.ts';

function styled(style: 'bold' | 'cyan', text: string): string {
  return process.stdout.isTTY && !process.env.NO_COLOR ? styleText(style, text) : text;
}

/** A throw-away Nomad, a Git repository made from jobs.example, and commands run there in front of the viewer. */
export class Stage {
  private readonly home = mkdtempSync(join(tmpdir(), 'drover-demo-'));
  readonly dir = join(this.home, 'shop');
  private readonly running = new Set<ChildProcess>();
  private nomad?: Promise<OwnNomad>;
  private prometheus?: Promise<Prometheus>;
  private closed = false;

  async open(): Promise<void> {
    this.say(`Starting a throw-away Nomad ${nomadVersion()} with two regions, eu and us`);
    await findProgram('nomad');
    this.nomad = startNomad({ regions: ['eu', 'us'] });
    console.log(`Its UI is at ${(await this.nomad).address}/ui while the demo runs.`);
    cpSync(join(ROOT, 'jobs.example'), this.dir, { recursive: true });
    await (await Repo.init(this.dir)).commit({}, 'Open the shop');
  }

  /** A throw-away Prometheus, which later commands are given. */
  metrics(): Promise<Prometheus> {
    return (this.prometheus ??= startPrometheus());
  }

  say(heading: string): void {
    console.log(`\n${styled('bold', `== ${heading}`)}`);
  }

  edit(file: string, from: string, to: string): void {
    const text = readFileSync(join(this.dir, file), 'utf8');
    if (!text.includes(from)) throw new Error(`${file} does not contain "${from}"`);
    new Repo(this.dir).write({ [file]: text.replace(from, to) });
  }

  /** Shows and runs a `drover` or `git` command, and throws unless it exits with `expected`. */
  async run([program, ...args]: ['drover' | 'git', ...string[]], expected = 0): Promise<void> {
    const env = await this.environment();
    if (this.closed) throw new Error('Interrupted');
    const shown = [program, ...args].map((word) => (word.includes(' ') ? `'${word}'` : word)).join(' ');
    console.log(`\n${styled('cyan', `$ ${shown}`)}`);
    const [file, ...words] = program === 'drover' ? [process.execPath, DROVER, ...args] : [program, ...args];
    const child = spawn(file, words, { cwd: this.dir, env, stdio: ['ignore', 'inherit', 'inherit'] });
    this.running.add(child);
    const [code] = await once(child, 'exit').finally(() => this.running.delete(child));
    if (program === 'drover' && code !== null) console.log(styled('cyan', `exit code ${code}`));
    if (code !== expected) throw new Error(`"${shown}" exited with ${code}, not ${expected}`);
  }

  /** Shows and starts a `drover` command that goes on until the stage closes. What it prints is kept, not shown. */
  async start(args: string[], variables: NodeJS.ProcessEnv): Promise<Running> {
    const env = { ...(await this.environment()), ...variables };
    if (this.closed) throw new Error('Interrupted');
    console.log(`\n${styled('cyan', `$ drover ${args.join(' ')}`)}`);
    const child = spawn(process.execPath, [DROVER, ...args], { cwd: this.dir, env });
    this.running.add(child.on('exit', () => this.running.delete(child)));
    return new Running(child);
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.running].map((child) => child.kill('SIGKILL') && once(child, 'exit')));
    // A Nomad that failed to start has been reported already, and ends with this process.
    await (await this.nomad?.catch(() => undefined))?.stop();
    await (await this.prometheus?.catch(() => undefined))?.stop();
    rmSync(this.home, { recursive: true, force: true, maxRetries: 3 });
  }

  /** Of the viewer's environment only the terminal's settings pass, so that no real cluster or forge is touched. */
  private async environment(): Promise<NodeJS.ProcessEnv> {
    const { PATH, TERM, LANG, NO_COLOR } = process.env;
    return {
      ...{ PATH, TERM, LANG, NO_COLOR, HOME: this.home },
      ...{ ...PLAIN_GIT, GIT_PAGER: 'cat' },
      ...{ GIT_AUTHOR_NAME: 'Demo', GIT_AUTHOR_EMAIL: 'demo@example.com' },
      ...{ GIT_COMMITTER_NAME: 'Demo', GIT_COMMITTER_EMAIL: 'demo@example.com' },
      ...(await this.nomad)?.env,
      DROVER_PROMETHEUS_URL: (await this.prometheus)?.address,
    };
  }
}
