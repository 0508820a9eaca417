import type { Role } from '../model/status.js';

export interface ReconcileOptions {
  readonly role: Role;
  readonly ignoreWindows: boolean;
  readonly allowMassPrune: boolean;
  readonly waitForPromotion: boolean;
  /** Null: as drover.toml says. */
  readonly concurrency: number | null;
  /** Who is running this, for the history. */
  readonly actor: string;
}
