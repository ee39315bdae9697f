// A form for a JSON Schema. Each field has an `element`, and `read()`, which is undefined if blank.
import { fill, h } from "./dom.js";
import { WHOLE, Whole, unrounded, untagged } from "./numbers.js";

const DEEPEST = 6;
const INPUT_TYPES = { date: "date", time: "time", email: "email", uri: "url" };
const FREE_FORMATS = [undefined, "password", "binary"];
const EXAMPLES = { "date-time": "2030-01-31T09:00:00Z", duration: "PT30M" };

export function formFor(sent, values = {}) {
  const root = untagged(sent);
  function field(given, name, { required, initial, depth = 0, isWhole = false }) {
    const resolve = (s) => ({ ...root.$defs?.[s.$ref?.split("/").pop()], ...s });
    const outer = resolve(given);
    const all = (outer.anyOf ?? outer.oneOf ?? [outer]).map(resolve);
    const kinds = all.filter((kind) => kind.type !== "null");
    const isNullable = kinds.length < all.length;
    const schema = { ...outer, ...(kinds.length === 1 && kinds[0]) };
    const spec = {
      name,
      hint: given.description ?? schema.description,
      required: required && !isNullable,
      initial: initial ?? outer.default ?? undefined,
      isNullable,
      // What a blank control stands for, as the server fills in whatever is not sent.
      fallback: isNullable ? undefined : outer.default,
      isWhole,
      child: (s, n, options) => field(s, n, { required: true, depth: depth + 1, ...options }),
    };
    const made = builderFor(schema, kinds, depth)(schema, spec, kinds);
    const blank = isNullable && (required || spec.initial !== undefined) ? null : undefined;
    return { element: made.element, read: () => made.read() ?? blank };
  }
  return field(root, "Answer", {
    required: true,
    initial: root.properties && values,
    isWhole: true,
  });
}

function builderFor(schema, kinds, depth) {
  if (kinds.length > 1) return mayBeDecimal(kinds) ? decimal : union;
  if (schema.enum || "const" in schema || schema.type === "boolean") return choice;
  if (schema.type === "integer" || schema.type === "number") return number;
  if (schema.type === "string") return text;
  if (depth < DEEPEST && schema.properties) return object;
  if (depth < DEEPEST && schema.type === "array" && schema.items) return list;
  return json;
}

/** A Decimal is a number or any string. Its schema is the same as that of `float | str`. */
const mayBeDecimal = (kinds) =>
  String(kinds.map((kind) => kind.type)) === "number,string" && Object.keys(kinds[1]).length === 1;

const isSame = (one, other) => JSON.stringify(one) === JSON.stringify(other);

/** Whether a value is of one kind of a union, as far as its type and its constants tell. */
function fits(kind, value) {
  const options = kind.enum ?? ("const" in kind && [kind.const]);
  if (options) return options.some((option) => isSame(option, value));
  if (value instanceof Whole || Number.isInteger(value))
    return kind.type === "integer" || kind.type === "number";
  if (Array.isArray(value)) return kind.type === "array";
  if (!kind.properties || typeof value !== "object") return kind.type === typeof value;
  const hasPlace = ([name, part]) => {
    const property = kind.properties[name];
    return property && (!("const" in property) || isSame(property.const, part));
  };
  return Object.entries(value).every(hasPlace) && (kind.required ?? []).every((n) => n in value);
}

const caption = ({ name, required }) =>
  h("span.caption", name, !required && h("small", " optional"));

function labelled(spec, control, read) {
  control.required = Boolean(spec.required);
  const element = h("label.field", caption(spec), control, spec.hint && h("small", spec.hint));
  return { element, read: () => (control.value === "" ? undefined : read(control.value)) };
}

function text(schema, spec) {
  const { format, minLength: minlength, maxLength: maxlength } = schema;
  const isEmptyIfBlank =
    !spec.isNullable && (spec.required || spec.initial !== undefined) && allowsEmpty(schema);
  const placeholder = isEmptyIfBlank ? null : (spec.fallback ?? EXAMPLES[format]);
  const attributes = { minlength, maxlength, placeholder };
  const control =
    format || schema.type !== "string"
      ? h("input", { ...attributes, type: INPUT_TYPES[format] ?? "text" })
      : h("textarea", { ...attributes, rows: 1 });
  control.value = spec.initial ?? "";
  const field = labelled(spec, control, String);
  if (!isEmptyIfBlank) return field;
  control.required = false;
  return { ...field, read: () => control.value };
}

/** Only a string keeps every digit. A default that is left as it was keeps its type. */
function decimal(schema, spec) {
  const { element, read } = text(schema, spec);
  const isUntouched = () => spec.initial !== undefined && read() === `${spec.initial}`;
  return { element, read: () => (isUntouched() ? spec.initial : read()) };
}

function allowsEmpty({ type, format, minLength, pattern = "" }) {
  if (type !== "string" || minLength > 0 || !FREE_FORMATS.includes(format)) return false;
  try {
    return new RegExp(pattern).test("");
  } catch {
    return true; // Only the server can read this pattern, so it decides.
  }
}

function number({ type, minimum: min, maximum: max }, spec) {
  const isWhole = type === "integer";
  const control = h("input", {
    type: "number",
    min,
    max,
    step: isWhole ? 1 : "any",
    value: spec.initial,
    placeholder: spec.fallback,
  });
  return labelled(spec, control, (typed) => {
    if (!isWhole || Number.isSafeInteger(+typed)) return +typed;
    return WHOLE.test(typed) ? new Whole(typed) : typed;
  });
}

function choice(schema, spec) {
  const options = schema.enum ?? ("const" in schema ? [schema.const] : [true, false]);
  const wording = (option) => (option === true ? "Yes" : option === false ? "No" : String(option));
  const control = h(
    "select",
    h("option", { value: "" }, spec.fallback === undefined ? "Choose…" : "The default"),
    options.map((option, at) => {
      const selected = isSame(option, spec.initial) || (options.length === 1 && spec.required);
      return h("option", { value: at, selected }, wording(option));
    }),
  );
  return labelled(spec, control, (at) => options[at]);
}

function json(_, spec) {
  const control = h(
    "textarea.code",
    { rows: 2, placeholder: JSON.stringify(spec.fallback) ?? "JSON" },
    JSON.stringify(spec.initial),
  );
  return labelled(spec, control, (typed) => {
    try {
      return JSON.parse(typed, unrounded);
    } catch (error) {
      throw new Error(`${spec.name} takes JSON. ${error.message}`);
    }
  });
}

const group = (spec, legend, ...children) =>
  spec.isWhole
    ? h("div.fields", children)
    : h("fieldset.fields", h("legend", legend), spec.hint && h("small", spec.hint), children);

function object(schema, spec) {
  const body = h("div.fields");
  let fields = null;
  // An optional part is built only when it is wanted, as a type may contain itself.
  function include(isWanted) {
    const build = ([name, property]) => {
      const required = Boolean(schema.required?.includes(name));
      return [name, spec.child(property, name, { required, initial: spec.initial?.[name] })];
    };
    fields = isWanted ? Object.entries(schema.properties).map(build) : null;
    fill(
      body,
      fields?.map(([, field]) => field.element),
    );
  }
  const checked = spec.required || spec.initial !== undefined;
  const toggle = h("input", { type: "checkbox", checked, onchange: () => include(toggle.checked) });
  include(checked);
  return {
    element: group(spec, spec.required ? caption(spec) : h("label", toggle, caption(spec)), body),
    read: () => (fields ? Object.fromEntries(fields.map(([n, f]) => [n, f.read()])) : undefined),
  };
}

function list(schema, spec) {
  const body = h("div.fields");
  const items = new Set();
  function add(initial) {
    const item = spec.child(schema.items, `${spec.name} item`, { initial });
    const onclick = () => {
      items.delete(item);
      row.remove();
      more.focus();
    };
    const row = h("div.item", item.element, h("button", { type: "button", onclick }, "Remove"));
    items.add(item);
    return body.appendChild(row);
  }
  const onclick = () => add().querySelector("input, select, textarea, button").focus();
  const more = h("button", { type: "button", onclick }, `Add to ${spec.name}`);
  for (const initial of spec.initial ?? []) add(initial);
  const isBlank = () => !items.size && !spec.required && spec.initial === undefined;
  return {
    element: group(spec, caption(spec), body, more),
    read: () => (isBlank() ? undefined : [...items].map((item) => item.read())),
  };
}

function union(_, spec, kinds) {
  const body = h("div");
  const first = spec.initial === undefined ? -1 : kinds.findIndex((k) => fits(k, spec.initial));
  let chosen;
  function choose() {
    const initial = picker.value === `${first}` ? spec.initial : undefined;
    chosen = picker.value ? spec.child(kinds[picker.value], spec.name, { initial }) : null;
    fill(body, chosen?.element);
  }
  const picker = h(
    "select",
    { "aria-label": `Kind of ${spec.name}`, onchange: choose },
    !spec.required && h("option", { value: "" }, "Not given"),
    kinds.map((kind, at) =>
      h("option", { value: at, selected: at === first }, kind.title ?? kind.type ?? "JSON"),
    ),
  );
  choose();
  return { element: group(spec, caption(spec), picker, body), read: () => chosen?.read() };
}
