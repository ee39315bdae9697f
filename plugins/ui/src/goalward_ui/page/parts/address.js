// A view's address, as in #run?id=7f3a&step=pay%231. It has all that the reader has chosen.

/** A list gives its name once for each item. What is empty is left out. */
export function address(view, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, value]) =>
    [value].flat().flatMap((each) => (each ? [[name, each]] : [])),
  );
  return pairs.length ? `#${view}?${new URLSearchParams(pairs)}` : `#${view}`;
}

/** Notes a choice in the address, without showing the view again or adding to the history. */
export function remember(view, query) {
  // A late reply may come after the reader has gone to another view.
  const [shown] = location.hash.slice(1).split("?");
  if ((shown || "runs") === view) history.replaceState(history.state, "", address(view, query));
}

/** Scrolls to where this entry of the history was left, and notes where it is from then on. */
export function keepPlace(main, signal) {
  if (!history.state?.entry) history.replaceState({ entry: `place ${Math.random()}` }, "");
  const { entry } = history.state;
  let wanted = Number(sessionStorage.getItem(entry));
  // A view may still be growing, as when its graph is being laid out.
  const growth = new ResizeObserver(() => {
    scrollTo(0, wanted);
    if (scrollY >= wanted - 1) settle();
  });
  function settle() {
    growth.disconnect();
    wanted = null;
  }
  growth.observe(main);
  signal.addEventListener("abort", settle);
  for (const kind of ["wheel", "pointerdown", "keydown"])
    addEventListener(kind, settle, { signal });
  const note = () => wanted === null && sessionStorage.setItem(entry, scrollY);
  addEventListener("scroll", note, { signal });
}
