// The reader's place: what is typed, unfolded and focused. It survives a redraw, and Back.

/** An element is known among its siblings by an id or a key, which follows it if the list reorders. */
const stepOf = (node) => node.id || node.dataset.key || `${node.tagName}.${node.classList[0]}`;
const childrenLike = (parent, step) => [...parent.children].filter((node) => stepOf(node) === step);

/** A function that finds the like of `node` once `root` has been filled anew. */
function finderOf(node, root) {
  if (node === root) return () => root;
  const step = stepOf(node);
  const at = childrenLike(node.parentElement, step).indexOf(node);
  const findParent = finderOf(node.parentElement, root);
  return () => {
    const parent = findParent();
    return parent && childrenLike(parent, step)[at];
  };
}

/** A function that gives another element the state that the reader gave this one, if any. */
function stateOf(node) {
  const { open, value, shown } = node;
  const changed = (event, state) => (other) =>
    Object.assign(other, state).dispatchEvent(new Event(event));
  if (shown) return (other) => other.show?.(Math.max(shown, other.shown));
  if (node.tagName === "DETAILS") return changed("toggle", { open });
  if (node.tagName === "SELECT") {
    const isOffered = (other) => [...other.options].some((option) => option.value === value);
    return (
      !node.selectedOptions[0]?.defaultSelected &&
      node.selectedIndex > 0 &&
      ((other) => isOffered(other) && changed("input", { value })(other))
    );
  }
  return value !== node.defaultValue && changed("input", { value });
}

/** Note the place within `root`, and return a function that goes back to it. */
function notePlace(root) {
  // A control that is marked as drawn gets its state from the data.
  const stateful = root.querySelectorAll(
    ":is(details, select, input, .paged):not([data-drawn], [type=checkbox], [type=file])",
  );
  const states = [...stateful].map((node) => [finderOf(node, root), stateOf(node)]);
  const active = document.activeElement;
  const findFocus = root.contains(active) && finderOf(active, root);
  const { selectionStart, selectionEnd } = active ?? {};
  const scroller = root.closest("dialog") ?? document.scrollingElement;
  const { scrollTop } = scroller;
  return () => {
    // In the page's order, since a search or an open row makes the elements after it.
    for (const [findNode, restore] of states) {
      const node = restore && findNode();
      if (node) restore(node);
    }
    const focus = findFocus && findFocus();
    if (focus) focus.focus({ preventScroll: true });
    if (focus && selectionStart != null) focus.setSelectionRange?.(selectionStart, selectionEnd);
    scroller.scrollTop = scrollTop;
  };
}

function refill(root, ...children) {
  const goBack = notePlace(root);
  fill(root, children);
  goBack();
}
