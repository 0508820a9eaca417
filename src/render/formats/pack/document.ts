import { FileError, type Position } from '../../../model/errors.js';
import { inFile, positionFinder } from '../../edits.js';
import { type Item, readBody, sourceOf } from '../../hcl/body.js';
import { literalOf } from '../../hcl/literal.js';
import { type Scan, scan, type Span } from '../../hcl/scan.js';
import type { Setting } from '../../setting.js';

/** A pack's `metadata.hcl` or `variables.hcl`. What is not HCL throws a `FileError`. */
export class HclDocument {
  readonly scan: Scan;
  readonly at: (offset: number) => Position;

  constructor(file: string, text: string) {
    this.scan = scan(text);
    this.at = positionFinder(text, inFile(file));
  }

  /** Those of the file, or of a block. */
  items(span?: Span): readonly Item[] {
    const { items, error } = readBody(this.scan, span);
    if (error) throw new FileError(this.at(error.offset), error.message);
    return items;
  }

  setting({ span, offset }: Item): Setting {
    return { value: literalOf(this.scan, span), hcl: sourceOf(this.scan, span), position: this.at(offset) };
  }
}
