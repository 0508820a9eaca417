/** The fixed wording of a render's messages. A sentence that is missing here is masked, so a gap is never a leak. */
import type { Span } from '../model/escapes.js';

/** The strings in Drover's source, one to a line. `scripts/wording.js` collects them for the build. */
declare const DROVER_WORDING: string | undefined;

/** What Nomad's parser says around the text that it quotes. Phrases end at a `|` or at the end of a line. */
const PARSER = `
Unsupported argument|An argument named|is not expected here|Did you mean|Unsupported block type|Blocks of type
are not expected here|Did you mean to define a block of type|Did you mean to define argument
If so, use the equals sign to assign it a value|Missing required argument|but no definition was found
Attribute redefined|The argument|was already set|Each argument may be set only once|Duplicate|block|Only one
block is allowed|Another was defined|Extraneous label for|No labels are expected for|Missing name for|blocks
All|Blocks are not allowed here|Unexpected|Argument or block definition required
Argument definition required|An argument or block definition is required here
To set an argument, use the equals sign "=" to introduce the argument value|Invalid argument name
Argument names must not be quoted|Invalid block definition|Invalid single-argument block definition
Either a quoted string block label or an opening brace ("{") is expected here|Unclosed configuration block
The equals sign "=" indicates an argument definition, and must not be used when defining a block
A block definition must have block content delimited by "{" and "}", starting on the same line as the block header
Missing newline after argument|An argument definition must end with a newline|Missing newline after block definition
A block definition must end with a newline|Unexpected comma after argument
Argument definitions must be separated by newlines, not commas|Invalid character|Invalid character encoding
This character is not used within the language|Single quotes are not valid|Unsupported operator
Invalid multi-line string|Quoted strings may not be split over multiple lines|Invalid escape sequence|The symbol
is not a valid escape sequence selector|Invalid string literal|Invalid number literal|Unterminated template string
No closing marker was found for the string|Invalid expression|Missing expression
Expected the start of an expression, but found an invalid expression token|Missing item separator
Expected a comma to mark the beginning of the next item|Missing key/value separator
Expected an equals sign ("=") to mark the beginning of the attribute value|Missing attribute separator
Expected a newline or comma to mark the beginning of the next attribute|Missing argument separator
A comma is required to separate each function argument from the next|Missing false expression in conditional
Unbalanced parentheses|Invalid attribute name|An attribute name is required after a dot|Invalid 'for' expression
Extra characters after interpolation expression
Expected a closing brace to end the interpolation expression, but found extra characters
Invalid template control keyword|is not a valid template control keyword|Invalid template directive|Unknown variable
There is no variable named|Variables not allowed|Variables may not be used here|Unset variable|Undefined variable
Duplicate variable|Invalid value for variable|Invalid default value for variable|Invalid type specification
The value for|is not compatible with the variable's type constraint|This default value
This was checked by the validation rule|Unsupported attribute|This object does not have an attribute named
This value does not have any attributes|Can't access attributes on a primitive-typed value
Attempt to get attribute from null value|Attempt to index null value|Invalid index
The given key does not identify an element in this collection value|This value does not have any indices
Missing map element|This map does not have an element with the key|Iteration over non-iterable value
Iteration over null value|Invalid dynamic for_each value|Duplicate object key|Invalid operand|Unsuitable value for
left operand|right operand|Operation failed|Incorrect condition type|The condition expression must be of type bool
Inconsistent conditional result types|The true and false result expressions must have consistent types
Invalid template interpolation value|Cannot include the given value in a string template|The expression result is null
Cannot include a null value in a string template|Call to unknown function|There is no function named
Function calls not allowed|Invalid function argument|Error in function call|Call to function|failed
Not enough function arguments|Too many function arguments|Function|argument must not be null
cannot parse|as a base|integer|cannot convert|invalid character|invalid CIDR|failed to decode base64 data
Incorrect attribute value type|Inappropriate value for attribute|Unsuitable value type|Unsuitable value
Unsuitable duration value|value must be known|null value is not allowed|value must be a whole number|element|attribute
is required|time: invalid duration|time: missing unit in duration|time: unknown unit|in duration
may not be defined more than once|Another definition is defined|expected a string but found
`;

const TYPE = '(?:(?:list|map|set) of )*(?:string|number|bool|object|tuple|list|map|set|dynamic)';
/** Sentences whose gaps hold a name of Nomad's schema, a type or a count, and never the job's text. */
const WITH_GAPS = new RegExp(
  [
    '(?<=is not expected here|are not expected here|no function named "\\w{1,80}")\\. Did you mean "\\w+"\\?',
    'The argument "\\w+" is required',
    'Invalid value for "\\w+" parameter',
    '(?<=argument\\(s\\)\\. )Missing value for "\\w+"',
    'blocks must have \\d+ labels',
    `(?:an? )?${TYPE} (?:is )?required(?:, but have ${TYPE})?`,
    '(?:takes|expects)(?: only| at least| at most)? \\d+(?: to \\d+)? argument(?:s|\\(s\\))?(?:, but got \\d+)?',
    'argument \\d+ must be',
    'limit of [\\d,]+(?: \\w+)?',
    '(?<=; )and \\d+ more$',
  ].join('|'),
  'g',
);

interface Wording {
  /** Two words or more, which are taken for the program's wherever they stand. */
  readonly phrases: readonly string[];
  /** One word, such as a type or a function's name. */
  readonly terms: ReadonlySet<string>;
}

let wording: Wording | undefined;

function readWording(): Wording {
  const own = typeof DROVER_WORDING === 'string' ? DROVER_WORDING.split('\n') : [];
  const all = [...own, ...PARSER.split(/[|\n]/)];
  const isPhrase = (text: string): boolean => /[a-z]\S* .*[a-z]/i.test(text);
  const terms = all.filter((text) => !isPhrase(text)).map((text) => text.replace(/^[\s"(),.:;]+|[\s"(),.:;?]+$/g, ''));
  return { phrases: all.filter(isPhrase), terms: new Set(terms) };
}

export function isTerm(word: string): boolean {
  return (wording ??= readWording()).terms.has(word);
}

/** Where the message has fixed wording. A phrase does not count if it starts or ends inside a word. */
export function wordingIn(message: string): Span[] {
  const spans = [...message.matchAll(WITH_GAPS)].map(({ 0: text, index }): Span => [index, index + text.length]);
  for (const phrase of (wording ??= readWording()).phrases) {
    for (let at = message.indexOf(phrase); at >= 0; at = message.indexOf(phrase, at + 1)) {
      spans.push([at, at + phrase.length]);
    }
  }
  const isInWord = (at: number): boolean => at > 0 && /^[\p{L}\p{N}]{2}$/u.test(message.slice(at - 1, at + 1));
  return spans.filter((span) => !span.some(isInWord));
}
