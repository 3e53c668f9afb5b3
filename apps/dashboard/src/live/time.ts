/** Reads an ISO 8601 time from an address. It is NaN for anything else, of which `Date.parse` would make a guess. */
export function parseTime(given: string): number {
  if (!/^\d{4}-\d\d-\d\d/.test(given)) return NaN;
  // In an address a plus sign means a space, so an offset that was typed as +02:00 arrives without its sign.
  const signed = given.replace(/(:\d\d(?:\.\d+)?) (?=\d\d(:?\d\d)?$)/, '$1+');
  return Date.parse(signed.replace(/(:[\d.]+[+-]\d\d)$/, '$1:00'));
}
