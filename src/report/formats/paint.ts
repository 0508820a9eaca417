import type { Tone } from './view.js';

export type Style = Tone | 'bold' | 'dim' | 'plain';

export type Paint = (style: Style, text: string) => string;

const CODES = { bad: 31, good: 32, warn: 33, info: 36, bold: 1, dim: 2 };

export function painter(color: boolean): Paint {
  return (style, text) => (color && text && style !== 'plain' ? `\x1b[${CODES[style]}m${text}\x1b[0m` : text);
}
