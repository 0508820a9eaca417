import { type LineAndColumn, offsetAt } from '../model/position.js';
import { LIMITS, pastLimit } from './limits.js';

interface Piece {
  readonly text: string;
  /** Its offset in the source: of the text itself if it was copied, else of the action that printed it. */
  readonly at: number;
  readonly copied: boolean;
}

/** A template's output, which remembers where each piece came from. */
export class Output {
  private readonly pieces: Piece[] = [];
  private length = 0;

  write(piece: Piece): void {
    this.length += piece.text.length;
    if (this.length > LIMITS.textLength) throw pastLimit('the length of the output', LIMITS.textLength);
    if (piece.text) this.pieces.push(piece);
  }

  toString(): string {
    return this.pieces.map((piece) => piece.text).join('');
  }

  /** The offset in the source that gave this place in the output; undefined if there is no output. */
  sourceOffset(place: LineAndColumn): number | undefined {
    let offset = offsetAt(this.toString(), place);
    for (const piece of this.pieces) {
      if (offset < piece.text.length || piece === this.pieces.at(-1)) return piece.at + (piece.copied ? offset : 0);
      offset -= piece.text.length;
    }
    return undefined;
  }
}
