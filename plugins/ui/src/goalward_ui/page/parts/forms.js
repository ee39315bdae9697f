// A form for a JSON Schema. Each field has an `element`, and `read()`, which is undefined if blank.
import { fill, h } from "./dom.js";

const DEEPEST = 6;
const INPUT_TYPES = { date: "date", time: "time", email: "email", uri: "url" };
const EXAMPLES = { "date-time": "2030-01-31T09:00:00Z", duration: "PT30M" };

export function formFor(root, values = {}) {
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
  // A Decimal is a number or a string, and only a string keeps every digit.
  const isDecimal = String(kinds.map((kind) => kind.type)) === "number,string";
  if (kinds.length > 1) return isDecimal ? text : union;
  if (schema.enum || "const" in schema || schema.type === "boolean") return choice;
  if (schema.type === "integer" || schema.type === "number") return number;
  if (schema.type === "string") return text;
  if (depth < DEEPEST && schema.properties) return object;
  if (depth < DEEPEST && schema.type === "array" && schema.items) return list;
  return json;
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
  const attributes = { minlength, maxlength, placeholder: EXAMPLES[format] };
  const control =
    format || schema.type !== "string"
      ? h("input", { ...attributes, type: INPUT_TYPES[format] ?? "text" })
      : h("textarea", { ...attributes, rows: 1 });
  control.value = spec.initial ?? "";
  return labelled(spec, control, String);
}

function number({ type, minimum: min, maximum: max }, spec) {
  const isWhole = type === "integer";
  const control = h("input", {
    type: "number",
    min,
    max,
    step: isWhole ? 1 : "any",
    value: spec.initial,
  });
  return labelled(spec, control, (typed) =>
    isWhole && !Number.isSafeInteger(+typed) ? typed : +typed,
  );
}

function choice(schema, spec) {
  const options = schema.enum ?? ("const" in schema ? [schema.const] : [true, false]);
  const wording = (option) => (option === true ? "Yes" : option === false ? "No" : String(option));
  const control = h(
    "select",
    h("option", { value: "" }, "Choose…"),
    options.map((option, at) => {
      const selected = option === spec.initial || (options.length === 1 && spec.required);
      return h("option", { value: at, selected }, wording(option));
    }),
  );
  return labelled(spec, control, (at) => options[at]);
}

function json(_, spec) {
  const control = h(
    "textarea.code",
    { rows: 2, placeholder: "JSON" },
    JSON.stringify(spec.initial),
  );
  return labelled(spec, control, (typed) => {
    try {
      return JSON.parse(typed);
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
  let chosen;
  function choose() {
    chosen = picker.value ? spec.child(kinds[picker.value], spec.name) : null;
    fill(body, chosen?.element);
  }
  const picker = h(
    "select",
    { "aria-label": `Kind of ${spec.name}`, onchange: choose },
    !spec.required && h("option", { value: "" }, "Not given"),
    kinds.map((kind, at) => h("option", { value: at }, kind.title ?? kind.type ?? "JSON")),
  );
  choose();
  return { element: group(spec, caption(spec), picker, body), read: () => chosen?.read() };
}
