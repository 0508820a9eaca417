/** Makes what a task printed fit to show: whole lines, masked, that cannot steer a terminal. */
import { withoutLikelySecrets } from '../model/likely-secrets.js';
import { MASK, redact, type Redacted, SHOW_SECRETS } from '../model/secrets.js';

const LONGEST_LINE = 16_384;
/** The end of a line that was cut may be the start of a secret, which masking would not know. */
const UNSAFE_END = 8192;

/** Colours, cursor movements, titles and links. */
// eslint-disable-next-line no-control-regex
const SEQUENCE = /\x1b(?:\[[0-?]{0,64}[ -/]{0,8}[@-~]|\][^\x07\x1b]{0,2048}(?:\x07|\x1b\\))/g;
const STEERING = /(?!\t)[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** Takes one log piece by piece. A secret can span two pieces, so a line is given out only once it is whole. */
export class LineReader {
  private pending = '';

  /** If the log `isCut`, its first line may be the second half of a secret, and is dropped. */
  constructor(private isCut: boolean) {}

  /** The lines that `text` completes, not yet masked. */
  take(text: string): string[] {
    const lines = (this.pending + text).split('\n').map((line) => line.slice(0, LONGEST_LINE + 1));
    this.pending = lines.pop() ?? '';
    if (this.isCut && lines.shift() !== undefined) this.isCut = false;
    return lines;
  }

  /** A last line that has no line break. */
  rest(): string[] {
    return this.pending === '' ? [] : this.take('\n');
  }
}

/** The line as a terminal would show it. */
function printable(line: string): string {
  return line.replace(/\r$/, '').replace(SEQUENCE, '').replaceAll('\r', ' ').replace(STEERING, '\ufffd');
}

export type OutputMask = (line: string) => Redacted;

/** For the lines of one log, in their order. It is a second guard, for a secret that the task has fetched by itself. */
export function outputMask(): OutputMask {
  let isInKey = false;
  return (line) => {
    const isBody = isInKey && /(^|\s)[A-Za-z\d+/=]+\s?$|^\s*$|^(Proc-Type|DEK-Info):/.test(line.slice(-200));
    isInKey = isBody || /-----BEGIN [A-Z ]{0,30}PRIVATE KEY(?: BLOCK)?-----\s?$/.test(line);
    const shown = withoutLikelySecrets(isBody ? MASK : printable(line));
    return line.length > LONGEST_LINE ? redact(`${shown.slice(0, -UNSAFE_END)}…`, []) : shown;
  };
}

export const UNMASKED_OUTPUT: OutputMask = (line) =>
  redact(`${printable(line)}${line.length > LONGEST_LINE ? '…' : ''}`, SHOW_SECRETS);
