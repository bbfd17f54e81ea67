"use strict";

const data = JSON.parse(document.getElementById("data").textContent);
const AT_ONCE = 300; // cards
const MOST_PRINTED = 3000;
const FIELD_OF_FILTER = { class: "label" };
const SEARCHED = ["label", "cited", "what", "to_do", "reason", "comment", "verdict", "status", "image"];

const said = (text, fields) => text.replace(/{(\w+)}/g, (_, name) => fields[name].toLocaleString("en"));

// A word is found at the start of a word, so that "cat" finds neither "duplicate" nor a hash.
function finderOf(word) {
  const literal = word.replace(/[^\p{L}\p{N}]/gu, (sign) => `\\u{${sign.codePointAt(0).toString(16)}}`);
  const start = /^\d/.test(word) ? "(^|[^a-z\\d])0*" : /^[a-z]/i.test(word) ? "(^|[^a-z\\d])" : "";
  return new RegExp(start + literal, "iu");
}

// One list of cards, its filters, and the cards that are on the page.
class Gallery {
  constructor(element) {
    this.element = element;
    this.key = element.dataset.list;
    Object.assign(this, data.lists[this.key]);
    this.form = element.querySelector("form");
    this.fields = [...this.form.querySelectorAll("select, input")];
    this.grid = element.querySelector(".cards");
    this.more = element.querySelector(".more");
    this.made = new Map([...this.grid.children].map((card) => [Number(card.dataset.place), card]));
    this.atFirst = this.made.size;

    this.form.addEventListener("submit", (event) => event.preventDefault());
    this.form.addEventListener("input", () => {
      this.apply();
      remember();
      if (element.getBoundingClientRect().top < 0) element.scrollIntoView();
    });
    this.form.elements.print.addEventListener("click", () => this.printPictures());
    this.more.querySelector("button").addEventListener("click", () => this.show(this.shown + AT_ONCE));
    this.grid.addEventListener("click", (event) => {
      const card = event.target.closest(".card");
      if (card && getSelection().isCollapsed) viewer.open(this, Number(card.dataset.place));
    });
    this.form.hidden = false;
  }

  // The place of a card's value among the distinct ones of its column.
  codeOf(field, place) {
    const { values, places } = this.columns[field];
    return places ? places[place] : values.length > 1 ? place : 0;
  }

  value(field, place) {
    return this.columns[field].values[this.codeOf(field, place)];
  }

  static text(field, value) {
    if (field === "image") return data.images[value][0];
    return field === "verdict" || field === "status" ? (data.captions[value] ?? "") : value;
  }

  // Each test is whether a card fits one filter, or has one word of the search.
  tests() {
    const among = (field, fits) => {
      const verdicts = this.columns[field].values.map(fits);
      return (place) => verdicts[this.codeOf(field, place)];
    };
    const tests = this.fields
      .filter((field) => field.matches("select") && field.value)
      .map(({ name, value }) => among(FIELD_OF_FILTER[name] ?? name, (own) => (own || "none") === value));
    for (const word of this.form.elements.text.value.split(/\s+/).filter(Boolean)) {
      const finder = finderOf(word);
      const ways = SEARCHED.map((field) => among(field, (own) => finder.test(Gallery.text(field, own))));
      ways.push(among("id", (id) => id === word));
      tests.push((place) => ways.some((fits) => fits(place)));
    }
    return tests;
  }

  apply() {
    const tests = this.tests();
    this.fitting = [...Array(this.count).keys()].filter((place) => tests.every((fits) => fits(place)));
    this.isGrouped = this.form.elements.grouped.checked;
    this.onImage = new Map();
    for (const place of this.fitting) {
      const image = this.value("image", place);
      if (!this.onImage.get(image)?.push(place)) this.onImage.set(image, [place]);
    }
    if (this.isGrouped) this.fitting = [...this.onImage].sort(([a], [b]) => a - b).flatMap(([, own]) => own);

    const count = this.fitting.length;
    const pictures = this.fitting.filter((place) => this.value("picture", place)).length;
    const output = this.element.querySelector("output");
    const filtered = tests.length ? `${output.dataset.filtered} ` : "";
    output.value = said(filtered + output.dataset.text, { count, pictures, total: this.count });
    const named = this.element.querySelector(".filter-name");
    const filter = this.fields
      .filter((field) => field.type !== "checkbox" && field.value)
      .map((field) => field.selectedOptions?.[0].text ?? `“${field.value}”`)
      .join(" · ");
    named.textContent = filter && said(named.dataset.text, { filter });
    this.element.querySelector(".nothing").hidden = count > 0;
    this.show(this.atFirst);
  }

  show(count, among = this.fitting) {
    const parts = [];
    let last;
    for (const place of among.slice(0, count)) {
      const image = this.value("image", place);
      if (this.isGrouped && image !== last) parts.push(this.headingOf(image));
      last = image;
      parts.push(this.cardAt(place));
    }
    this.grid.replaceChildren(...parts);
    this.grid.classList.toggle("grouped", this.isGrouped);
    this.shown = Math.min(count, among.length);
    this.more.hidden = this.shown === among.length;
    this.more.firstChild.textContent = said(this.more.dataset.text, { count: among.length - this.shown });
  }

  headingOf(image) {
    const [heading, count] = ["h3", "small"].map((tag) => document.createElement(tag));
    count.textContent = this.onImage.get(image).length;
    heading.append(data.images[image][0], count);
    return heading;
  }

  cardAt(place) {
    if (this.made.has(place)) return this.made.get(place);
    const card = document.createElement("article");
    const value = (field) => this.value(field, place);
    card.append(this.element.querySelector("template").content.cloneNode(true));
    Object.assign(card, { className: "card", id: value("id") });
    for (const field of ["picture", "type", "kind", "size", "status"]) card.dataset[field] = value(field);
    Object.assign(card.dataset, { place, class: value("label"), verdict: value("verdict") || "none" });
    const [name, , , problem] = data.images[value("image")];
    for (const part of card.querySelectorAll("[data-field]")) {
      const { field } = part.dataset;
      part.textContent = { name, problem }[field] ?? Gallery.text(field, value(field));
    }
    if (value("picture")) card.querySelector("img").src = `${this.key}/${place}.jpg`;
    this.made.set(place, card);
    return card;
  }

  async printPictures() {
    this.element.closest("section").classList.add("printed-alone");
    this.show(MOST_PRINTED, this.fitting.filter((place) => this.value("picture", place)));
    const loading = [...this.grid.querySelectorAll("img")].filter((picture) => !picture.complete);
    await Promise.allSettled(loading.map((picture) => picture.decode()));
    print();
  }
}

// The whole image, with the place of one card marked and those of its neighbours outlined.
const viewer = {
  dialog: document.getElementById("whole"),

  open(gallery, place) {
    Object.assign(this, { gallery, place });
    const { dialog } = this;
    const image = gallery.value("image", place);
    const [name, width, height, problem, source] = data.images[image];
    const boxOf = (at) => gallery.value("box", at).split(", ").filter(Boolean).map(Number);
    const outline = ([left, top, right, bottom]) => (bottom === undefined ? "" : `M${left} ${top}H${right}V${bottom}H${left}Z`);
    const set = (selector, values) =>
      dialog.querySelectorAll(selector).forEach((part) => Object.entries(values).forEach((pair) => part.setAttribute(...pair)));

    // A small place gets a margin, so that the eye finds it.
    const box = boxOf(place);
    const margin = Math.max(width, height) / 25;
    const around = box.map((edge, side) => edge + (side < 2 ? -margin : margin));
    set("svg", { viewBox: `0 0 ${width} ${height}`, style: `aspect-ratio: ${width} / ${height}` });
    set(".ground, image", { width, height });
    set("image", { href: source, visibility: source ? "visible" : "hidden" });
    set(".shade", { d: box.length ? outline([0, 0, width, height]) + outline(around) : "" });
    set(".others", { d: gallery.onImage.get(image).filter((at) => at !== place).map(boxOf).map(outline).join("") });
    set(".place", { d: outline(box) });
    dialog.dataset.kind = gallery.value("kind", place);
    dialog.querySelector("h3").textContent = `${name} · ${width} × ${height}`;
    const lacking = dialog.querySelector(".lacking");
    lacking.textContent = source ? "" : problem || lacking.dataset.text;
    const facts = gallery.cardAt(place).querySelector(".facts").cloneNode(true);
    dialog.querySelector(".facts").replaceWith(facts);
    if (!dialog.open) dialog.showModal();
  },

  step(by) {
    const { fitting } = this.gallery;
    const next = fitting[fitting.indexOf(this.place) + by];
    if (next !== undefined) this.open(this.gallery, next);
  },
};
viewer.dialog.addEventListener("click", ({ target }) => {
  if (target === viewer.dialog) viewer.dialog.close();
  if (target.dataset.step) viewer.step(Number(target.dataset.step));
});
viewer.dialog.addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft" || key === "ArrowRight") viewer.step(key === "ArrowLeft" ? -1 : 1);
});

// The filters are kept in the address, so that they survive a reload and can be passed on.
const galleries = [...document.querySelectorAll(".gallery")].map((element) => new Gallery(element));
const nameOf = (gallery, field) => (gallery.key === "errors" ? "" : `${gallery.key}.`) + field.name;

function remember() {
  const state = new URLSearchParams();
  for (const gallery of galleries) {
    for (const field of gallery.fields) {
      const isSwitch = field.type === "checkbox";
      if (isSwitch ? field.checked !== field.defaultChecked : field.value) {
        state.set(nameOf(gallery, field), isSwitch ? Number(field.checked) : field.value);
      }
    }
  }
  history.replaceState(null, "", `#${state}`);
}

function restore(query) {
  const state = new URLSearchParams(query);
  for (const gallery of galleries) {
    for (const field of gallery.fields) {
      const value = state.get(nameOf(gallery, field));
      if (field.type === "checkbox") field.checked = value === null ? field.defaultChecked : value === "1";
      else field.value = value ?? "";
      if (field.selectedIndex < 0) field.selectedIndex = 0;
    }
    gallery.apply();
  }
}

restore(location.hash.slice(1));
addEventListener("hashchange", () => restore(location.hash.slice(1)));
for (const link of document.querySelectorAll("a[href^='#']")) {
  link.addEventListener("click", (event) => {
    event.preventDefault();
    if (link.dataset.filter) {
      restore(link.dataset.filter);
      remember();
    }
    document.getElementById(link.hash.slice(1)).scrollIntoView();
  });
}

addEventListener("beforeprint", () => {
  document.querySelectorAll("details").forEach((details) => (details.open = true));
});
addEventListener("afterprint", () => {
  document.querySelector(".printed-alone")?.classList.remove("printed-alone");
  galleries.forEach((gallery) => gallery.show(gallery.atFirst));
});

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
