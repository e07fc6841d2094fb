const POINT_DECIMAL = /^(?:\d*|[1-9]\d{0,2}(?:[,'’\s]\d{2,3})*[,'’\s]\d{3})(?:\.\d+)?$/;
const COMMA_DECIMAL = /^(?:\d+|[1-9]\d{0,2}(?:[.'’\s]\d{3})+)(?:,\d+)?$/;
/** Most numbers are like this. They have one reading, and fit a float. */
const PLAIN = /^\d{1,13}(?:\.\d\d?)?$/;

/** The numbers that digits may stand for: "1,234" has two readings, and "1,2,3" none. */
export function readingsOf(digits: string): number[] {
  if (PLAIN.test(digits)) return [Number(digits)];
  if (digits.replace(/\D/g, '').length > 15) return String(Number(digits)) === digits ? [Number(digits)] : [];
  const readings: number[] = [];
  if (POINT_DECIMAL.test(digits)) readings.push(Number(digits.replace(/[^\d.]/g, '')));
  if (COMMA_DECIMAL.test(digits)) readings.push(Number(digits.replace(/[^\d,]/g, '').replace(',', '.')));
  return readings;
}
