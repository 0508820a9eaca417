/** An agent's clock, going by the Date headers of its replies. */
export class AgentClock {
  /** The agent's clock is ahead of ours by at least `least` and at most `most` milliseconds. */
  private least = -Infinity;
  private most = Infinity;

  /** The header has whole seconds, and was written at some moment between `sentAt` and now. */
  hear(header: string, sentAt: number): void {
    const date = Date.parse(header);
    if (Number.isNaN(date)) return;
    const [least, most] = [date - Date.now(), date + 1000 - sentAt];
    // Bounds that contradict the earlier ones mean that one of the clocks has been set.
    const agrees = least <= this.most && most >= this.least;
    this.least = agrees ? Math.max(least, this.least) : least;
    this.most = agrees ? Math.min(most, this.most) : most;
  }

  /** Our own time, moved no further than the headers demand. */
  now(): number {
    return Date.now() + Math.min(Math.max(0, this.least), this.most);
  }
}
