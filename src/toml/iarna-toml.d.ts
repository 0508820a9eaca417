/** The parser's state machine, as far as `parse.ts` extends it. The package's main module also loads its writer. */
declare module '@iarna/toml/lib/toml-parser.js' {
  export default class TomlParser {
    protected char: number;
    protected state: { parser: unknown; buf: string };
    parse(text: string): void;
    finish(): unknown;
    protected recordAssignKeyword(key: string): unknown;
    protected parseTableMore(key: string): unknown;
    protected parseListMore(key: string): unknown;
    protected parseDateDay(): unknown;
    protected parseStartTimeHour(): unknown;
    protected parseOnlyTimeFractionMaybe(): unknown;
    protected parseValue(): unknown;
    protected parseNumberInteger(): unknown;
    protected parseIntegerHex(): unknown;
    protected parseIntegerOct(): unknown;
    protected parseIntegerBin(): unknown;
    protected consume(): void;
    protected error(error: Error): Error;
    protected runOne(): unknown;
    protected atEndOfWord(): boolean;
  }
}
