import { DroverError } from '../../model/errors.js';
import { MASK, redact } from '../../model/secrets.js';
import { oneLine } from '../../model/text.js';
import type { Flags } from './flags.js';

const LEVELS = ['debug', 'info', 'warn', 'error', 'fatal'] as const;
type Level = (typeof LEVELS)[number];

/** Lines on stderr, for people or as JSON with Levant's field names. */
export class Log {
  /** Values from outside Git. They are masked in every line. */
  readonly secrets = new Set<string>();
  /** What the job holds that a template may have made of those. */
  made: readonly string[] = [];
  /** Says whether the job's id may be shown. */
  isOpen: (id: string) => boolean = () => true;
  jobId: string | undefined;
  private least: Level = 'info';
  private json = false;
  masks = true;

  configure(flags: Flags): void {
    this.json = choice(flags, 'log-format', ['human', 'json']) === 'json';
    this.least = choice(flags, 'log-level', LEVELS) ?? 'info';
    this.masks = !flags.isOn('show-secrets');
  }

  /** `fields` are for programs, and show only in JSON. */
  write(level: Level, text: string, fields: Readonly<Record<string, unknown>> = {}): void {
    if (LEVELS.indexOf(level) < LEVELS.indexOf(this.least)) return;
    const isHidden = this.masks && this.jobId !== undefined && !this.isOpen(this.jobId);
    const [id, hidden] = isHidden ? [MASK, [this.jobId ?? '']] : [this.jobId, []];
    const message = oneLine(this.masks ? redact(text, [...this.secrets, ...this.made, ...hidden]) : text);
    const time = new Date().toISOString().replace(/\.\d+/, '');
    const job = id === undefined ? '' : `${oneLine(id)}: `;
    const line = this.json
      ? JSON.stringify({ level, time, job_id: id, ...fields, message })
      : `${time} ${level.toUpperCase().padEnd(5)} ${job}${message}`;
    process.stderr.write(`${line}\n`);
  }
}

function choice<T extends string>(
  flags: Flags,
  name: 'log-format' | 'log-level',
  options: readonly T[],
): T | undefined {
  const given = flags.text(name);
  const found = options.find((option) => option === given?.toLowerCase());
  if (given === undefined || found) return found;
  throw new DroverError(`-${name} cannot be "${given}"`, `Choose from ${options.join(', ').toUpperCase()}.`);
}
