/** The parser's state machine, as far as `parse.ts` extends it. The package's main module also loads its writer. */
declare module '@iarna/toml/lib/toml-parser.js' {
  export default class TomlParser {
    protected char: number;
    protected state: { parser: unknown };
    parse(text: string): void;
    finish(): unknown;
    protected recordAssignKeyword(key: string): unknown;
    protected parseTableMore(key: string): unknown;
    protected parseListMore(key: string): unknown;
    protected parseDateDay(): unknown;
    protected parseStartTimeHour(): unknown;
    protected parseOnlyTimeFractionMaybe(): unknown;
    protected runOne(): unknown;
    protected atEndOfWord(): boolean;
  }
}
