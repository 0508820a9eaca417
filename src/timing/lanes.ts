/**
 * As `Promise.all` over `work`, with at most `width` items of one lane begun at a time. An item that waits costs nothing,
 * where a queue would keep a promise and a closure for each. A lane that is slow holds up no other.
 */
export async function mapInLanes<Item, Result>(
  items: readonly Item[],
  { laneOf, width }: { laneOf: (item: Item) => string; width: number },
  work: (item: Item) => Result | Promise<Result>,
): Promise<Result[]> {
  const results = new Array<Result>(items.length);
  const workers = [...new Set(items.map(laneOf))].flatMap((lane) => {
    const left = items.entries();
    return Array.from({ length: Math.min(width, items.length) }, async () => {
      for (const [index, item] of left) if (laneOf(item) === lane) results[index] = await work(item);
    });
  });
  await Promise.all(workers);
  return results;
}
