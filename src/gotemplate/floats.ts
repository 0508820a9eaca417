/** A non-negative number as 0.`digits` times ten to the `point`. Zero has no digits. */
interface Decimal {
  readonly digits: string;
  readonly point: number;
}

/** A finite, non-negative float as Go's strconv writes it. With no precision: the fewest digits that identify it. */
export function formatFloat(value: number, verb: 'e' | 'f' | 'g', precision?: number): string {
  const full = precision === undefined ? shortest(value) : exact(value);
  if (verb === 'f') {
    const places = precision ?? Math.max(0, full.digits.length - full.point);
    return positional(round(full, full.point + places), places);
  }
  const significant = precision === undefined ? full.digits.length : verb === 'e' ? precision + 1 : precision || 1;
  const decimal = round(full, significant);
  if (verb === 'e') return scientific(decimal, significant);
  const exponent = decimal.point - 1;
  if (exponent < -4 || exponent >= (precision === undefined ? 6 : significant)) {
    return scientific(decimal, decimal.digits.length);
  }
  return positional(decimal, Math.max(0, decimal.digits.length - decimal.point));
}

function shortest(value: number): Decimal {
  const [mantissa = '', exponent] = value.toExponential().split('e');
  return trimmed(mantissa.replace('.', ''), Number(exponent) + 1);
}

/** Every digit. JavaScript's toFixed rounds a tie up and stops at 100 places; Go rounds it to even and goes on. */
function exact(value: number): Decimal {
  let halvings = 0;
  let scaled = value;
  for (; !Number.isInteger(scaled); halvings++) scaled *= 2;
  const digits = (BigInt(scaled) * 5n ** BigInt(halvings)).toString();
  return trimmed(digits, digits.length - halvings);
}

function trimmed(digits: string, point: number): Decimal {
  let end = digits.length;
  while (digits[end - 1] === '0') end--;
  return { digits: digits.slice(0, end), point: end === 0 ? 1 : point };
}

function round(decimal: Decimal, keep: number): Decimal {
  const { digits, point } = decimal;
  if (keep >= digits.length) return decimal;
  if (keep < 0) return trimmed('', 0);
  const kept = BigInt(digits.slice(0, keep));
  const rest = digits.slice(keep);
  const result = (rest > '5' || (rest === '5' && kept % 2n === 1n) ? kept + 1n : kept).toString();
  return trimmed(result, point + result.length - keep);
}

function positional({ digits, point }: Decimal, places: number): string {
  const whole = point > 0 ? digits.slice(0, point).padEnd(point, '0') : '0';
  const fraction = point > 0 ? digits.slice(point) : '0'.repeat(-point) + digits;
  return places > 0 ? `${whole}.${fraction.padEnd(places, '0')}` : whole;
}

function scientific({ digits, point }: Decimal, significant: number): string {
  const exponent = String(Math.abs(point - 1)).padStart(2, '0');
  return `${positional({ digits, point: 1 }, significant - 1)}e${point < 1 ? '-' : '+'}${exponent}`;
}
