"use strict";
// Copies a command, and lists the rows behind a number. `RowList` in document.py describes the data.

const ROWS_AT_ONCE = 30;
const byId = (id) => document.getElementById(id);
const segmenter = new Intl.Segmenter(undefined, { granularity: "word" });
let lists, shown; // parsed at the first click, so that the page itself opens at once

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children); // a string becomes a text node, never markup
  return made;
}

function wordsOf(text) {
  const words = [...segmenter.segment(text.toLowerCase())].filter((piece) => piece.isWordLike);
  return new Set(words.map((piece) => piece.segment));
}

function quote(list, { name, note, fields, isWrong }) {
  const texts = fields.map((index) => list.texts[index]);
  const [source, claim] = texts.map(wordsOf);
  const marked = (text) =>
    [...segmenter.segment(text)].map(({ segment }) => {
      const word = segment.toLowerCase();
      return source.has(word) && claim.has(word) ? element("mark", "", segment) : segment;
    });
  const lines = texts.map((text, field) => {
    const label = element("small", "", list.fields[field]);
    return text && element("p", "", label, " ", element("bdi", "", ...marked(text)));
  });
  const about = element("p", "note", element("b", "", element("bdi", "", name)), ` · ${note}`);
  return element("blockquote", isWrong ? "wrong" : "", about, ...lines.filter(Boolean));
}

function showMore() {
  const start = byId("rows").childElementCount;
  const next = shown.found.slice(start, start + ROWS_AT_ONCE);
  byId("rows").append(...next.map((row) => quote(shown.list, row)));
  byId("more").hidden = start + next.length >= shown.found.length;
}

function search() {
  const { list, total, wrong, rows } = shown;
  const wanted = byId("search").value.trim().toLowerCase();
  const holds = (text) => text.toLowerCase().includes(wanted);
  const isInText = list.texts.map(holds);
  shown.found = rows
    .filter((row) => row.isWrong || !byId("only-wrong").checked)
    .filter((row) => holds(row.name) || row.fields.some((index) => isInText[index]));
  const number = (value) => value.toLocaleString("en");
  const sentences = [`Rows: ${number(total)}.`];
  if (wrong !== null) sentences.push(`Mistakes: ${number(wrong)}, the surest first.`);
  if (rows.length < total) {
    sentences.push(`This page holds ${number(rows.length)}; the Parquet files beside it have all.`);
  }
  if (shown.found.length < rows.length) sentences.push(`Found: ${number(shown.found.length)}.`);
  byId("count").textContent = sentences.join(" ");
  byId("rows").replaceChildren();
  showMore();
}

function openRows(key) {
  lists ??= JSON.parse(byId("lists").textContent);
  const [listNumber, setNumber] = key.split("-");
  const list = lists[listNumber];
  const [title, total, wrong, mistakes, others] = list.sets[setNumber];
  const rows = [...mistakes, ...others].map((index, place) => {
    const [name, note, fields] = list.rows[index];
    return { name, note, fields, isWrong: place < mistakes.length };
  });
  shown = { list, total, wrong, rows };
  byId("rows-title").textContent = title;
  byId("search").value = "";
  byId("only-wrong").checked = false;
  byId("only-wrong").parentElement.hidden = wrong === null;
  search();
  document.querySelector("dialog").showModal();
  document.querySelector("dialog").scrollTop = 0;
}

function copy(button) {
  getSelection().selectAllChildren(button.previousElementSibling);
  navigator.clipboard?.writeText(button.previousElementSibling.textContent).then(
    () => (button.textContent = "Copied"),
    () => (button.textContent = "Selected"), // a notebook's frame may not use the clipboard
  );
}

document.addEventListener("click", ({ target }) => {
  if (target.matches("button.rows")) openRows(target.dataset.rows);
  else if (target.matches("button.copy")) copy(target);
  else if (target.matches("#more")) showMore();
  else if (target.matches("#close")) document.querySelector("dialog").close();
});
document.addEventListener("input", search);
