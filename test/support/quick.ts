// A quick run leaves out the costliest tests, so that CI ends within 20 minutes on two slow cores.
import test from 'ava';

const isQuick = process.env.DROVER_TEST_QUICK === 'true';

/** A quick run skips it. */
export const slowTest = (
  isQuick ? Object.assign((...args) => test.skip(...args), { serial: test.serial.skip }) : test
) as typeof test;

/** The rows of a table whose every row needs servers. A quick run takes the first, and every fourth after it. */
export function variants<Row>(rows: Iterable<Row>): Row[] {
  return [...rows].filter((_, index) => !isQuick || index % 4 === 0);
}
