/** The usual spellings of a value, each made without the code under test. */
export const ENCODINGS: Record<string, (text: string) => string> = {
  plain: (text) => text,
  'upper case': (text) => text.toUpperCase(),
  JSON: (text) => JSON.stringify(text).slice(1, -1),
  "Go's JSON": (text) => JSON.stringify(text).slice(1, -1).replaceAll('&', '\\u0026'),
  HTML: (text) => text.replaceAll('&', '&amp;').replaceAll('"', '&#34;'),
  'a query': (text) => new URLSearchParams({ a: text }).toString().slice(2),
  'a path': (text) => encodeURI(text),
  'a URL in a URL': (text) => encodeURIComponent(encodeURIComponent(text)),
  "a shell's quotes": (text) => text.replaceAll("'", "'\\''"),
  "a shell's escapes": (text) => text.replace(/[ -/:-@]/g, '\\$&'),
  "Python's bytes": (text) =>
    text.replace(/[^ -~]+/g, (run) => Buffer.from(run).toString('hex').replace(/../g, '\\x$&')),
  hex: (text) => Buffer.from(text).toString('hex'),
  base64: (text) => Buffer.from(text).toString('base64').replace(/=+$/, ''),
  base64url: (text) => Buffer.from(text).toString('base64url'),
};
