/**
 * A template pastes a value into the job's text, where the parser may take it apart and quote a piece of it. No search
 * for the whole value finds that.
 */
import { MASK } from '../model/secrets.js';

const WORD = /[\p{L}\p{N}_]+(?:-[\p{L}\p{N}_]+)*/gu;
/** What HCL would evaluate. */
const EXPRESSION = /[$%]\{[^}]{0,1000}/g;
const REFERENCE = /\$\{(?:var\.)?([\w.-]{1,210})\}/g;
const QUOTED = /"((?:[^"\\\n]|\\.){1,1000})"/g;

function lettersOf(text: string): string {
  return text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
}

/** The names that Nomad and Drover quote of their own accord are plain words. Base64, hex and digests are not. */
function mayBeEncoded(text: string): boolean {
  return (text.match(/[\p{L}\p{N}]+/gu) ?? []).some(
    (word) => !/^\p{Ll}*(\p{Lu}\p{Ll}{2,})*$|^\p{Lu}+$|^.{1,3}$/u.test(word),
  );
}

/** `values` come from outside Git, and `written` are the texts of the job's own files. */
export function withoutPieces(message: string, values: readonly string[], written: readonly string[]): string {
  if (values.length === 0) return message;
  const isWritten = (piece: string, before = '(?<![\\w-])'): boolean => {
    const pattern = new RegExp(`${before}${piece.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')}(?![\\w-])`);
    return written.some((text) => pattern.test(text));
  };
  const folded = values.map((value) => value.toLowerCase());
  const bare = values.map(lettersOf);
  const isPiece = (text: string): boolean =>
    folded.some((value) => value.includes(text.toLowerCase())) ||
    (lettersOf(text) !== '' && bare.some((value) => value.includes(lettersOf(text))));
  const expressions = folded.flatMap((value) => value.match(EXPRESSION) ?? []);
  const evaluated = new Set(expressions.flatMap((one) => one.match(WORD) ?? []));
  const hideQuoted = (whole: string, inside: string): string => {
    const meant = inside.replace(/\\(["\\])/g, '$1');
    const isSuspect = [inside, meant].some(isPiece) || mayBeEncoded(meant);
    const isHidden = evaluated.has(meant.toLowerCase()) || (isSuspect && !isWritten(meant));
    return isHidden ? `"${MASK}"` : whole;
  };
  return (
    message
      // A template may have respelt the value, so a reference needs proof that the files have it.
      .replace(REFERENCE, (whole, name: string) => (isWritten(name, '\\$\\{\\s*') ? whole : `\${${MASK}}`))
      .replace(QUOTED, hideQuoted)
      .replace(WORD, (word) => (evaluated.has(word.toLowerCase()) && /\D/.test(word) && !isWritten(word) ? MASK : word))
  );
}
