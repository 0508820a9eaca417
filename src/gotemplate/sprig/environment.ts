import { fn, type FunctionTable } from '../functions.js';
import { COST } from '../limits.js';

/** Sprig's functions that read environment variables. `read` may throw to refuse one. */
export function environmentFunctions(read: (name: string) => string | undefined): FunctionTable {
  const valueOf = (name = ''): string => (name && read(name)) ?? '';
  return {
    env: fn(['string'], (name) => valueOf(name)),
    expandenv: fn(['string'], (text, { budget }) =>
      text.replace(/\$(?:\{([^}$]*)\}|([\d*#$@!?-]|\w+))/g, (_, braced?: string, bare?: string) => {
        const value = valueOf(braced ?? bare);
        budget.spend(COST.element + value.length);
        return value;
      }),
    ),
  };
}
