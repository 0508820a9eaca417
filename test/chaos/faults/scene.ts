// What a fault is. Each ends by itself, and says whether it struck anything.
import type { Dice } from '../dice.ts';
import type { Stage } from '../stage.ts';

export interface Scene {
  stage: Stage;
  dice: Dice;
  /** Gives the operators something to do, unless the round has had its last commit. */
  provoke(): Promise<unknown>;
  /** Waits for a chance to strike, and says whether it came. It gives up early if the round is closing. */
  aim(ms: number, check: () => unknown): Promise<boolean>;
}

export interface Kind {
  /** How many of it there are in each shuffle of its lane's deck. Default: one. */
  cards?: number;
  /** It makes a commit, or may rightly leave a job held. So it must come before the commit that ends its round. */
  rough?: boolean;
  /** The part of the scene that it needs. */
  needs?: 'resources' | 'verification';
  strike(scene: Scene): Promise<boolean>;
}

/** The faults of one lane come one after the other. The lanes run side by side. */
export interface Lane {
  /** The mean pause between two faults, in milliseconds. It leaves Drover time to get things done. */
  pause: number;
  kinds: Record<string, Kind>;
}
