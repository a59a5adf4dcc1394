// Start the report file, which holds its data. The app has a start of its own.

const questions = JSON.parse(find("#data").textContent);

function showQuestion(place) {
  if (data === questions[place] || !questions[place]) return;
  load(questions[place]);
  drawReport();
}

document.addEventListener("question", ({ detail }) => showQuestion(detail));
document.addEventListener("sheet", ({ detail }) => showQuestion(placeOfQuestion(detail)));
showQuestion(0);
// The sections weren't there when the browser looked for the one in the address.
document.getElementById(location.hash.slice(1))?.scrollIntoView();
followAddress();
