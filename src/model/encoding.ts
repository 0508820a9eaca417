import { getBOMEncoding, TextDecoder } from '@exodus/bytes/encoding-lite.js';
import { FileError } from './errors.js';
import { lineAndColumn } from './position.js';
import { decodeText } from './text.js';

/**
 * A file in a legacy code page decodes with U+FFFD for each accented letter, and would be deployed so. A line that is
 * only a comment may have them, as Nomad allows.
 */
export function encodingError(file: string, bytes: Uint8Array, text: string): FileError | undefined {
  if (!text.includes('\ufffd') || isUnicode(bytes)) return undefined;
  const lost = /(?<![^\n])(?![^\S\n]*(?:#|\/\/))[^\n\ufffd]*\ufffd/.exec(text);
  if (!lost) return undefined;
  const { line } = lineAndColumn(text, lost.index);
  return new FileError({ file, line }, 'this line is not UTF-8', 'Save the file as UTF-8.');
}

function isUnicode(bytes: Uint8Array): boolean {
  try {
    new TextDecoder(getBOMEncoding(bytes) ?? 'utf-8', { fatal: true }).decode(bytes);
    return true;
  } catch {
    return false;
  }
}

/** As `decodeText`, but refuses a file whose letters would be lost. */
export function decodeFile(file: string, bytes: Uint8Array): string {
  const text = decodeText(bytes);
  const error = encodingError(file, bytes, text);
  if (error) throw error;
  return text;
}
