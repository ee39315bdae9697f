// The controls for each shape that the server describes. They hold text and choices, and parse
// nothing: a browser's own number, date and length checks would alter what was typed.
//
// A control has an `element`, its `draft(isKept)`, and `flag(path, problem)` to show a problem.
// Its `spec` has the `label` and `hint`, what `blank` means if it may be, and whether it `isBare`:
// within a frame that has its label already.
import { fill, h } from "../parts/dom.js";

const SINGLE = ["text", "line", "secret", "json", "choice"];
let made = 0;

export function controlFor(form, draft) {
  const resolve = (shape) =>
    shape.kind === "reference" ? resolve(form.defined[shape.name]) : shape;
  function build(given, draft, spec) {
    const shape = resolve(given);
    return BUILDERS[shape.kind](shape, draft, { ...spec, build, resolve });
  }
  return build(form.shape, draft, {
    label: "Answer",
    isBare: resolve(form.shape).kind === "record",
  });
}

const part = (draft, name) =>
  draft instanceof Object && Object.hasOwn(draft, name) ? draft[name] : undefined;

/** Shows a problem at the end of an element, until something in that element is changed. */
function flagging(element, control) {
  return (_, { text, detail }) => {
    const id = `problem-${++made}`;
    const more = detail && h("details", h("summary", "The rule"), detail);
    const note = element.appendChild(h("div.problem", h("p", { id }, text), more));
    const target = control ?? element.querySelector("input, select, textarea, button") ?? element;
    const described = target.getAttribute("aria-describedby") ?? "";
    target.setAttribute("aria-describedby", `${id} ${described}`);
    target.ariaInvalid = "true";
    note.target = target;
    note.dismiss = () => {
      note.remove();
      target.setAttribute("aria-describedby", described);
      target.ariaInvalid = null;
    };
    // Taking it away would move the page under a click, so until the next try it only fades.
    element.addEventListener("input", () => note.classList.add("old"), { once: true });
  };
}

function single({ label, hint, blank, isBare }, control, extra) {
  control.id = `field-${++made}`;
  control.ariaRequired = `${!blank}`;
  if (hint) control.setAttribute("aria-describedby", `${control.id}-hint`);
  const caption = h(
    `div.caption.${isBare ? "unseen" : ""}`,
    h("label", { for: control.id }, label),
    blank && h("small", " optional"),
  );
  const help = hint && h("small.text", { id: `${control.id}-hint` }, hint);
  const element = h("div.field", caption, control, extra, help);
  return { element, flag: flagging(element, control) };
}

function typed({ kind, example, offers_empty }, draft, spec) {
  const suggestion = kind === "json" ? "JSON" : example && `Such as ${example}`;
  const attributes = {
    placeholder: [spec.blank, suggestion].filter(Boolean).join(". "),
    autocomplete: "off",
    autocapitalize: "off",
    autocorrect: "off",
  };
  const control =
    kind === "text" || kind === "json"
      ? h(kind === "json" ? "textarea.code" : "textarea", { ...attributes, rows: 1 })
      : h("input", { ...attributes, type: kind === "secret" ? "password" : "text" });
  control.value = typeof draft === "string" ? draft : "";
  // Blank is taken as not yet filled in, so empty text has to be asked for.
  const isEmpty = h("input", { type: "checkbox", checked: offers_empty && draft === null });
  const offer = offers_empty && h("label.offer", isEmpty, "Empty text");
  const showOffer = () => offer && (offer.hidden = control.value !== "");
  control.addEventListener("input", () => showOffer((isEmpty.checked = false)));
  showOffer();
  const read = () => (isEmpty.checked ? null : control.value);
  return {
    ...single(spec, control, offer),
    draft: (isKept) => (isKept && kind === "secret" ? "" : read()),
  };
}

function menu(options, chosen, nothing) {
  const option = ([value, text]) => h("option", { value, selected: value === chosen }, text);
  return h("select", [["", nothing], ...options].map(option));
}

function choice({ options }, draft, spec) {
  const only = options.length === 1 && !spec.blank && options[0][0];
  const control = menu(options, only || draft, spec.blank ?? "Choose…");
  return { ...single(spec, control), draft: () => control.value };
}

/** `flagPart` passes on a problem that is about one of the group's parts, and says if it was. */
function group(spec, children, draft, flagPart, legend = h("span.caption", spec.label)) {
  const hint = spec.hint && h("small.text", spec.hint);
  const element = spec.isBare
    ? h("div.fields", children)
    : h("fieldset.fields", h("legend", legend), hint, children);
  const flagWhole = flagging(element);
  function flag([step, ...rest], problem) {
    const inner = step === undefined ? null : flagPart(step);
    (inner?.flag ?? flagWhole)(rest, problem);
  }
  return { element, draft, flag };
}

function record({ members }, draft, spec) {
  const controls = new Map(
    members.map(({ name, label, hint, shape, initial }) => {
      const own = part(draft, name);
      return [name, spec.build(shape, own === undefined ? initial : own, { label, hint })];
    }),
  );
  const read = (isKept) => Object.fromEntries([...controls].map(([n, c]) => [n, c.draft(isKept)]));
  const elements = [...controls.values()].map((control) => control.element);
  return group(spec, elements, read, (name) => controls.get(name));
}

function maybe({ of, blank }, draft, spec) {
  const isOn = Boolean(part(draft, "on"));
  let held = part(draft, "of");
  if (SINGLE.includes(spec.resolve(of).kind)) {
    const control = spec.build(of, isOn ? held : undefined, { ...spec, blank });
    const read = (isKept) => ({ on: control.draft(isKept) !== "", of: control.draft(isKept) });
    return { ...control, draft: read };
  }
  // It is built only when it is wanted, as a type may contain itself.
  const body = h("div");
  let inner;
  function show() {
    if (toggle.checked) inner ??= spec.build(of, held, { label: spec.label, isBare: true });
    fill(body, toggle.checked ? inner.element : h("small", blank));
  }
  const toggle = h("input", { type: "checkbox", checked: isOn, oninput: show });
  show();
  const read = (isKept) => ({ on: toggle.checked, of: inner ? inner.draft(isKept) : held });
  const legend = h("label.caption", toggle, spec.label);
  const whole = group({ ...spec, isBare: false }, body, read, () => null, legend);
  return {
    ...whole,
    flag: (path, problem) => (toggle.checked ? inner : whole).flag(path, problem),
  };
}

function union({ branches, of }, draft, spec) {
  const picker = menu(branches, part(draft, "branch"), "Choose a kind…");
  const [body, built, held] = [h("div"), new Map(), { ...part(draft, "of") }];
  function show() {
    const { value } = picker;
    if (value && !built.has(value)) {
      built.set(value, spec.build(of[value], held[value], { label: spec.label, isBare: true }));
    }
    fill(body, built.get(value)?.element);
  }
  picker.ariaLabel = `Kind of ${spec.label}`;
  picker.addEventListener("input", show);
  show();
  function read(isKept) {
    const drafts = [...built].map(([branch, control]) => [branch, control.draft(isKept)]);
    return { branch: picker.value, of: { ...held, ...Object.fromEntries(drafts) } };
  }
  return group(spec, [picker, body], read, (branch) => built.get(branch));
}

/** Rows that can be added and removed, but for the first `fixed` of them. */
function rows(spec, drafts, fixed, canGrow, rowFor) {
  const body = h("div.fields");
  let controls = [];
  const read = (isKept) => controls.map((control) => control.draft(isKept));
  const changed = () => body.dispatchEvent(new Event("input", { bubbles: true }));
  function add(draft) {
    const at = controls.length;
    const label = `${spec.label} ${at + 1}`;
    function onclick() {
      show(read(false).toSpliced(at, 1));
      changed(more.focus());
    }
    const remove = h(
      "button",
      { type: "button", "aria-label": `Remove ${label}`, onclick },
      "Remove",
    );
    controls.push(rowFor(draft, at, label));
    return body.appendChild(h("div.item", controls[at].element, at >= fixed && remove));
  }
  function show(all) {
    controls = [];
    fill(body);
    all.forEach((draft) => add(draft));
  }
  const onclick = () => changed(add().querySelector("input, select, textarea, button")?.focus());
  const more = h("button", { type: "button", onclick }, `Add to ${spec.label}`);
  const given = Array.isArray(drafts) ? drafts : [];
  const length = canGrow ? Math.max(fixed, given.length) : fixed;
  show(Array.from({ length }, (_, at) => given[at]));
  return group(spec, [body, canGrow && more], read, (at) => controls[at]);
}

const items = ({ first, rest }, draft, spec) =>
  rows(spec, draft, first.length, Boolean(rest), (own, at, label) =>
    spec.build(first[at] ?? rest, own, { label }),
  );

const entries = (shape, draft, spec) =>
  rows(spec, draft, 0, true, (own, _, label) => {
    const pair = ["key", "value"].map((name, at) =>
      spec.build(shape[name], part(own, at), { label: `${label} ${name}` }),
    );
    const read = (isKept) => pair.map((control) => control.draft(isKept));
    const elements = pair.map((control) => control.element);
    return group({ isBare: true }, elements, read, (at) => pair[at]);
  });

const BUILDERS = {
  text: typed,
  line: typed,
  secret: typed,
  json: typed,
  choice,
  record,
  maybe,
  union,
  items,
  entries,
};
