// Every decision, whoever made it, with a way to undo it.

const SOURCES = { person: "A person", agent: "An agent", model: "A language model" };

function historyView({ history: batches }) {
  const time = new Intl.DateTimeFormat("en", { dateStyle: "medium", timeStyle: "short" });
  const undo = (numbers, redo) => () => send("undo", { batches: numbers, redo });
  const row = ({ number: batch, time: when, source, what, about, is_undone: isUndone }) =>
    html(
      isUndone ? "li.undone" : "li",
      { "data-key": `batch ${batch}` },
      html(
        "div",
        html("p", theirs(what), isUndone && [" ", html("span.badge", "Undone")]),
        about && written("small.about", about),
      ),
      html("small", SOURCES[source], " · ", time.format(new Date(when))),
      button("button.plain", isUndone ? "Redo" : "Undo", undo([batch], isUndone), {
        "aria-label": `${isUndone ? "Redo" : "Undo"}: ${what}`,
      }),
    );
  function undoAll(source) {
    const numbers = batches
      .filter((each) => each.source === source && !each.is_undone)
      .map((each) => each.number);
    return (
      numbers.length > 0 &&
      button(
        "button.plain",
        `Undo all that ${SOURCES[source].toLowerCase()} decided`,
        undo(numbers),
      )
    );
  }
  return [
    html("h1", "History"),
    html(
      "p.note",
      batches.length
        ? "The newest first. An undo is kept too, so nothing here is ever lost."
        : "Nothing has been decided yet.",
    ),
    html("div.actions", undoAll("agent"), undoAll("model")),
    paged(html("ol.history"), batches, 50, row),
  ];
}
