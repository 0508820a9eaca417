/**
 * Puts licence texts one after another, each under the name of what it is for.
 * @param {import('./libraries.js').Library[]} libraries
 */
export function notices(libraries) {
  return libraries
    .map(({ name, version, spdx, text }) => {
      return `${'-'.repeat(80)}\n${name} ${version}${spdx ? ` (${spdx})` : ''}\n\n${text.trimEnd()}\n\n`;
    })
    .join('');
}
