// Finds the libraries whose code is in a bundle, and their licence texts.
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';

/**
 * @typedef {object} Library
 * @property {string} name
 * @property {string} version
 * @property {string | undefined} spdx Its licence as an SPDX expression, if its package.json has one.
 * @property {string} text
 */

const PACKAGE_FOLDER = /^.*node_modules\/(@[^/]+\/)?[^/]+/;
const LICENSE_FILE = /^(licen[cs]e|copying|notice)([.-](?![cm]?[jt]s(on)?$).*)?$/i;
/** From a heading in either of Markdown's styles to the next one. */
const LICENSE_SECTION = /^(?:#+ *licen[cs]e *|licen[cs]e *\n[-=]+)\n([^]*?)(?=^#|^.+\n[-=]{3,}$|(?![^]))/im;
/** A licence's text speaks of warranty. A line such as "MIT, see the website" only names a licence. */
const WHOLE_TEXT = /warrant/i;

/**
 * Throws if a library has no licence text.
 * @param {import('esbuild').Metafile[]} metafiles
 * @returns {Library[]}
 */
export function bundledLibraries(metafiles) {
  const files = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.keys(inputs).filter((file) => inputs[file].bytesInOutput > 0));
  const folderOf = (file) => PACKAGE_FOLDER.exec(file)?.[0];
  const found = [...new Set(files.map(folderOf))].filter(Boolean).map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
    const own = files.filter((file) => folderOf(file) === folder);
    return { name, version, spdx: typeof license === 'string' ? license : undefined, text: licenseText(folder, own) };
  });
  const byId = new Map(found.map((library) => [`${library.name} ${library.version}`, library]));
  const ids = [...byId.keys()].sort();
  const missing = ids.filter((id) => !WHOLE_TEXT.test(byId.get(id).text));
  if (missing.length > 0) {
    throw new Error(
      `These bundled libraries have no licence text, in a file or in their README: ${missing.join(', ')}. ` +
        'Use a version that has one, or another library.',
    );
  }
  return ids.map((id) => byId.get(id));
}

/** A library may keep a further licence beside code that it took from elsewhere, so each bundled file's folders count. */
function licenseText(root, files) {
  const below = (folder) => (folder === root ? [] : [...below(dirname(folder)), folder]);
  const folders = new Set(files.flatMap((file) => below(dirname(file))));
  const own = readAll(root, LICENSE_FILE);
  if (!own.some((text) => WHOLE_TEXT.test(text))) {
    own.push(...readAll(root, /^readme/i).flatMap((text) => LICENSE_SECTION.exec(text)?.[1].trim() ?? []));
  }
  return [...own, ...[...folders].flatMap((folder) => readAll(folder, LICENSE_FILE))].join('\n\n');
}

function readAll(folder, pattern) {
  return readdirSync(folder, { withFileTypes: true })
    .filter((entry) => entry.isFile() && pattern.test(entry.name))
    .map(({ name }) => readFileSync(join(folder, name), 'utf8').replaceAll('\r\n', '\n').trimEnd());
}
