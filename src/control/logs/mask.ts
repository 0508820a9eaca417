/** Masks the output of one version's tasks. It works in turns, since an operator must go on answering meanwhile. */
import { type Redactor, redactorFor } from '../../decide/redactor.js';
import { printable, shownLine } from '../../decide/task-output.js';
import { finderInTurns } from '../../kinds/job/variable-values.js';
import { Excerpts, plainFormsOf } from '../../model/excerpts.js';
import type { Job } from '../../model/job.js';
import type { PublicText } from '../../model/public-text.js';
import type { Redacted } from '../../model/secrets.js';
import { eachInTurn, mapInTurn } from '../../timing/turns.js';

/** What a job's settings hold that does not stand in Git, and what does. */
export interface PrivateSettings {
  readonly values: readonly string[];
  readonly publicText: PublicText;
}

export class OutputMask {
  private readonly ofVariables = new Excerpts();
  private readonly added = new Map<string, Promise<unknown>>();

  private constructor(
    readonly redact: Redactor,
    private readonly ofSettings: Excerpts,
  ) {}

  static async of(job: Job, settings: PrivateSettings | null): Promise<OutputMask> {
    const values = settings?.values ?? [];
    const excerpts = new Excerpts((piece) => settings?.publicText.includes(piece) ?? false);
    await eachInTurn(values, 1, (value) => addForms(privatePart(value, settings?.publicText), excerpts));
    return new OutputMask(redactorFor([], job, await finderInTurns(values)), excerpts);
  }

  /** A value of a Variable. It stays masked from then on. */
  async add(value: string): Promise<void> {
    if (!this.added.has(value)) this.added.set(value, addForms(value, this.ofVariables));
    await this.added.get(value);
  }

  show(lines: readonly string[]): Promise<Redacted[]> {
    return mapInTurn(lines, (line) =>
      shownLine(line, this.redact, (text) => [...this.ofVariables.find(text), ...this.ofSettings.find(text)]),
    );
  }
}

/** From the first word that Git does not have to the last, or else all of it. */
function privatePart(value: string, publicText: PublicText | undefined): string {
  const words = [...value.matchAll(/\S+/g)].filter(([word]) => !publicText?.has(word));
  const last = words.at(-1);
  return last ? value.slice(words[0]?.index, last.index + last[0].length) : value;
}

function addForms(value: string, excerpts: Excerpts): Promise<unknown> {
  return mapInTurn(plainFormsOf(value), (form) => excerpts.add(form.split('\n').map(printable).join('\n')));
}
