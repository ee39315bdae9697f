// Numbers that JavaScript would round, on their way into and out of a form.

export const WHOLE = /^-?\d+$/;

/** A whole number of any size. Older browsers can send it only as a string. */
export class Whole {
  constructor(digits) {
    this.digits = `${BigInt(digits)}`;
  }

  toString() {
    return this.digits;
  }

  toJSON() {
    return JSON.rawJSON?.(this.digits) ?? this.digits;
  }
}

/** A schema in which each number that the server has tagged is a `Whole`. */
export const untagged = (schema) =>
  JSON.parse(JSON.stringify(schema), (_, part) =>
    typeof part?.$digits === "string" ? new Whole(part.$digits) : part,
  );

/** A reviver for `JSON.parse`, by which no number is sent other than as it was typed. */
export function unrounded(_, parsed, { source } = {}) {
  if (typeof parsed !== "number" || source === undefined) return parsed;
  if (WHOLE.test(source)) return new Whole(source);
  const digits = (text) => text.replace(/e.*|\D/gi, "").replace(/^0+|0+$/g, "");
  if (digits(source) === digits(`${parsed}`)) return parsed;
  throw new Error(`${source} would be rounded. Put it in quotes to keep every digit.`);
}
