/** Decides what a diff may show. Text is masked unless it is known to be public. */
import type { PublicText } from '../model/public-text.js';
import type { Change } from '../model/report.js';
import { findSecrets } from '../model/secret-search.js';
import { looksSecret, MASK, redact, type Redacted, SHOW_SECRETS } from '../model/secrets.js';
import { plural } from '../model/text.js';
import { isFreeForm, type Path, pathText, type RawChange } from './changes-words.js';
import { provenPieces } from './mask-pieces.js';
import { continuedSecrets, scrub } from '../model/secret-shapes.js';

export interface Masking {
  readonly publicText: PublicText;
  /** The values that this render took from outside Git. */
  readonly secrets: readonly string[];
  /** Those of them that a harmless field may show: a `--var` under an ordinary name, such as an image's tag. */
  readonly flagValues: readonly string[];
  /** False for a job that is not this source's, of which no live value is shown. */
  readonly showsLive: boolean;
  readonly showSecrets: boolean;
  /** Set if the live job may hold values from outside Git, which need not be among `secrets`. */
  readonly privateLive?: { readonly wasFlag: (text: string) => boolean };
  /** The live job may hold an ordinary `--var`. */
  readonly hadOutside?: boolean;
  readonly mostLines?: number;
}

/** A short number, a boolean or a duration. A longer number could be a PIN or an account. */
const PLAIN = /^(-?\d{1,6}(\.\d{1,3})?|true|false|(\d{1,6}(h|m|s|ms|ns)){1,5})$/;

/** Three digits are too few to hide a secret, in a field of Nomad's own. */
const SLIGHT = /^\D*(\d\D*){0,3}$/;

/** Fields that say where and how a job runs. */
const HARMLESS = new Set(['driver', 'datacenters', 'node_pool', 'constraint', 'affinity']);
/** Fields for which Nomad takes one of a few words, and fills in a default that no file states. */
const CHOICE = /^(type|(address_|change_)?mode|health_check|delay_function|on_update|provider|hook)$/;
const CHOICES = new Set(
  `service batch system sysbatch http tcp grpc script host csi bridge none auto alloc alloc_ipv6 driver restart noop signal
  fail delay checks task_states manual constant exponential fibonacci require_healthy ignore ignore_warnings consul nomad
  prestart poststart poststop any file dir horizontal node controller monolith local remote`.split(/\s+/),
);
/** A registry, a name, a tag and a digest. Credentials would need an `@` before the name. */
const IMAGE = /^[\w./:-]+(@sha256:[\da-f]{64})?$/;
/** The usual keys of a driver's `config`, which are no words of the user's. */
const DRIVER_KEY = /^(image|command|args|entrypoint|ports|volumes|labels|network_mode|privileged|work_dir)$/;

/** Two masked lines would look the same, and a line diff would then miss that one has changed. */
const CHANGED_LINE = { old: '(masked, old)', new: '(masked, new)' } as const;

/** For the texts in changes, both sides together. Each line is judged by itself, which takes time. */
export const DIFF_LINES = { ofJob: 30_000, ofPass: 100_000, free: 400 } as const;

type Side = keyof typeof CHANGED_LINE;

/** The changes as they may be shown, to anyone who can read a log or a pull request. */
export function maskChanges(changes: readonly RawChange[], masking: Masking): Change[] {
  const { secrets, flagValues, showsLive, showSecrets } = masking;
  const rules = { ...masking, strict: secrets.filter((secret) => !flagValues.includes(secret)) };
  const finish = (text: string): Redacted => (showSecrets ? redact(text, SHOW_SECRETS) : redact(scrub(text), []));
  let room = masking.mostLines ?? DIFF_LINES.ofJob;
  return changes.map((change) => {
    const lines = { old: linesIn(change.old), new: linesIn(change.new) };
    const fits = lines.old + lines.new <= room;
    if (fits) room -= lines.old + lines.new;
    const side = (which: Side): Redacted | null => {
      const value = change[which];
      if (value === null) return null;
      if (!fits) return redact(`(${plural(Math.max(1, lines[which]), 'line')}, not shown)`, []);
      return finish(showSecrets ? value : shownValue(change, which, value, rules));
    };
    return {
      path: redact(
        pathText(showSecrets ? change.steps : shownPath(change.steps, masking)),
        showSecrets ? SHOW_SECRETS : [],
      ),
      kind: change.kind,
      old: change.old === null || showsLive || showSecrets ? side('old') : finish(MASK),
      new: side('new'),
    };
  });
}

/** 0 for a value on one line. */
export function linesIn(text: string | null): number {
  let count = 0;
  for (let at = text?.indexOf('\n') ?? -1; text && at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** Whether the text of an earlier commit could let more of these changes be shown. */
export function hidesLiveText(changes: readonly Change[]): boolean {
  return changes.some(({ path, old }) => path.includes(MASK) || old?.includes(MASK) || old?.includes(CHANGED_LINE.old));
}

function isPublic(text: string, { publicText, secrets }: Masking): boolean {
  return publicText.has(text) && !holdsAny(text, secrets);
}

function holdsAny(text: string, secrets: readonly string[]): boolean {
  return secrets.includes(text) || findSecrets(text, secrets).length > 0;
}

/** A block's label is the user's text, and so is a key in `env`, `meta` or `config`. */
function shownPath(path: Path, masking: Masking): Path {
  return path.map(({ word, label }, index) => {
    const key = word.replace(/(\[\d+\])+$/, '');
    const isNomads = !isFreeForm(path.slice(0, index)) || DRIVER_KEY.test(key);
    return {
      word: isNomads || isPublic(key, masking) ? word : MASK,
      label: label && (isPublic(label, masking) ? scrub(label) : MASK),
    };
  });
}

type Rules = Masking & { readonly strict: readonly string[] };

function shownValue(change: RawChange, side: Side, value: string, rules: Rules): string {
  if (value === '') return value;
  const { steps } = change;
  const isOwnNumber = PLAIN.test(value) && !isFreeForm(steps.slice(0, -1));
  if (isOwnNumber && SLIGHT.test(value) && findSecrets(value, rules.strict).length === 0) return value;
  if (!isOwnNumber && change.keys.some(looksSecret)) return MASK;
  // Under a key that nobody has put into Git, even a short number may be a PIN.
  if (PLAIN.test(value) && !isOwnNumber && shownPath(steps, rules).at(-1)?.word === MASK) return MASK;
  if (!PLAIN.test(value) && !isHarmless(steps, value)) {
    return value.includes('\n') ? shownLines(change, side, value, rules) : isPublic(value, rules) ? value : MASK;
  }
  // A release is named by a number or in an image. Any other flag may be a secret under an ordinary name.
  const showsFlags = PLAIN.test(value) || steps.at(-1)?.word === 'image';
  const strict = showsFlags ? rules.strict : rules.secrets;
  // A template can make anything of a secret, and the live side may hold what it made of the one before.
  const isInDoubt =
    strict.length > 0 || (side === 'old' && (rules.privateLive !== undefined || (!showsFlags && rules.hadOutside)));
  // Nor is it known what a number means that someone has put into a task's arguments or environment by hand.
  const mayBePin = side === 'old' && !rules.hadOutside && !isOwnNumber && /^\d{4,}$/.test(value);
  if (!holdsAny(value, strict) && (!(isInDoubt || mayBePin) || isNomadsWord(steps, value))) return value;
  const isFlag = (text: string): boolean =>
    showsFlags && (rules.flagValues.includes(text) || (side === 'old' && (rules.privateLive?.wasFlag(text) ?? false)));
  return provenPieces(value, { ...rules, strict, isFlag });
}

function shownLines(change: RawChange, side: Side, value: string, rules: Rules): string {
  const other = side === 'old' ? change.new : change.old;
  const lines = value.split('\n');
  const secretLines = new Set([...linesWithSecrets(value, rules.secrets), ...continuedSecrets(lines)]);
  let others: ReadonlySet<string> | undefined;
  return lines
    .map((line, index) => {
      const isOpen = !secretLines.has(index) && rules.publicText.has(line);
      const isSame = other === null || !rules.showsLive || (others ??= new Set(other.split('\n'))).has(line);
      if (!isOpen) return isSame ? MASK : CHANGED_LINE[side];
      return isSame ? line : redact(scrub(line), []).replaceAll(MASK, CHANGED_LINE[side]);
    })
    .join('\n');
}

function isHarmless(path: Path, value: string): boolean {
  const [word = '', parent] = [path.at(-1)?.word, path.at(-2)?.word];
  if (word === 'image' && parent === 'config') return IMAGE.test(value);
  return (!isFreeForm(path) && HARMLESS.has(word)) || isChoice(path, value);
}

function isChoice(path: Path, value: string): boolean {
  return !isFreeForm(path) && CHOICE.test(path.at(-1)?.word ?? '') && CHOICES.has(value);
}

/** It need stand in no file. */
function isNomadsWord(path: Path, value: string): boolean {
  return /^(true|false|default|\*)$/.test(value) || isChoice(path, value);
}

/** The whole text is searched at once, since a secret may span lines. */
function linesWithSecrets(text: string, secrets: readonly string[]): Set<number> {
  const found = new Set<number>();
  let [line, at] = [0, 0];
  for (const [start, end] of findSecrets(text, secrets)) {
    for (; at < end; at++) {
      if (text[at] === '\n') line++;
      else if (at >= start) found.add(line);
    }
  }
  return found;
}
