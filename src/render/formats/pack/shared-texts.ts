import { ParsedFiles } from '../../../pack/template.js';
import { isTurnOver, nextTurn } from '../../../timing/turns.js';
import { LIMITS } from '../../limits.js';
import type { LoadedText, World } from '../../world.js';

const MOST_CHARACTERS = 4 * 1024 * 1024;

const byWorld = new WeakMap<World, SharedTexts>();

export function sharedTexts(world: World): SharedTexts {
  const texts = byWorld.get(world) ?? new SharedTexts();
  byWorld.set(world, texts);
  return texts;
}

/** The small files of packs, each read once in a pass. Every job of a pack needs its metadata, variables and helpers. */
class SharedTexts {
  readonly parsed = new ParsedFiles();
  private readonly texts = new Map<string, Promise<LoadedText>>();
  private characters = 0;

  get(key: string, read: () => Promise<LoadedText>): Promise<LoadedText> {
    const known = this.texts.get(key);
    if (known) return isTurnOver() ? nextTurn().then(() => known) : known;
    const reading = read();
    this.texts.set(key, reading);
    reading.then(
      ({ text: { length } }) => {
        if (length > LIMITS.largeRender || this.characters + length > MOST_CHARACTERS) this.texts.delete(key);
        else this.characters += length;
      },
      () => this.texts.delete(key),
    );
    return reading;
  }
}
