import type { Variables } from '../model/project.js';
import { fromData, type GoValue, Whole } from './values.js';

/** A copy of the variables, since a template can change its maps, that notes which names are read. */
export class WatchedVariables extends Map<string, GoValue> {
  readonly used = new Set<string>();
  listed = false;

  fill(variables: Variables): this {
    const number = (value: number): GoValue =>
      Number.isInteger(value) && Math.abs(value) < 2 ** 63 ? new Whole(BigInt(value)) : value;
    for (const [name, value] of Object.entries(variables)) {
      // It counts as read if it cannot be copied.
      this.used.add(name);
      this.set(name, fromData(value, number));
    }
    this.used.clear();
    return this;
  }

  override get(name: string): GoValue {
    this.used.add(name);
    return super.get(name);
  }

  override has(name: string): boolean {
    this.used.add(name);
    return super.has(name);
  }

  override [Symbol.iterator](): MapIterator<[string, GoValue]> {
    this.listed = true;
    for (const name of this.keys()) this.used.add(name);
    return this.entries();
  }
}
