"use strict";

const filters = document.getElementById("filters");
if (filters) {
  const cards = [...document.querySelectorAll(".card")];
  const texts = cards.map((card) => card.textContent.toLowerCase());
  const apply = () => {
    const chosen = [...filters.querySelectorAll("select")].filter((field) => field.value);
    const words = filters.elements.text.value.toLowerCase().split(/\s+/);
    cards.forEach((card, place) => {
      card.hidden =
        chosen.some((field) => card.dataset[field.name] !== field.value) ||
        words.some((word) => !texts[place].includes(word));
    });
    const count = cards.filter((card) => !card.hidden).length;
    document.getElementById("count").value = `${count} of ${cards.length} shown`;
    document.getElementById("nothing").hidden = count > 0;
  };
  filters.addEventListener("input", () => {
    apply();
    const section = document.getElementById("errors");
    if (section.getBoundingClientRect().top < 0) section.scrollIntoView();
  });
  filters.addEventListener("submit", (event) => event.preventDefault());
  addEventListener("pageshow", apply); // the browser may have restored the fields
  filters.hidden = false;
  apply();
}

for (const heading of document.querySelectorAll(".sortable thead th")) {
  heading.addEventListener("click", () => {
    const body = heading.closest("table").tBodies[0];
    const column = heading.cellIndex;
    const ascending = heading.getAttribute("aria-sort") !== "ascending";
    const text = (row) => row.cells[column].textContent;
    const number = (row) => parseFloat(text(row).replaceAll(",", ""));
    const compare = (a, b) =>
      column ? number(a) - number(b) : text(a).localeCompare(text(b), undefined, { numeric: true });
    const unknown = (row) => column > 0 && isNaN(number(row));
    const order = (a, b) => unknown(a) - unknown(b) || (ascending ? 1 : -1) * compare(a, b) || 0;
    body.append(...[...body.rows].sort(order));
    for (const other of heading.parentNode.cells) other.removeAttribute("aria-sort");
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  });
}
