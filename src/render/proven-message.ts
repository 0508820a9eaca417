/**
 * A render can make anything of a value from outside Git, and its messages quote what it made. No search for the value
 * finds that, so such a message keeps only what is proved to be public.
 */
import type { PublicText } from '../model/public-text.js';
import { findSecrets } from '../model/secret-search.js';
import { MASK, redact, type Redacted } from '../model/secrets.js';
import { truncate } from '../model/text.js';
import { isTerm, wordingIn } from './wording.js';

export interface Evidence {
  /** Never shown, wherever else they stand. */
  readonly secrets: readonly string[];
  readonly publicText: PublicText;
  /** The names that a position may have. */
  readonly files: readonly string[];
  /** How to see what is masked, if not with `drover render`. */
  readonly hint?: string;
}

/** It bounds the work, and leaves room in a summary for the hint. */
const LONGEST_MESSAGE = 1200;
const HINT = 'Run drover render with --show-secrets to see what is masked.';

/** Stands in for each character that is accounted for. */
const DONE = '\0';
const QUOTED = /"((?:[^"\\]|\\.)*)"/g;
/** A run of what is left, up to the next break in the sentence and without the signs around it. */
const CLAUSE = /[^\0\s"(){},.:;?](?:(?:(?![,.:;] | \()[^\0"])*[^\0\s"(){},.:;?])?/g;
/** A variable of a pack's dependency, whose alias and name stand in different files. */
const ADDRESS = /^[a-z][\w-]*(\.[a-z][\w-]*)+$/i;

export function provenMessage(whole: string, evidence: Evidence): Redacted {
  const message = truncate(whole.replaceAll(DONE, ' '), LONGEST_MESSAGE);
  const left = message.split('');
  const hidden = left.map(() => false);
  for (const [start, end] of wordingIn(message)) left.fill(DONE, start, end);
  // Quoted text is judged whole, unless all of it is part of a phrase.
  for (const { 0: quoted, 1: inside = '', index } of message.matchAll(QUOTED)) {
    const [start, end] = [index + 1, index + quoted.length - 1];
    const isWording = left.slice(index, end + 1).every((character) => character === DONE);
    if (!isWording && !isPublic(inside.replace(/\\(["\\])/g, '$1'), evidence)) hidden.fill(true, start, end);
    left.fill(DONE, index, end + 1);
  }
  for (const { 0: clause, index } of left.join('').matchAll(CLAUSE)) {
    if (!isProven(clause, evidence)) hidden.fill(true, index, index + clause.length);
  }
  for (const [start, end] of findSecrets(message, evidence.secrets)) hidden.fill(true, start, end);
  if (!hidden.includes(true)) return redact(message, []);
  const kept = hidden.map((isHidden, at) => (isHidden ? (hidden[at - 1] ? '' : MASK) : message[at])).join('');
  return redact(`${kept}${/[.?]$/.test(kept) ? '' : '.'} ${evidence.hint ?? HINT}`, []);
}

/** A term may stand on either side of what is quoted, as in "Duplicate update block" and "from vars.hcl:4:1". */
function isProven(clause: string, evidence: Evidence): boolean {
  const unless = (whole: string, word: string): string => (isTerm(word) ? '' : whole);
  const core = clause.replace(/^(\w+) /, unless).replace(/ (\w+)$/, unless);
  return isPublic(clause, evidence) || isPublic(core, evidence);
}

function isPublic(text: string, evidence: Evidence): boolean {
  const isWritten = (some: string): boolean => evidence.publicText.has(some);
  if (isTerm(text) || isFile(text, evidence) || isWritten(text)) return true;
  return ADDRESS.test(text) && text.split('.').every(isWritten);
}

/** With or without its line and column. */
function isFile(text: string, { files }: Evidence): boolean {
  return files.includes(text.replace(/(:\d+){1,2}$/, ''));
}
