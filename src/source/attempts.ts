import { DroverError } from '../model/errors.js';

/**
 * What has been tried for submodules and LFS content since the branch was last fetched. A failure stands until then,
 * so that passes in between do not each wait for a server that is down, and no longer, so that an outage ends by itself.
 */
export class Attempts {
  #answers = new Map<string, Promise<unknown>>();
  #failures = new Map<string, DroverError>();

  /** Runs `work`, unless it has already failed under this key with an error of the class `remembered`. */
  async guard<T>(key: string, work: () => Promise<T>, remembered: typeof DroverError = DroverError): Promise<T> {
    const failures = this.#failures;
    const earlier = failures.get(key);
    if (earlier) throw earlier;
    try {
      return await work();
    } catch (error) {
      if (error instanceof remembered) failures.set(key, error);
      throw error;
    }
  }

  /** Like `guard`, but a success is remembered too. */
  once<T>(key: string, work: () => Promise<T>): Promise<T> {
    if (!this.#answers.has(key)) this.#answers.set(key, this.guard(key, work));
    return this.#answers.get(key) as Promise<T>;
  }

  forget(): { hadFailures: boolean } {
    const hadFailures = this.#failures.size > 0;
    this.#answers = new Map();
    this.#failures = new Map();
    return { hadFailures };
  }
}
