// Small packs for the tests. They need no test support, so the tests of pure logic use them too.

export function metadata(name: string, more = ''): string {
  return `app {\n  url = "https://example.com/${name}"\n}\n\npack {\n  name    = "${name}"\n  version = "1.0.0"\n}\n${more}`;
}

/** Each declaration is the inside of a `variable` block, with `;` for a line break. */
export function variables(declarations: Record<string, string>): string {
  return Object.entries(declarations)
    .map(([name, body]) => `variable "${name}" {\n  ${body.replaceAll('; ', '\n  ')}\n}\n`)
    .join('');
}

/** The files of a pack in `folder`. It has the name of that folder, and no variables, unless `files` says otherwise. */
export function pack(folder: string, files: Record<string, string>): Record<string, string> {
  const all = { 'metadata.hcl': metadata(folder.split('/').at(-1)), 'variables.hcl': '', ...files };
  return Object.fromEntries(Object.entries(all).map(([path, text]) => [`${folder}/${path}`, text]));
}

export function entry(folder: string, ...lines: string[]): string {
  return `[[jobs]]\npack = "${folder}"\n${lines.map((line) => `${line}\n`).join('')}`;
}
