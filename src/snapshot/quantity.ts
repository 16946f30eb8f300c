/** Amounts in the scheduler's units: millicores for CPU, whole units for everything else. */
export type Resources = ReadonlyMap<string, bigint>;

const QUANTITY = /^([+-]?)(\d*)(?:\.(\d*))?(?:[eE]([+-]?\d{1,3})|([KMGTPE]i|[numkMGTPE]))?$/;
const MAX_LENGTH = 64;
const DECIMAL_EXPONENTS: Record<string, number> = { n: -9, u: -6, m: -3, k: 3, M: 6, G: 9, T: 12, P: 15, E: 18 };
const BINARY_SUFFIXES = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];

function divideAwayFromZero(amount: bigint, divisor: bigint): bigint {
  return amount < 0n ? -divideAwayFromZero(-amount, divisor) : (amount + divisor - 1n) / divisor;
}

/** A quantity in thousandths, rounded up as the API server does; undefined if it is no quantity. */
export function parseMilli(quantity: string): bigint | undefined {
  const match = quantity.length <= MAX_LENGTH ? QUANTITY.exec(quantity) : null;
  if (!match) return undefined;
  const [, sign = "", whole = "", fraction = "", exponent, suffix = ""] = match;
  if (!whole && !fraction) return undefined;
  const digits = BigInt(sign + whole + fraction) * 1024n ** BigInt(BINARY_SUFFIXES.indexOf(suffix) + 1);
  const power = 3 - fraction.length + Number(exponent ?? DECIMAL_EXPONENTS[suffix] ?? 0);
  return power >= 0 ? digits * 10n ** BigInt(power) : divideAwayFromZero(digits, 10n ** BigInt(-power));
}

export function toSchedulerUnits(resource: string, milli: bigint): bigint {
  return resource === "cpu" ? milli : divideAwayFromZero(milli, 1000n);
}

export function isMeasuredInBytes(resource: string): boolean {
  return /(?:^|[./])(?:memory|storage|ephemeral-storage|hugepages-.+)$/.test(resource);
}

/** An amount in the scheduler's units, for people: "1.5 Gi", "250m", "4". Rounds down. */
export function formatAmount(resource: string, amount: bigint, decimals = 2): string {
  const inUnitsOf = (unit: bigint): number => Number((amount * 10n ** BigInt(decimals)) / unit) / 10 ** decimals;
  if (resource === "cpu") return amount > 0n && amount < 1000n ? `${amount}m` : String(Number(amount) / 1000);
  if (!isMeasuredInBytes(resource)) return String(amount);
  const step = BINARY_SUFFIXES.findLastIndex((_, index) => amount >= 1024n ** BigInt(index + 1));
  return step < 0 ? `${amount} bytes` : `${inUnitsOf(1024n ** BigInt(step + 1))} ${BINARY_SUFFIXES[step]}`;
}

/** Zero where there are none. */
export function largest(amounts: Iterable<bigint>): bigint {
  let most = 0n;
  for (const amount of amounts) if (amount > most) most = amount;
  return most;
}
