import { UnavailableError } from '../model/errors.js';

/** What passes leave for each other. An entry that a pass does not use is forgotten, so it does not grow. */
export class Carried<V> {
  private readonly entries = new Map<string, { value: V; usedIn: number }>();
  private pass = 0;

  get(key: string): V | undefined {
    const entry = this.entries.get(key);
    if (entry) entry.usedIn = this.pass;
    return entry?.value;
  }

  set(key: string, value: V): V {
    this.entries.set(key, { value, usedIn: this.pass });
    return value;
  }

  endPass(): void {
    this.entries.forEach(({ usedIn }, key) => usedIn === this.pass || this.entries.delete(key));
    this.pass++;
  }
}

export function memoize<K, V>(cache: Map<K, V>, key: K, make: () => V): V {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as V;
}

/** A quicker failure, such as a refusal for one key or namespace, costs little and says nothing of other calls. */
const SLOW_FAILURE = 1000;

/** Stops calling a service once it is down, so that a thousand files do not each wait for it. */
export class Breaker {
  private answers = 0;
  private outage: UnavailableError | undefined;

  async call<T>(action: () => Promise<T>): Promise<T> {
    if (this.outage) throw this.outage;
    const [before, started] = [this.answers, performance.now()];
    try {
      const result = await action();
      this.answers++;
      return result;
    } catch (error) {
      // If other calls were answered meanwhile, the trouble is with this one alone.
      if (!(error instanceof UnavailableError)) this.answers++;
      else if (this.answers === before && performance.now() - started >= SLOW_FAILURE) this.outage = error;
      throw error;
    }
  }
}
