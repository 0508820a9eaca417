export interface PrometheusAccess {
  /** It may have a path, and `user:password@`. */
  readonly url: string;
  readonly token: () => string | undefined;
}

export interface PrometheusSettings {
  readonly usual: PrometheusAccess | null;
  readonly byRegion: ReadonlyMap<string, PrometheusAccess>;
}
