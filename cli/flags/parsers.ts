import { InvalidArgumentError } from 'commander';

function numberParser(wanted: string, fits: (value: number) => boolean): (text: string) => number {
  return (text) => {
    const value = text.trim() === '' ? Number.NaN : Number(text.replace(/^\$/, ''));
    if (Number.isFinite(value) && fits(value)) return value;
    throw new InvalidArgumentError(`It must be ${wanted}.`);
  };
}

export const positive = numberParser('a whole number above 0', (value) => Number.isInteger(value) && value > 0);
export const whole = numberParser('a whole number', (value) => Number.isInteger(value) && value >= 0);
export const amount = numberParser('an amount in dollars, such as 2.50', (value) => value >= 0);
export const share = numberParser('a share from 0 to 1', (value) => value >= 0 && value <= 1);
export const port = numberParser(
  'a port from 0 to 65535',
  (value) => Number.isInteger(value) && value >= 0 && value < 65_536,
);

/** For an option that may be repeated. */
export function repeated(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}
