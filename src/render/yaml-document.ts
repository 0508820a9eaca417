/** YAML within bounds. The library's cost goes by tokens, and that of the values by their size without aliases. */
import {
  Composer,
  type CST,
  type Document,
  isAlias,
  isMap,
  isNode,
  isPair,
  isScalar,
  Lexer,
  type Node,
  Parser,
  type Scalar,
} from 'yaml';
import { FileError, type Position, withoutStackTraces } from '../model/errors.js';
import { lineAndColumnFinder } from '../model/position.js';
import { counted, inMib, LIMITS } from './limits.js';
import type { Size } from './setting.js';

const OPTIONS = { merge: true, uniqueKeys: false, prettyErrors: false, logLevel: 'error' } as const;
/** The lexer's own marks, and spaces. */
// eslint-disable-next-line no-control-regex -- they are control characters
const NO_TOKEN = /^[\x02\x18\x1f ]?$/;

export interface YamlDocument {
  /** Each alias is replaced by the very node that it names. */
  readonly document: Document.Parsed;
  readonly size: Size;
  /** Where the value of each top-level key is written, and its text if it is a scalar. */
  readonly entries: ReadonlyMap<string, { readonly position: Position; readonly source: string | undefined }>;
}

/** `onValue` sees each scalar that is written as a value, and not as a key, once. */
export function parseYaml(file: string, text: string, onValue: (scalar: Scalar) => void): YamlDocument {
  const find = lineAndColumnFinder(text);
  const at = (offset: number): Position => ({ file, ...find(offset) });
  const written = { tokens: 0 };
  // The library goes on after a mistake, and a stack trace for each would take most of the time.
  const [document, another] = withoutStackTraces(() => {
    const [first, second] = new Composer(OPTIONS).compose(syntaxOf(text, written, at), true, text.length);
    return [first, second];
  });
  const [error] = document?.errors ?? [];
  // The library's messages can quote the text, which may hold secrets; its codes do not.
  if (error) throw new FileError(at(error.pos[0]), `not valid YAML: ${error.code.toLowerCase().replaceAll('_', ' ')}`);
  if (!document || another) throw new FileError(at(another?.range[0] ?? 0), 'not valid YAML: multiple docs');

  const pairs = isMap(document.contents) ? document.contents.items : [];
  const entries = new Map(
    pairs.flatMap(({ key, value }) => {
      if (!isScalar(key) || !isNode(value)) return [];
      const entry = { position: at(value.range?.[0] ?? 0), source: isScalar(value) ? value.source : undefined };
      return [[String(key), entry] as const];
    }),
  );
  const expanded = new Expander(at, onValue).expand(document.contents).size;
  return {
    document,
    entries,
    size: { tokens: Math.max(written.tokens, expanded.tokens), characters: expanded.characters },
  };
}

function* syntaxOf(text: string, written: { tokens: number }, at: (offset: number) => Position): Iterable<CST.Token> {
  const parser = new Parser();
  for (const lexeme of new Lexer().lex(text)) {
    if (!NO_TOKEN.test(lexeme)) written.tokens += tokensIn(lexeme);
    if (written.tokens > LIMITS.variableTokens) {
      const problem = `the file has more than the limit of ${counted(LIMITS.variableTokens, 'tokens')}`;
      throw new FileError(at(parser.offset), problem, 'Make it smaller.');
    }
    if (parser.stack.length > LIMITS.nesting + 2) throw tooDeep(at(parser.offset));
    yield* parser.next(lexeme);
  }
  yield* parser.end();
}

/** The library splits a scalar into its lines, and builds one in double quotes a character or an escape at a time. */
function tokensIn(lexeme: string): number {
  const quoted = lexeme.startsWith('"') ? (lexeme.length >> 5) + (occurrences(lexeme, '\\') >> 1) : 0;
  return 1 + occurrences(lexeme, '\n') + quoted;
}

/** After the first character. */
function occurrences(text: string, character: string): number {
  let count = 0;
  for (let at = text.indexOf(character, 1); at >= 0; at = text.indexOf(character, at + 1)) count++;
  return count;
}

function tooDeep(position: Position): FileError {
  return new FileError(position, `not valid YAML: nested deeper than the limit of ${LIMITS.nesting} levels`);
}

interface Expansion {
  readonly node: unknown;
  readonly size: Size;
  readonly depth: number;
}

/** Goes over each node once, and adds up what it would come to if every alias were written out. */
class Expander {
  /** Null while the node with that anchor is being gone through. */
  private readonly anchors = new Map<string, { expansion: Expansion | null }>();

  constructor(
    private readonly at: (offset: number) => Position,
    private readonly onValue: (scalar: Scalar) => void,
  ) {}

  expand(node: unknown): Expansion {
    if (!isNode(node)) return { node, size: { tokens: 1, characters: 0 }, depth: 0 };
    if (isAlias(node)) {
      const expansion = this.anchors.get(node.source)?.expansion;
      if (expansion) return expansion;
      throw new FileError(this.placeOf(node), 'not valid YAML: an alias has no anchor or refers to itself');
    }
    const anchored = { expansion: null as Expansion | null };
    if (node.anchor) this.anchors.set(node.anchor, anchored);
    anchored.expansion = isScalar(node)
      ? { node, size: { tokens: 1, characters: node.source?.length ?? 0 }, depth: 0 }
      : this.expandItems(node, node.items);
    return anchored.expansion;
  }

  private expandItems(node: Node, items: unknown[]): Expansion {
    const size = { tokens: 1, characters: 0 };
    let depth = 0;
    const take = (item: unknown, { isKey = false } = {}): unknown => {
      if (!isKey && isScalar(item)) this.onValue(item);
      const inner = this.expand(item);
      // A list or a map that is a key is also written out as text.
      const times = isKey && inner.depth > 0 ? 4 : 1;
      size.tokens += inner.size.tokens * times;
      size.characters += inner.size.characters * times;
      depth = Math.max(depth, inner.depth + 1);
      if (size.tokens > LIMITS.variableTokens || size.characters > LIMITS.variableCharacters)
        throw this.tooLarge(item, node);
      if (depth > LIMITS.nesting) throw tooDeep(this.placeOf(node));
      return inner.node;
    };
    items.forEach((item, index) => {
      if (isPair(item)) [item.key, item.value] = [take(item.key, { isKey: true }), take(item.value)];
      else items[index] = take(item);
    });
    return { node, size, depth: Math.max(1, depth) };
  }

  private tooLarge(item: unknown, around: Node): FileError {
    const limits = `${counted(LIMITS.variableTokens, 'keys and values')} or ${inMib(LIMITS.variableCharacters)}`;
    const position = this.placeOf(isNode(item) ? item : around);
    return new FileError(position, `its aliases expand past the limit of ${limits}`, 'Use fewer of them.');
  }

  private placeOf(node: Node): Position {
    return this.at(node.range?.[0] ?? 0);
  }
}
