/** Every `at` is an offset into the template's source. */
export interface Located {
  readonly at: number;
}

export type Operand = Located &
  (
    | { readonly kind: 'literal'; readonly value: string | boolean | bigint | number | null }
    | { readonly kind: 'dot' }
    | { readonly kind: 'variable' | 'function'; readonly name: string }
    | { readonly kind: 'group'; readonly pipeline: Pipeline }
    | { readonly kind: 'fields'; readonly of: Operand; readonly names: readonly string[] }
  );

export interface Command {
  readonly head: Operand;
  readonly args: readonly Operand[];
}

export interface Pipeline extends Located {
  /** The variables left of `:=` or `=`. */
  readonly targets: readonly string[];
  readonly declares: boolean;
  readonly commands: readonly Command[];
}

export interface Branch extends Located {
  readonly pipeline: Pipeline;
  readonly body: readonly Node[];
}

/** An `else if` or `else with` is a further branch, so a long chain of them is not deep. A range has one branch. */
export interface Control extends Located {
  readonly kind: 'if' | 'with' | 'range';
  readonly branches: readonly [Branch, ...Branch[]];
  readonly otherwise: readonly Node[];
}

export type Node =
  | Control
  | (Located &
      (
        | { readonly kind: 'text'; readonly text: string }
        | { readonly kind: 'action'; readonly pipeline: Pipeline }
        | { readonly kind: 'template'; readonly name: string; readonly pipeline?: Pipeline }
        | { readonly kind: 'break' | 'continue' }
      ));

export interface Template {
  readonly body: readonly Node[];
  readonly definitions: ReadonlyMap<string, readonly Node[]>;
}

/** A mistake in a template, with its place in the source. */
export class TemplateError extends Error {
  constructor(
    readonly at: number,
    problem: string,
    readonly hint?: string,
  ) {
    super(problem);
  }
}
