/** A pack's `variables.hcl`. */
import { FileError, type Position } from '../../../model/errors.js';
import { attribute, blocks, type Item } from '../../hcl/body.js';
import type { Setting } from '../../setting.js';
import { HclDocument } from './document.js';
import { requireKnown } from './metadata.js';
import { ANY, readType, type Type } from './types.js';

export interface Declaration {
  readonly name: string;
  readonly position: Position;
  readonly type: Type;
  readonly default: Setting | undefined;
  readonly validations: readonly Validation[];
}

export interface Validation {
  /** An expression. */
  readonly condition: string;
  readonly message: string;
  readonly position: Position;
}

/** Of two with one name, the later counts, as it does for Nomad Pack. */
export function readDeclarations(file: string, text: string): Declaration[] {
  const document = new HclDocument(file, text);
  const items = document.items();
  const [written] = blocks(items, 'nomad_variable');
  if (written) {
    const hint = 'Move it to a [[resources]] entry of the kind "variable".';
    throw new FileError(document.at(written.offset), "Drover does not write a pack's nomad_variable", hint);
  }
  requireKnown(document, items, ['variable']);
  const declarations = items.map((item) => readDeclaration(document, item));
  return [...new Map(declarations.map((one) => [one.name, one])).values()];
}

function readDeclaration(document: HclDocument, { labels, span, offset }: Item): Declaration {
  const position = document.at(offset);
  const [name = ''] = labels;
  if (labels.length !== 1 || !/^[\p{ID_Start}_][\p{ID_Continue}-]*$/u.test(name)) {
    const hint = 'Write variable "NAME" { }, with letters, digits, "-" and "_" in the name.';
    throw new FileError(position, 'this variable has no name that a template could use', hint);
  }
  const items = document.items(span);
  requireKnown(document, items, ['type', 'default', 'description', 'validation']);
  const [type, fallback] = [attribute(items, 'type'), attribute(items, 'default')];
  return {
    name,
    position,
    type: type ? readType(document, type.span) : ANY,
    default: fallback && document.setting(fallback),
    validations: blocks(items, 'validation').map((block) => readValidation(document, block)),
  };
}

function readValidation(document: HclDocument, { span, offset }: Item): Validation {
  const [position, items] = [document.at(offset), document.items(span)];
  const [condition, message] = ['condition', 'error_message'].map((name) => {
    const item = attribute(items, name);
    return item && document.setting(item);
  });
  if (condition?.hcl === undefined) throw new FileError(position, 'this validation has no condition', 'Add one.');
  return { condition: condition.hcl, message: typeof message?.value === 'string' ? message.value : '', position };
}
