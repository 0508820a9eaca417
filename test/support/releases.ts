import { execFile } from 'node:child_process';
import { createHash } from 'node:crypto';
import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';

export type ProgramName = 'nomad' | 'gitea' | 'consul' | 'git-lfs' | 'sops' | 'prometheus' | 'go' | 'node';

interface Release {
  base: string;
  file: string;
  /** The published SHA-256 sums: lines of `HEX  FILE`, or one bare `HEX`. */
  sums: string;
}

/** Where a program's makers publish it for this machine. `file` and `sums` are relative to `base`. */
export function release(name: ProgramName, version: string): Release {
  const os = process.platform;
  const arch = process.arch === 'x64' ? 'amd64' : process.arch;
  switch (name) {
    case 'nomad':
    case 'consul': {
      const stem = `${name}/${version}/${name}_${version}`;
      // Consul 1.7 predates Apple silicon, which runs the Intel build.
      const build = name === 'consul' && os === 'darwin' ? 'amd64' : arch;
      return { base: 'https://releases.hashicorp.com', file: `${stem}_${os}_${build}.zip`, sums: `${stem}_SHA256SUMS` };
    }
    case 'gitea': {
      const file = `gitea/${version}/gitea-${version}-${os === 'darwin' ? 'darwin-10.12' : os}-${arch}`;
      return { base: 'https://dl.gitea.com', file, sums: `${file}.sha256` };
    }
    case 'git-lfs': {
      const folder = `git-lfs/git-lfs/releases/download/v${version}`;
      const file = `${folder}/git-lfs-${os}-${arch}-v${version}.${os === 'darwin' ? 'zip' : 'tar.gz'}`;
      return { base: 'https://github.com', file, sums: `${folder}/sha256sums.asc` };
    }
    case 'sops': {
      const stem = `getsops/sops/releases/download/v${version}/sops-v${version}`;
      return { base: 'https://github.com', file: `${stem}.${os}.${arch}`, sums: `${stem}.checksums.txt` };
    }
    case 'prometheus': {
      const folder = `prometheus/prometheus/releases/download/v${version}`;
      const file = `${folder}/prometheus-${version}.${os}-${arch}.tar.gz`;
      return { base: 'https://github.com', file, sums: `${folder}/sha256sums.txt` };
    }
    case 'go': {
      const file = `go/go${version}.${os}-${arch}.tar.gz`;
      return { base: 'https://dl.google.com', file, sums: `${file}.sha256` };
    }
    case 'node': {
      const file = `dist/v${version}/node-v${version}-${os}-${process.arch}.tar.gz`;
      return { base: 'https://nodejs.org', file, sums: `dist/v${version}/SHASUMS256.txt` };
    }
  }
}

async function get(url: string): Promise<Buffer> {
  const response = await fetch(url, { signal: AbortSignal.timeout(600_000) });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}

function publishedSum(sums: string, file: string): string | undefined {
  const lines = sums.split('\n').map((line) => line.trim().split(/\s+\*?/));
  return lines.find(([sum, name]) => sum && (name === undefined || file.endsWith(`/${name}`)))?.[0];
}

/** Installs the makers' release as `prefix/bin/<name>`. Nothing is unpacked unless its SHA-256 is the published one. */
export async function download(name: ProgramName, version: string, prefix: string, mirror?: string): Promise<void> {
  const { file, sums, ...makers } = release(name, version);
  const base = mirror ?? makers.base;
  const expected = publishedSum((await get(`${base}/${sums}`)).toString(), file);
  if (!expected) throw new Error(`${base}/${sums} has no SHA-256 for ${file}`);
  const bytes = await get(`${base}/${file}`);
  const actual = createHash('sha256').update(bytes).digest('hex');
  if (actual !== expected) throw new Error(`${base}/${file} has SHA-256 ${actual}, but ${expected} was published`);

  const bin = join(prefix, 'bin');
  mkdirSync(bin, { recursive: true });
  if (!/\.(zip|tar\.gz)$/.test(file)) return writeFileSync(join(bin, name), bytes, { mode: 0o755 });
  const archive = join(prefix, 'archive');
  writeFileSync(archive, bytes);
  const run = promisify(execFile);
  // Git LFS and Prometheus have their programs in the archive's one folder, and other tar files in bin/ below it.
  const flat = name === 'git-lfs' || name === 'prometheus';
  if (file.endsWith('.zip')) await run('unzip', ['-q', '-j', archive, flat ? `*/${name}` : name, '-d', bin]);
  else await run('tar', ['-xzf', archive, '-C', flat ? bin : prefix, '--strip-components=1']);
  rmSync(archive);
}
