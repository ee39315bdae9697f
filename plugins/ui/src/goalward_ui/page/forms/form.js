// A form that the server has offered, and its draft. The tab has each change at once, and the
// server a moment later, so that the draft outlasts both a reload and a restart.
import { Offline, post } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";
import { controlFor } from "./controls.js";

const PAUSE = 400;
const unsaved = new Map();
let timer;

function saveAll() {
  clearTimeout(timer);
  for (const [key, { draft, onFault }] of unsaved) {
    unsaved.delete(key);
    post("draft", { key, draft }, { keepalive: JSON.stringify(draft).length < 30000 }).catch(
      (error) => {
        if (!(error instanceof Offline)) return onFault(error);
        if (!unsaved.has(key)) keep(key, draft, onFault, 5 * PAUSE);
      },
    );
  }
}

function keep(key, draft, onFault, pause = PAUSE) {
  unsaved.set(key, { draft, onFault });
  clearTimeout(timer);
  timer = setTimeout(saveAll, pause);
}

addEventListener("pagehide", saveAll);

export class Form {
  #control;
  #key;
  #others;
  #warning = h("p.notice.wait", { hidden: true });

  constructor(offered) {
    const own = sessionStorage.getItem((this.#key = offered.key));
    const draft = own === null ? offered.draft : JSON.parse(own).draft;
    // An agent's goals share one draft, so it may have fields that this form lacks.
    this.#others = offered.key.startsWith("start ") ? draft : null;
    this.#control = controlFor(offered, draft);
    this.isTouched = draft !== undefined;
    const oninput = () => {
      const kept = this.#control.draft(true);
      this.#keep(this.#others ? { ...this.#others, ...kept } : kept);
      this.isTouched = true;
    };
    this.element = h("div.fields", { oninput }, this.#control.element, this.#warning);
  }

  /** Exactly what the controls show. */
  get draft() {
    return this.#control.draft(false);
  }

  flag(path, problem) {
    this.#control.flag(path, problem);
  }

  /** Once it has been sent. */
  forget() {
    this.#keep(undefined);
    saveAll();
  }

  #keep(draft) {
    keep(this.#key, draft ?? null, ({ message }) => {
      fill(this.#warning, message);
      this.#warning.hidden = false;
    });
    try {
      sessionStorage.setItem(this.#key, JSON.stringify({ draft }));
    } catch {
      sessionStorage.removeItem(this.#key); // It is full, so the server's copy has to do.
    }
  }
}

/** Sends drafts. Only the server reads them, and it must know how this reader writes numbers. */
export const send = (path, body) =>
  post(path, { ...body, has_decimal_comma: (1.5).toLocaleString().includes(",") });
