// Numbers as people type them, by the browser's locale. The forms and the designer both read them here.

const PLAIN = /^([+-]?)(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i;

function signsOf(locale) {
  const parts = new Intl.NumberFormat(locale, { numberingSystem: "latn" }).formatToParts(1234567.5);
  const sign = (type) => parts.find((part) => part.type === type)?.value;
  return { point: sign("decimal"), group: sign("group") };
}

/**
 * Gives the number as JSON writes it, with all the digits that were typed, or null if the text is not clearly one.
 * `12,50` is 12.50 in Germany, and null in England. `1,000` is 1.000 in the one and 1000 in the other.
 * @param {string} text
 */
export function readNumber(text, locale = navigator.language) {
  const { point, group } = signsOf(locale);
  let rest = text.trim().replace(/^\u2212/, "-");
  // Spaces and apostrophes group the digits wherever they are used. India has groups of two before the last.
  const between = `[\\s'\u2019${group}]`;
  const grouped = new RegExp(`^[+-]?[1-9]\\d{0,2}((${between}\\d{3})*|(${between}\\d{2})*)${between}\\d{3}(?=$|[${point}])`);
  rest = rest.replace(grouped, (whole) => whole.replace(/[^\d+-]/g, ""));
  // A full stop that cannot group anything is a decimal point in every locale.
  const [, sign, whole, fraction, exponent] = PLAIN.exec(rest.replace(point, ".")) ?? [];
  if (!whole && !fraction) return null;
  const digits = `${whole.replace(/^0+/, "") || "0"}${fraction ? `.${fraction}` : ""}`;
  return `${sign === "-" ? "-" : ""}${digits}${exponent ?? ""}`;
}

/**
 * Writes a number so that `readNumber` gives it back. Any other text stays as it is.
 * @param {string} plain
 */
export function showNumber(plain, locale = navigator.language) {
  return PLAIN.test(plain) ? plain.replace(".", signsOf(locale).point) : plain;
}

/** What to say beside a box whose text `readNumber` does not take. */
export const notANumber = () => `This is not a number. Write it like ${showNumber("1234.5")}.`;
