const TROUBLE =
  /connection re(?:fused|set)|no such host|no route to host|TTL expired|deadline exceeded|time(?:d )?out/i;

/** The kind of a service check's failure. What the task answered may hold any secret, and goes no further than this. */
export function troubleIn(output: string, httpStatus: number | undefined): string | undefined {
  return httpStatus ? `HTTP ${httpStatus}` : TROUBLE.exec(output)?.[0].toLowerCase();
}
