import { UnavailableError } from '../model/errors.js';

/** What one pass leaves for the next. An entry that a pass does not use is forgotten, so it does not grow. */
export class Carried<V> {
  private readonly kept = new Map<string, V>();

  constructor(private earlier?: Carried<V>) {}

  get(key: string): V | undefined {
    const own = this.kept.get(key);
    if (own !== undefined) return own;
    const value = this.earlier?.kept.get(key);
    if (value !== undefined) this.kept.set(key, value);
    return value;
  }

  set(key: string, value: V): void {
    this.kept.set(key, value);
  }

  /** Lets go of the pass before. */
  settle(): this {
    this.earlier = undefined;
    return this;
  }
}

export function memoize<V>(cache: Map<string, V>, key: string, make: () => V): V {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as V;
}

/** Stops calling a service once it is down, so that a thousand files do not each wait for it. */
export class Breaker {
  private answers = 0;
  private outage: UnavailableError | undefined;

  async call<T>(action: () => Promise<T>): Promise<T> {
    if (this.outage) throw this.outage;
    const before = this.answers;
    try {
      const result = await action();
      this.answers++;
      return result;
    } catch (error) {
      // If other calls were answered meanwhile, the trouble is with this one alone.
      if (!(error instanceof UnavailableError)) this.answers++;
      else if (this.answers === before) this.outage = error;
      throw error;
    }
  }
}
