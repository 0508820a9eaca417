import { isBad, isGood } from '../../model/outcome.js';
import { entryLabel, type JobResult, type Progress } from '../../model/report.js';
import { oneLine } from '../../model/text.js';
import { painter, type Paint } from '../../report/formats/paint.js';
import { useColor } from './color.js';
import { liveLines } from './live-lines.js';
import { outcomeStyle } from './results.js';

const REDRAW_MS = 100;
/** Each write wakes whoever reads the pipe, so in a flood of lines, they wait this long for each other. */
const GATHER_MS = 50;
const FLOOD = 100;

/**
 * Rollouts as they go: redrawn in place on a terminal, and a plain line per change elsewhere. The cursor is never
 * hidden, so a process that is killed leaves the terminal as it found it.
 */
export class ProgressView {
  readonly #stream: NodeJS.WriteStream;
  readonly #paint: Paint;
  readonly #rollouts = new Map<string, Progress>();
  /** The reasons that each rollout has shown. */
  readonly #told = new Map<string, Set<string>>();
  #isLive: boolean;
  #timer: NodeJS.Timeout | undefined;
  /** The live lines now on the screen. */
  #drawn: readonly string[] = [];
  readonly #gathered: string[] = [];

  constructor(stream: NodeJS.WriteStream, env: NodeJS.ProcessEnv) {
    this.#stream = stream;
    this.#paint = painter(useColor(stream, env));
    // Some CI systems give a job a terminal, and then keep every redraw in its log.
    this.#isLive = stream.isTTY === true && env.TERM !== 'dumb' && (!env.CI || env.CI === 'false');
  }

  /** `label` is the job's `entryLabel`, by which `finished` knows it again. */
  progress(label: string, progress: Progress): void {
    const name = oneLine(label);
    const previous = this.#rollouts.get(name);
    this.#rollouts.set(name, progress);
    if (this.#isLive) this.#timer ??= setInterval(() => this.#redraw(), REDRAW_MS).unref();
    const isNews = progress.phase !== 'queued' && (!previous || stateText(previous) !== stateText(progress));
    this.#print([
      ...(isNews && !this.#isLive ? [`${name}: ${stateText(progress)}`] : []),
      ...this.#untold(name, progress.reasons).map((reason) => `${this.#paint('warn', '!')} ${name}: ${reason}`),
    ]);
  }

  /** Says nothing of a job that was simply unchanged. `stderrTail` is the end of a failed task's log. */
  finished(result: JobResult, stderrTail: readonly string[] = []): void {
    const { outcome } = result;
    const name = oneLine(entryLabel(result));
    const wasFollowed = (this.#rollouts.get(name)?.phase ?? 'queued') !== 'queued';
    const reasons = isGood(outcome) ? [] : this.#untold(name, result.reasons);
    this.#rollouts.delete(name);
    this.#told.delete(name);
    if (outcome === 'unchanged' && !wasFollowed) return;
    const style = outcomeStyle(outcome);
    const mark = isGood(outcome) ? '✓' : isBad(outcome) ? '✗' : '…';
    this.#print([
      `${this.#paint(style, mark)} ${name}: ${this.#paint(style, outcome)}${afterOutcome(result)}`,
      ...reasons.map((reason) => `  ${this.#paint('dim', '↳')} ${reason}`),
      ...stderrTail.map((line) => this.#paint('dim', `  stderr │ ${oneLine(line)}`)),
    ]);
  }

  notice(text: string): void {
    this.#print([oneLine(text)]);
  }

  /** Takes the live lines off the screen. Whatever comes later is printed plainly. */
  close(): void {
    clearInterval(this.#timer);
    this.#isLive = false;
    this.#rollouts.clear();
    this.#replace(this.#gathered.splice(0), []);
  }

  #untold(name: string, reasons: readonly string[]): string[] {
    if (reasons.length === 0) return [];
    const told = this.#told.get(name) ?? new Set();
    this.#told.set(name, new Set([...told, ...reasons]));
    return [...new Set(reasons)].filter((reason) => !told.has(reason)).map(oneLine);
  }

  /** Lines that stay. The live ones come back below them with the next redraw. */
  #print(lines: readonly string[]): void {
    if (lines.length === 0) return;
    const flush = (): void => this.#replace(this.#gathered.splice(0), []);
    const isFirst = this.#gathered.push(...lines) === lines.length;
    if (this.#rollouts.size < FLOOD) flush();
    else if (isFirst) setTimeout(flush, GATHER_MS).unref();
  }

  #redraw(): void {
    const size = { columns: this.#stream.columns || 80, rows: this.#stream.rows || 24 };
    const lines = liveLines(this.#rollouts, { ...size, now: Date.now(), paint: this.#paint });
    if (lines.join('\n') !== this.#drawn.join('\n')) this.#replace([], lines);
  }

  #replace(lasting: readonly string[], live: readonly string[]): void {
    const erase = this.#drawn.length > 0 ? `\r\x1b[${this.#drawn.length}A\x1b[J` : '';
    const text = erase + [...lasting, ...live].map((line) => `${line}\n`).join('');
    this.#drawn = live;
    if (text) this.#stream.write(text);
  }
}

function stateText({ phase, healthy, desired }: Progress): string {
  return desired > 0 ? `${phase}, ${healthy}/${desired} healthy` : phase;
}

/** "deployed v3" is not introduced by "deployed". */
function afterOutcome({ outcome, summary }: JobResult): string {
  const text = oneLine(summary);
  return text.startsWith(outcome) ? text.slice(outcome.length) : `: ${text}`;
}
