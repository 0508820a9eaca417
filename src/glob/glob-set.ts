import { ANY_FOLDERS, type Dialect, parseGlob, type Piece, type UnitSet } from './syntax.js';

/** In steps. One step is what a character costs once its way through the automaton is known. */
const COST = { letter: 50, place: 120, visit: 2, state: 150 } as const;
/** The known states are forgotten once they have cost this much, which bounds their memory. */
const MOST_REMEMBERED = 10_000_000;
const UNITS = 0x10000;

export interface GlobOptions extends Dialect {
  /** A glob may also match what follows any slash. */
  readonly inAnyFolder?: boolean;
  /** Is told of all work, in steps. It may throw to stop it. */
  spend?(steps: number): void;
}

/** A place in one or more globs. */
interface Place {
  readonly id: number;
  /** Where a unit of a set leads. */
  sets?: { readonly of: UnitSet; readonly to: Place }[];
  /** Where one gets without a unit. */
  free?: Place[];
  /** The globs that end here. */
  ends?: number[];
}

/** All the places that some text leads to. */
interface State {
  readonly id: number;
  readonly places: readonly Place[];
  readonly ends: readonly number[];
}

/**
 * Matches a text against many globs in one walk over it, and never goes back. It follows every place in the globs at
 * once, so a character costs at most their length. Each set of places is worked out once, so most cost one look-up.
 */
export class GlobSet {
  /** Globs that start alike share their places: by place and unit, or by place and the key of another piece. */
  private readonly shared = new Map<number | string, Place>();
  private readonly states = new Map<string, State>();
  private readonly moves = new Map<number, State>();
  private readonly start: State;
  private placesMade = 0;
  private statesMade = 0;
  private remembered = 0;

  constructor(
    globs: readonly string[],
    private readonly options: GlobOptions,
  ) {
    const root = this.newPlace();
    const from = options.inAnyFolder ? this.add(root, [ANY_FOLDERS]) : root;
    globs.forEach((glob, index) => {
      options.spend?.(glob.length * COST.letter);
      (this.add(from, parseGlob(glob, options)).ends ??= []).push(index);
    });
    this.start = this.stateOf([root]);
  }

  /** The indexes of the globs that match, in order. */
  matching(text: string): readonly number[] {
    return this.walk(text).ends;
  }

  matches(text: string): boolean {
    return this.matching(text).length > 0;
  }

  /** Whether a glob could match a file somewhere in `folder`. */
  reaches(folder: string): boolean {
    return this.walk(`${folder}/`).places.length > 0;
  }

  private walk(text: string): State {
    let state = this.start;
    let at = 0;
    for (; at < text.length && state.places.length > 0; at++) {
      const code = text.charCodeAt(at);
      state = this.moves.get(state.id * UNITS + code) ?? this.move(state, code);
    }
    this.options.spend?.(at + 1);
    return state;
  }

  private move(from: State, code: number): State {
    if (this.remembered > MOST_REMEMBERED) {
      for (const known of [this.states, this.moves]) known.clear();
      this.remembered = 0;
    }
    const reached: Place[] = [];
    let steps = COST.state;
    for (const place of from.places) {
      const next = this.shared.get(place.id * UNITS + code);
      if (next) reached.push(next);
      steps += COST.visit;
      for (const { of, to } of place.sets ?? []) {
        steps += of.ranges.length;
        if (has(of, code)) reached.push(to);
      }
    }
    const state = this.stateOf(reached);
    this.moves.set(from.id * UNITS + code, state);
    steps += (state.places.length + state.ends.length) * COST.visit * 4;
    this.remembered += steps;
    this.options.spend?.(steps);
    return state;
  }

  private stateOf(reached: readonly Place[]): State {
    const all = new Set(reached);
    for (const { free } of all) for (const place of free ?? []) all.add(place);
    const places = [...all].sort((a, b) => a.id - b.id);
    const key = places.map(({ id }) => id).join();
    const known = this.states.get(key);
    if (known) return known;
    const ends = [...new Set(places.flatMap((place) => place.ends ?? []))].sort((a, b) => a - b);
    const state = { id: this.statesMade++, places, ends };
    this.states.set(key, state);
    return state;
  }

  /** The place that `pieces` lead to. */
  private add(from: Place, pieces: readonly Piece[]): Place {
    return pieces.reduce((place, piece) => {
      const key = piece.kind === 'unit' ? place.id * UNITS + piece.code : `${place.id} ${piece.key}`;
      const next = this.shared.get(key) ?? this.extend(place, piece);
      this.shared.set(key, next);
      return next;
    }, from);
  }

  private extend(from: Place, piece: Piece): Place {
    const to = this.newPlace();
    if (piece.kind === 'one') (from.sets ??= []).push({ of: piece.of, to });
    if (piece.kind === 'many') {
      (from.free ??= []).push(to);
      to.sets = [{ of: piece.of, to }];
    }
    if (piece.kind === 'choice') {
      for (const end of new Set(piece.options.map((option) => this.add(from, option)))) (end.free ??= []).push(to);
    }
    return to;
  }

  private newPlace(): Place {
    this.options.spend?.(COST.place);
    return { id: this.placesMade++ };
  }
}

function has({ ranges, negated }: UnitSet, code: number): boolean {
  for (let at = 0; at < ranges.length; at += 2) {
    if (code >= ranges.charCodeAt(at) && code <= ranges.charCodeAt(at + 1)) return !negated;
  }
  return negated;
}
