const STARTS_WITH_ISO_DATE = /^\d{4}-\d\d-\d\d/;
/** The space in `09:30 02:00`. The first group is the end of the time, before the space. */
const SPACE_BEFORE_OFFSET = /(:\d\d(?:\.\d+)?) (?=\d\d(:?\d\d)?$)/;
/** The end of `09:30+02`, which `Date.parse` takes only with the offset's minutes. */
const OFFSET_WITHOUT_MINUTES = /(:[\d.]+[+-]\d\d)$/;

/**
 * Parses an ISO 8601 time from the address into milliseconds. Any other text gives NaN, where `Date.parse` would guess.
 */
export function parseTime(text: string): number {
  if (!STARTS_WITH_ISO_DATE.test(text)) return NaN;

  // In an address a plus sign means a space, so an offset that was typed as +02:00 arrives without its sign.
  const withSign = text.replace(SPACE_BEFORE_OFFSET, '$1+');
  return Date.parse(withSign.replace(OFFSET_WITHOUT_MINUTES, '$1:00'));
}
