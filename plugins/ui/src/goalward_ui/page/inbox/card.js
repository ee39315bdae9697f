// One question. Once it is closed, it shows what the journal says of it, whoever answered.
import { actingForm } from "../forms/acting.js";
import { Form, send } from "../forms/form.js";
import { address } from "../parts/address.js";
import { Offline } from "../parts/api.js";
import { fill, fold, h, keepingFocus, refill } from "../parts/dom.js";
import { dot, facts, moment, relative, toneOf, value } from "../parts/words.js";

const WORDING = {
  confirm: ["Approval", "Approve", "Decline"],
  form: ["Form", "Send", "Decline"],
  doubt: ["In doubt", "Run it again", "End the run"],
};
const DOUBT =
  "Find out what happened first. If it took effect, running it again does it twice. " +
  "Ending the run undoes the steps before it that have an undo, but not this one.";
const IN_CHAT = "This is for the person in a conversation. An answer here is given in their place.";
const HOUR = 3600;

export class Card {
  isFinal = false;
  #state = "open";
  #outcome = h("div.outcome", { role: "status", tabindex: -1 });
  #times = h("span.quiet.last");
  #controls = h("fieldset.bare.fields");
  #typed = h("div");
  #form;

  /** `onSent` is called after each try to answer, to fetch what came of it. */
  constructor(question, onSent) {
    this.question = question;
    this.onSent = onSent;
    this.#form = question.form && new Form(question.form);
    fill(this.#controls, this.#answers());
    const caveat = question.obstacle ?? question.warning;
    const link = address("run", { id: question.run, step: question.step });
    this.element = h(
      "article.card.question",
      { "aria-label": `Question ${question.id}` },
      h(
        "header",
        h("span.badge.wait", WORDING[question.kind][0]),
        h("a.text", { href: link }, question.path.join(" › ")),
        question.approver && h("span.badge.plain", `for ${question.approver}`),
        question.is_irreversible && h("span.badge.bad", "can't be undone"),
        this.#times,
      ),
      h(
        "div.body",
        h("p.message", question.message),
        question.values.length > 0 && exactly(question.values),
        question.kind === "doubt" && h("p.quiet", DOUBT),
        question.is_in_chat && h("p.notice.wait", IN_CHAT),
        caveat && h("p.notice.wait.caveat", caveat),
        [this.#controls, this.#outcome, this.#typed],
      ),
    );
    this.#showTimes();
  }

  get isOpen() {
    return this.#state !== "closed";
  }

  /** Whether it takes an answer, rather than waiting to hear of one. */
  get isLive() {
    return this.#state === "open";
  }

  /** With no fate, the question was open when the server was asked, at `askedAt`. */
  show(fate, askedAt) {
    if (fate) this.#close(fate);
    else if (this.#state === "unsure" && askedAt > this.sentAt) {
      this.#reopen("The answer has not been recorded. Give it again.");
    } else if (this.#state === "closed") this.#reopen("The run has asked this again.");
    this.#showTimes();
  }

  #answers() {
    const { kind } = this.question;
    const [, yes, no] = WORDING[kind];
    const flag = (...problem) => this.#form.flag(...problem);
    const filled = () => ({ draft: this.#form.draft });
    const act = ({ value }) =>
      this.#send(value === "no" ? { decline: true } : kind === "form" ? filled() : {});
    const canSay = kind !== "form" || this.#form;
    const pair = buttons(
      h(kind === "doubt" ? "button" : "button.primary", { disabled: !canSay }, yes),
      h("button", { value: "no" }, no),
    );
    const report = () =>
      actingForm(
        { act: () => this.#send(filled()), flag },
        this.#form.element,
        buttons(h("button.primary", "Go on with this result")),
      );
    return [
      kind === "doubt" &&
        this.#form &&
        fold("report", "It did take effect: give its result", report(), true),
      actingForm({ act, flag }, kind === "form" && this.#form?.element, pair),
    ];
  }

  async #send(answer) {
    let note = "Sent. Waiting for the run…";
    try {
      await send("answer", { id: this.question.id, ...answer });
      this.#form?.forget();
      this.wasSent = true;
    } catch (error) {
      if (error instanceof Offline) note = "No reply came. Finding out whether it was recorded…";
      else if (error.status === 409) note = error.message;
      else throw error;
    }
    this.sentAt = performance.now();
    if (this.isOpen) {
      this.#state = "unsure";
      this.#controls.disabled = true;
      refill(this.#outcome, note, () => h("p.text", note));
    } else if (this.wasSent) fill(this.#typed);
    this.#outcome.focus({ preventScroll: true });
    this.onSent();
  }

  #reopen(note) {
    this.#state = "open";
    this.#controls.disabled = false;
    this.element.className = "card question";
    if (this.#controls.nextSibling !== this.#outcome) this.#outcome.before(this.#controls);
    fill(this.#typed);
    refill(this.#outcome, note, () => h("p.notice.wait", note));
  }

  #close({ verdict, answer, course, is_final }) {
    this.isFinal = is_final;
    const tones = course.map(({ status }) => toneOf(status));
    const tone = ["bad", "busy", "wait", "good"].find((each) => tones.includes(each)) ?? "plain";
    this.element.className = `card question closed is-${tone}`;
    refill(this.#outcome, [verdict, course], () =>
      h(
        `div.notice.${tone}`,
        h("strong.text", verdict),
        Object.keys(answer).length > 0 && value(answer),
        course.map(({ status, text }) => h("p.line", dot(status), h("span.text", text))),
      ),
    );
    if (!this.isOpen) return;
    this.#state = "closed";
    this.#controls.disabled = true;
    keepingFocus(this.#controls, () => this.#controls.remove());
    if (this.#form?.isTouched && !this.wasSent) {
      fill(this.#typed, fold("typed", "What was typed in this tab", this.#controls));
    }
  }

  #showTimes() {
    const { asked_at, expires_at } = this.question;
    const left = this.isOpen && expires_at && expires_at - Date.now() / 1000;
    refill(this.#times, [relative(asked_at), left && relative(expires_at)], () => [
      moment(asked_at, `asked ${relative(asked_at)}`),
      left && [
        " · ",
        h(
          left < HOUR ? "strong.soon" : "span",
          moment(expires_at, `expires ${relative(expires_at)}`),
        ),
      ],
    ]);
  }
}

// The second half of a double click could land on the question that comes next.
const buttons = (...children) =>
  h("div.buttons", { onclick: (event) => event.detail > 1 && event.preventDefault() }, children);

function exactly(values) {
  const row = ({ name, type, data }) => [[name, type && h("span.mono", `: ${type}`)], value(data)];
  return h(
    "div.exact",
    h("h3", "The answer applies to exactly these values"),
    facts(values.map(row)),
  );
}
