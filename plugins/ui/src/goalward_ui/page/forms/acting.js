// A <form> that does something once at a time, and shows what was wrong with it.
import { Offline } from "../parts/api.js";
import { fill, h } from "../parts/dom.js";

const NO_REPLY = "No reply came, so this may or may not have been done. It is safe to send again.";

/** `act(submitter)` does it, and `flag(path, problem)` shows a problem at its field. */
export function actingForm({ act, flag }, body, buttons) {
  const fault = h("p.notice.bad", { role: "alert", hidden: true });
  let isBusy = false;
  async function onsubmit(event) {
    event.preventDefault();
    if (isBusy) return;
    form.ariaBusy = isBusy = fault.hidden = true;
    for (const note of form.querySelectorAll(".problem")) note.dismiss();
    try {
      await act(event.submitter);
    } catch (error) {
      show(error);
    }
    form.ariaBusy = isBusy = false;
  }
  function show(error) {
    for (const problem of error.problems ?? []) flag(problem.at, problem);
    const first = form.querySelector(".problem");
    if (first) {
      first.target.focus({ preventScroll: true });
      return first.scrollIntoView({ block: "center" });
    }
    fill(fault, error instanceof Offline ? NO_REPLY : error.message, error.link);
    fault.hidden = false;
    fault.scrollIntoView({ block: "nearest" });
  }
  const form = h("form.fields", { novalidate: true, onsubmit, onkeydown }, body, fault, buttons);
  return form;
}

/** Enter goes to the next field, and from the last to the button. It never sends half a form. */
function onkeydown(event) {
  const { target, currentTarget: form } = event;
  if (event.key !== "Enter" || event.isComposing) return;
  if (event.repeat) return event.preventDefault();
  if (!target.matches("input, textarea")) return;
  const isMultiline = target.matches("textarea.code") || target.value.includes("\n");
  if (event.ctrlKey || event.metaKey) form.requestSubmit(form.querySelector("button.primary"));
  else if (target.matches("textarea") && (event.shiftKey || isMultiline)) return;
  else {
    const stops = form.querySelectorAll("input:not(.offer *), textarea, select, button.primary");
    const isLater = (stop) =>
      target.compareDocumentPosition(stop) & Node.DOCUMENT_POSITION_FOLLOWING;
    [...stops].find(isLater)?.focus();
  }
  event.preventDefault();
}
