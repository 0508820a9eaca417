/** Lets a later diff know the value of an ordinary `--var`, such as a tag, though the ledger keeps no value. */
import type { GivenValues } from '../model/desired.js';
import { type JobKey, keyText } from '../model/identity.js';
import { digest } from './hash.js';

/** What a number, an image or a placement rule could show. */
const SHOWABLE = /^[\w./:@-]{1,300}$/;

export function flagMark(key: JobKey, value: string): string {
  return digest(`${keyText(key)}\0${value}`).slice(0, 8);
}

export function givenValues(key: JobKey, secrets: readonly string[], flagValues: readonly string[]): GivenValues {
  const flags = secrets.filter((value) => flagValues.includes(value));
  return {
    arePrivate: flags.length < secrets.length,
    flagMarks: flags.filter((value) => SHOWABLE.test(value)).map((value) => flagMark(key, value)),
  };
}
