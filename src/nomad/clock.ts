/** An agent's clock, going by the Date headers of its replies. Setting this machine's clock does not move it. */
export class AgentClock {
  /** The agent's clock is ahead of `performance.now()` by at least `least` and at most `most` milliseconds. */
  private least = -Infinity;
  private most = Infinity;
  private last = { header: '', date: NaN };

  /** The header has whole seconds, and was written at some moment between `sentAt` and now. */
  hear(header: string, sentAt: number): void {
    if (header !== this.last.header) this.last = { header, date: Date.parse(header) };
    const { date } = this.last;
    if (Number.isNaN(date)) return;
    const [least, most] = [date - performance.now(), date + 1000 - sentAt];
    // Bounds that contradict the earlier ones mean that the agent's clock has been set, or that this machine has slept.
    const agrees = least <= this.most && most >= this.least;
    this.least = agrees ? Math.max(least, this.least) : least;
    this.most = agrees ? Math.min(most, this.most) : most;
  }

  /** Our own time, moved no further than the headers demand. */
  now(): number {
    const uptime = performance.now();
    return Math.min(Math.max(Date.now(), Math.floor(uptime + this.least)), Math.ceil(uptime + this.most));
  }
}
