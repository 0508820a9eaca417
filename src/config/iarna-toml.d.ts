/** The parser alone: the package's main module also loads its streams and its writer. */
declare module '@iarna/toml/parse-string.js' {
  export default function parseString(text: string): unknown;
}
