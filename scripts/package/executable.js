// Makes a single executable application of the built command and the Node that runs this script.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, copyFileSync, mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { inject } from 'postject';
import built from '../../dist/cli/load-bundle.js';
import { notices } from './notices.js';
import { executableSbom } from './sbom.js';

/** Node looks for an application inside itself once this mark is set. Its manual gives the text. */
const FUSE = 'NODE_SEA_FUSE_fce680ab2cc467b6e072b8b5df1996b2';
/** As Nomad's `${attr.cpu.arch}` spells it, so that a job can choose the file for its node. */
const NAME = `drover-linux-${process.arch === 'x64' ? 'amd64' : process.arch}`;

const sha256 = (path) => createHash('sha256').update(readFileSync(path)).digest('hex');

/** Writes the executable, its licences, its SBOM and, last, their checksums. Returns the executable's path. */
export async function buildExecutable(folder, nodeLicense) {
  const names = [NAME, `${NAME}.LICENSES.txt`, `${NAME}.cdx.json`];
  const [program, licenses, sbom] = names.map((name) => join(folder, name));
  mkdirSync(folder, { recursive: true });
  const node = { name: 'Node.js', version: process.versions.node, text: nodeLicense };
  writeFileSync(licenses, built.readLicenses() + notices([node]));

  const blob = applicationBlob({ bundle: 'dist/cli/bundle.js', cache: built.cacheFile, licenses });
  // Linux refuses to write to a program that is running.
  rmSync(program, { force: true });
  copyFileSync(process.execPath, program);
  chmodSync(program, 0o755);
  await inject(program, 'NODE_SEA_BLOB', blob, { sentinelFuse: FUSE });

  const ofPackage = JSON.parse(readFileSync('dist/sbom.cdx.json', 'utf8'));
  writeFileSync(sbom, `${JSON.stringify(executableSbom(ofPackage, sha256(program)), null, 2)}\n`);
  writeFileSync(join(folder, 'SHA256SUMS'), names.map((name) => `${sha256(join(folder, name))}  ${name}\n`).join(''));
  return program;
}

function applicationBlob(assets) {
  const scratch = mkdtempSync(join(tmpdir(), 'drover-'));
  try {
    const [config, output] = [join(scratch, 'config.json'), join(scratch, 'blob')];
    const main = 'scripts/package/executable-main.cjs';
    writeFileSync(config, JSON.stringify({ main, output, assets, disableExperimentalSEAWarning: true }));
    execFileSync(process.execPath, ['--experimental-sea-config', config], { stdio: 'pipe' });
    return readFileSync(output);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}
