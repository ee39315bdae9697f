// Open questions. A card stays as it is while others come and go, so nothing typed is lost.
import { post } from "./api.js";
import { actingForm } from "./dialogs.js";
import { address, fill, h, keepingFocus } from "./dom.js";
import { formFor } from "./forms.js";
import { moment, value } from "./words.js";

const WORDING = {
  confirm: ["Approval", "Approve", "Decline"],
  form: ["Form", "Send", "Decline"],
  doubt: ["In doubt", "Run it again", "End the run"],
};

export class Inbox {
  element = h("div.inbox");
  #cards = new Map();

  /** With `keepsClosed`, a card never moves under a pointer that is about to approve another. */
  constructor({ keepsClosed }) {
    this.keepsClosed = keepsClosed;
  }

  get isEmpty() {
    return !this.#cards.size;
  }

  /** The questions whose cards are open, less some. */
  openBesides(questions) {
    const ids = new Set(questions.map((question) => question.id));
    const isOpen = ([id, card]) => !ids.has(id) && !card.classList.contains("closed");
    return [...this.#cards].filter(isOpen).map(([id]) => id);
  }

  show(questions) {
    const open = new Set(questions.map((question) => question.id));
    for (const [id, card] of this.#cards) {
      if (open.has(id)) continue;
      if (this.keepsClosed) close(card, "No longer open.");
      else if (this.#cards.delete(id)) keepingFocus(card, () => card.remove());
    }
    for (const question of questions.filter(({ id }) => !this.#cards.has(id))) {
      this.#cards.set(question.id, this.element.appendChild(questionCard(question)));
    }
  }
}

function close(card, outcome, isOwn = false) {
  if (!card.classList.contains("closed") || isOwn) fill(card.querySelector(".outcome"), outcome);
  card.classList.add("closed");
  card.querySelector("fieldset").disabled = true;
}

function questionCard(question) {
  const [title, yes, no] = WORDING[question.kind];
  const form = question.kind === "form" && formFor(question.schema);
  const outcome = h("span.outcome", { role: "status", tabindex: -1 });
  async function answer(submitter) {
    const decline = submitter?.value === "no";
    const given = decline ? { decline } : { value: form ? (form.read() ?? null) : true };
    await post("answer", { id: question.id, ...given });
    const accepted = question.kind === "confirm" ? "Approved." : "Answered.";
    close(card, decline ? "Declined." : accepted, true);
    outcome.focus();
  }
  const buttons = h(
    "div.buttons",
    // The second half of a double click could land on the question that comes next.
    { onclick: (event) => event.detail > 1 && event.preventDefault() },
    h("button.primary", yes),
    h("button", { value: "no", formnovalidate: true }, no),
    outcome,
  );
  const hasValues = Object.keys(question.values).length > 0;
  const caveat = question.obstacle ?? question.warning;
  const card = h(
    "article.card.question",
    { "aria-label": `Question ${question.id}` },
    h(
      "header",
      h("span.badge.wait", title),
      h(
        "a",
        { href: address("run", { id: question.root }) },
        [...question.path, question.step].filter(Boolean).join(" › "),
      ),
      h("span.quiet.last", moment(question.at)),
    ),
    h(
      "div.body",
      h("p.message", question.message),
      hasValues &&
        h(
          "div.exact",
          h("h3", "The answer applies to exactly these values"),
          value(question.values),
        ),
      caveat && h("p.notice.wait", caveat),
      h("fieldset.bare", actingForm(answer, form?.element, buttons)),
    ),
  );
  return card;
}
