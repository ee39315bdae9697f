// A list of questions. A card never moves or goes, so a click can't land on another's button.
import { Offline, post } from "../parts/api.js";
import { h } from "../parts/dom.js";
import { Card } from "./card.js";

export const PAGE = 20;

export class Inbox {
  element = h("div.inbox");
  #cards = new Map();
  #edition = null;
  #turn = Promise.resolve();

  /** `onTally` hears how many are `open`, how many `more` there are, and how many `arrivals`. */
  constructor(filters, onTally) {
    Object.assign(this, { filters, onTally });
  }

  get size() {
    return this.#cards.size;
  }

  get openCards() {
    return [...this.#cards.values()].filter((card) => card.isOpen).length;
  }

  /** Adds cards at the end. One run's list has no arrivals: it takes in whatever is asked. */
  more(limit = PAGE) {
    return this.#inTurn(async () => {
      const page = await this.#ask("questions", { limit });
      if (!this.filters.run) this.#edition ??= page.edition;
      this.element.append(...this.#made(page.cards));
      this.onTally(page);
      return page;
    });
  }

  /** Brings each card up to date, and puts a run's next question beneath its last. */
  update() {
    return this.#inTurn(async () => {
      const watched = [...this.#cards].filter(([, card]) => !card.isFinal);
      const askedAt = performance.now();
      const ids = (isLive) => watched.filter(([, c]) => c.isLive === isLive).map(([id]) => id);
      const news = await this.#ask("news", { open: ids(true), answered: ids(false) });
      const fates = new Map(Object.entries(news.fates));
      for (const [id, card] of watched) {
        card.show(fates.get(id), askedAt);
        card.element.after(...this.#made(fates.get(id)?.next ?? []));
      }
      this.onTally(news);
      return news;
    });
  }

  #ask(path, more) {
    const shown = [...this.#cards.keys()];
    return post(path, { ...this.filters, shown, edition: this.#edition, ...more });
  }

  #inTurn(work) {
    const done = this.#turn.then(work);
    this.#turn = done.catch(() => {}); // The caller hears of it.
    return done;
  }

  #made(questions) {
    const onSent = () =>
      this.update().catch((error) => error instanceof Offline || reportError(error));
    return questions.map((question) => {
      this.#cards.set(question.id, new Card(question, onSent));
      return this.#cards.get(question.id).element;
    });
  }
}
