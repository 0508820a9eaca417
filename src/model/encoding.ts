import { FileError } from './errors.js';
import { decodeText } from './text.js';

/**
 * A file in a legacy code page decodes with U+FFFD for each accented letter, and would be deployed so. A line that is
 * only a comment may have them, as Nomad allows.
 */
export function encodingError(file: string, bytes: Uint8Array, text: string): FileError | undefined {
  if (!text.includes('\ufffd') || isUnicode(bytes)) return undefined;
  const index = text.split('\n').findIndex((line) => line.includes('\ufffd') && !/^\s*(#|\/\/)/.test(line));
  if (index < 0) return undefined;
  return new FileError({ file, line: index + 1 }, 'this line is not UTF-8', 'Save the file as UTF-8.');
}

function isUnicode(bytes: Uint8Array): boolean {
  const [first = 0, second = 0] = bytes;
  // UTF-16, by its BOM.
  if (first >= 0xfe && second >= 0xfe) return true;
  try {
    new TextDecoder('utf-8', { fatal: true }).decode(bytes);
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
