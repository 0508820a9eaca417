// The executable is a copy of Node with Drover inside. This decides whether a Node is fit to be copied.
import { spawnSync } from 'node:child_process';
import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const ADVICE =
  'Run the build with an official Node for Linux, as nodejs.org, nvm, NodeSource and the "node" Docker image have it. ' +
  "Debian's and conda-forge's own builds will not do.";

/** glibc and GCC's runtime, which every distribution that uses glibc has. */
const USUAL_LIBRARY = /^(linux-vdso|\/lib(64)?\/ld-linux[\w-]*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so\.\d+$/;

/** Where an unpacked release and NodeSource's packages keep the licence, from the program. */
const LICENSE_PLACES = ['../../LICENSE', '../../share/doc/nodejs/LICENSE'];

/** Throws unless a copy of `node` runs on a machine that has none of its libraries. */
export function demandStandalone(node) {
  if (process.platform !== 'linux') throw new Error(`The executable is built only on Linux. ${ADVICE}`);
  const { status, stdout } = spawnSync('ldd', [node], { encoding: 'utf8', env: { PATH: process.env.PATH } });
  if (status !== 0) throw new Error(`"ldd ${node}" failed, so the libraries that it needs are unknown. ${ADVICE}`);
  const unusual = stdout.match(/(?<=^\s+)\S+/gm).filter((name) => !USUAL_LIBRARY.test(name));
  if (unusual.length > 0) {
    throw new Error(`An executable made from ${node} would not run without ${unusual.join(', ')}. ${ADVICE}`);
  }
}

/** The licence that came with `node`. It also has those of V8, OpenSSL and Node's other parts. */
export function nodeLicense(node) {
  const places = LICENSE_PLACES.map((place) => join(node, place));
  const texts = places.filter((place) => existsSync(place)).map((place) => readFileSync(place, 'utf8'));
  const text = texts.find((text) => text.startsWith('Node.js is licensed'));
  if (!text) throw new Error(`Node's licence text is not in ${places.join(' or ')}. ${ADVICE}`);
  return text;
}
