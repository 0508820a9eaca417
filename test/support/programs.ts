import { execFile } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { existsSync, mkdirSync, rmSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { promisify } from 'node:util';
import { download, type ProgramName } from './releases.ts';

export const exec = promisify(execFile);

type Env = NodeJS.ProcessEnv;

export function nomadVersion(env: Env = process.env): string {
  return env.DROVER_TEST_NOMAD_VERSION || '1.11.3';
}

interface Wanted {
  /** The release to download. */
  version: string;
  conda: string;
  /** Asks a program on PATH for its version, and says which answers will do. */
  ask: string;
  accept: RegExp;
}

function wanted(name: ProgramName, env: Env): Wanted {
  const nomad = nomadVersion(env);
  const exactly = new RegExp(`^Nomad v${nomad.replaceAll('.', '\\.')}\\s`);
  return {
    nomad: { version: nomad, conda: `nomad=${nomad}`, ask: 'version', accept: exactly },
    gitea: { version: '1.25.5', conda: 'gitea=1.25.5', ask: '--version', accept: /version 1\.25\./ },
    consul: { version: '1.7.3', conda: 'consul=1.7.3', ask: 'version', accept: /^Consul v1\.7\./ },
    'git-lfs': { version: '3.7.1', conda: 'git-lfs=3.7.1', ask: 'version', accept: /^git-lfs\/3\./ },
    sops: {
      version: '3.13.1',
      conda: 'go-sops=3.13',
      ask: '--version --disable-version-check',
      accept: /^sops 3\.1[3-9]\./,
    },
    prometheus: {
      version: '2.34.0',
      conda: 'prometheus=2.34',
      ask: '--version',
      accept: /^prometheus, version [23]\./,
    },
    go: { version: '1.25.1', conda: 'go-nocgo', ask: 'version', accept: /go1\.(2[2-9]|[3-9]\d)/ },
    node: { version: '24.11.0', conda: 'nodejs=24', ask: '--version', accept: /^v24\./ },
  }[name];
}

export function onPath(name: string, env: Env): string[] {
  const folders = (env.PATH ?? '').split(delimiter).filter(Boolean);
  return folders.map((folder) => join(folder, name)).filter((path) => existsSync(path));
}

async function suits(path: string, { ask, accept }: Wanted): Promise<boolean> {
  const answer = await exec(path, ask.split(' '), { env: { CHECKPOINT_DISABLE: '1', HOME: homedir() } }).catch(
    () => undefined,
  );
  return accept.test(answer?.stdout ?? '');
}

function settingFor(name: ProgramName): string {
  return `DROVER_TEST_${name.toUpperCase().replace('-', '_')}`;
}

async function install(name: ProgramName, want: Wanted, prefix: string, env: Env): Promise<void> {
  const [micromamba] = onPath('micromamba', env);
  const ways = [() => download(name, want.version, prefix, env.DROVER_TEST_DOWNLOAD_URL)];
  if (micromamba) {
    const args = ['create', '-q', '-y', '-p', prefix, '-c', 'conda-forge', want.conda];
    ways.unshift(async () => void (await exec(micromamba, args, { env })));
  }
  const failures = [];
  for (const way of ways) {
    try {
      return await way();
    } catch (error) {
      failures.push(String(error));
      rmSync(prefix, { recursive: true, force: true });
    }
  }
  const advice = `Put it on PATH, or set ${settingFor(name)} to its path.`;
  throw new Error(`Could not install ${name} ${want.version}. ${advice}\n${failures.join('\n')}`);
}

/** The path of a program: from DROVER_TEST_<NAME>, PATH or the cache; else installed by micromamba or downloaded. */
export async function findProgram(name: ProgramName, env: Env = process.env): Promise<string> {
  const setting = settingFor(name);
  const explicit = env[setting];
  if (explicit) {
    if (!existsSync(explicit)) throw new Error(`${setting} names ${explicit}, which does not exist.`);
    return resolve(explicit);
  }
  const want = wanted(name, env);
  for (const path of onPath(name, env)) if (await suits(path, want)) return path;

  const cache = resolve(env.DROVER_TEST_CACHE || join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'drover-test'));
  const entry = join(cache, `${name}-${want.version}`);
  const program = join(entry, 'bin', name);
  if (existsSync(program)) return program;

  // A conda prefix cannot be moved, so each installer fills its own and publishes it with a link. The first link wins.
  mkdirSync(cache, { recursive: true });
  const prefix = `${entry}.${randomUUID().slice(0, 8)}`;
  console.error(`Installing ${name} into ${cache}`);
  await install(name, want, prefix, env);
  try {
    symlinkSync(prefix, entry);
  } catch (cause) {
    rmSync(prefix, { recursive: true, force: true });
    if (!existsSync(program)) throw new Error(`${entry} is damaged. Delete it and run again.`, { cause });
  }
  return program;
}
