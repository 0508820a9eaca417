import { fork } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, existsSync, mkdtempSync, readFileSync, realpathSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually } from './eventually.ts';

/** A server process that cannot outlive this one. */
export interface Daemon {
  log(): string;
  /** Waits until `check` holds. Fails at once, with the server's log, if the server exits. */
  ready(check: () => unknown): Promise<void>;
  /** kill -9. The folder and the server's own children stay until `stop`. */
  kill(): Promise<void>;
  /** Starts a killed server again, on the same ports and folder. */
  restart(): void;
  signal(name: NodeJS.Signals): void;
  /** Ends the server and all that it started, and removes its folder. */
  stop(): Promise<void>;
}

/** A new folder for a server. The name is short because Nomad puts Unix sockets deep inside it. */
export function serverFolder(): string {
  const folder = realpathSync(mkdtempSync(join(tmpdir(), 'srv')));
  chmodSync(folder, 0o755);
  return folder;
}

/** Nothing else is inherited: no proxy, token or address of the person who runs the tests. */
export function serverEnv(folder: string): NodeJS.ProcessEnv {
  // At Go's default, collecting garbage is a quarter of what each start of Nomad, of an executor or of Gitea costs.
  return { PATH: process.env.PATH, HOME: folder, TMPDIR: folder, CHECKPOINT_DISABLE: '1', GOGC: '400' };
}

export function startDaemon(folder: string, program: string, args: string[], userId?: number): Daemon {
  const keeper = fork(join(import.meta.dirname, 'keeper.js'), [folder, String(userId ?? ''), program, ...args], {
    env: serverEnv(folder),
    execArgv: [],
    detached: true,
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
  });
  const gone = once(keeper, 'exit');
  let running = true;
  keeper.on('message', () => (running = false));
  keeper.on('exit', () => (running = false));
  keeper.unref();
  keeper.channel?.unref();
  const log = () => (existsSync(join(folder, 'log')) ? readFileSync(join(folder, 'log'), 'utf8') : '');

  return {
    log,
    async ready(check) {
      const failure = await eventually(async () => !running || (await check()), `${program} to be ready`).then(
        () => (running ? undefined : `${program} exited`),
        String,
      );
      if (failure) throw new Error(`${failure}\n${log().slice(-4000)}`);
    },
    async kill() {
      keeper.send('SIGKILL');
      await eventually(() => !running, `${program} to die`);
    },
    restart() {
      running = true;
      keeper.send('start');
    },
    signal: (name) => void keeper.send(name),
    async stop() {
      keeper.ref();
      if (keeper.connected) keeper.disconnect();
      await gone;
    },
  };
}
