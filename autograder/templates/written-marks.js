// The marks of written.html: what they are, where the browser keeps them, and the sheet that they are saved as.
// Nothing here touches the page.
//
// A mark is {items, typed, comment, digest, marker, changed, replaces, apart}.
//   items     the rubric items that apply, each {id, points, text}
//   typed     points that stand in place of the items' sum, or null
//   digest    of the answer that the mark was given for
//   changed   when. Of one marker's marks for one answer, grade-class takes the latest.
//   replaces  the keys of the folder's marks that the marker saw, and changed
//   apart     whether it is for one member of a group alone (see written-groups.js)
"use strict";

const facts = JSON.parse(document.getElementById("facts").textContent);

// A browser gives all local files one storage, so each key starts with the class's id.
// Each mark has a key of its own, so that two tabs cannot overwrite each other's work.
const store = {
  prefix: `gradework ${facts.classId} `,
  values: new Map(),
  works: true,

  load() {
    try {
      for (const key of Object.keys(localStorage)) {
        if (key.startsWith(this.prefix)) {
          this.values.set(key.slice(this.prefix.length), JSON.parse(localStorage.getItem(key)));
        }
      }
    } catch {
      this.works = false;
    }
  },

  get(key) {
    return this.values.get(key);
  },

  set(key, value) {
    this.values.set(key, value);
    try {
      localStorage.setItem(this.prefix + key, JSON.stringify(value));
    } catch {
      this.works = false;
    }
  },
};

// The present time, and later than `earlier` even if some clock is wrong.
function timeAfter(earlier) {
  const last = Date.parse(earlier) || 0;
  return new Date(Math.max(Date.now(), last + 1)).toISOString();
}

function noteChange() {
  store.set("unsaved", true);
}

function rounded(points) {
  return Math.round(points * 100) / 100;
}

// The rubric

// A question's items: those of the folder, with this browser's later edits. One without text was removed.
function itemsOf(question) {
  const items = new Map(question.items.map((item) => [item.id, item]));
  for (const edit of store.get(`items ${question.label}`) ?? []) {
    const known = items.get(edit.id);
    if (!known || known.changed < edit.changed) items.set(edit.id, edit);
  }
  return [...items.values()];
}

function editItem(question, item, change) {
  const edits = store.get(`items ${question.label}`) ?? [];
  const edited = { ...item, ...change, changed: timeAfter(item.changed) };
  const others = edits.filter((edit) => edit.id !== item.id);
  const all = [...others, edited].sort((one, other) => one.id.localeCompare(other.id));
  store.set(`items ${question.label}`, all);
  noteChange();
}

// The ids of new items sort by age, so that each keeps its number key.
function newItem() {
  return { id: `n${Date.now().toString(36)}`, points: 1, text: "", changed: "" };
}

// A mark's items as they stand now.
function currentItems(question, mark) {
  const items = itemsOf(question);
  return mark.items.map((given) => items.find((item) => item.id === given.id) ?? given);
}

// The marks

// Null if the mark gives none. marks.py has the same rule for the items' sum.
function pointsOf(question, mark) {
  if (mark.typed !== null) return mark.typed;
  if (mark.items.length === 0) return null;
  const sum = currentItems(question, mark).reduce((total, item) => total + item.points, 0);
  return rounded(Math.min(Math.max(sum, 0), question.maximum ?? Infinity));
}

function keyOf(question, answer) {
  return `mark ${question.label} ${answer.code}`;
}

// This browser's mark, unless grade-class has already read it. The folder then knows best.
function newMark(question, answer) {
  const own = store.get(keyOf(question, answer));
  if (!own) return null;
  const wasRead = answer.saved.some((saved) => saved.marker === own.marker && saved.changed >= own.changed);
  return wasRead ? null : own;
}

function markOf(question, answer) {
  const none = { items: [], typed: null, comment: "", digest: answer.digest, marker: "" };
  const own = newMark(question, answer);
  const isOutdated = own && own.digest !== answer.digest && answer.mark?.digest === answer.digest;
  if (own && !isOutdated) return own;
  return answer.mark ?? none;
}

// "marked", "unmarked", "stale", or "empty" where there is neither an answer nor a mark.
function stateOf(question, answer) {
  const mark = markOf(question, answer);
  if (pointsOf(question, mark) === null) return answer.digest ? "unmarked" : "empty";
  return mark.digest === answer.digest ? "marked" : "stale";
}

function changeMark(question, answer, change) {
  const own = store.get(keyOf(question, answer));
  const shown = markOf(question, answer);
  const times = [own?.changed ?? "", ...answer.saved.map((saved) => saved.changed)];
  store.set(keyOf(question, answer), {
    items: shown.items,
    typed: shown.typed,
    comment: shown.comment,
    apart: shown.apart,
    digest: answer.digest,
    ...change,
    // A mark keeps the name under which it was first saved, so that a later save replaces it.
    marker: own?.marker ?? "",
    changed: timeAfter(times.sort().at(-1)),
    replaces: [...new Set([...(own?.replaces ?? []), ...answer.keys])],
  });
  noteChange();
}

// The sheet

const COLUMNS = ["id", "question", "points", "reason", "answered", "out_of", "answer", "items", "marker", "changed", "replaces", "apart"];

function browserId() {
  if (!store.get("made-up name")) store.set("made-up name", Math.random().toString(36).slice(2, 8));
  return store.get("made-up name");
}

function markerName() {
  return store.get("name") || `marker-${browserId()}`;
}

// One marker's sheets from two computers hold different marks, so neither may take the other's place.
function sheetName() {
  const name = (store.get("name") || "marker").toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-");
  return `marks-${facts.assignment}-${name}-${browserId()}.csv`;
}

// All of this marker's marks for an answer, so that the new file can take the place of their last one.
function marksToSave(question, answer, marker) {
  const own = store.get(keyOf(question, answer));
  if (own && !own.marker) store.set(keyOf(question, answer), { ...own, marker });
  const fresh = newMark(question, answer);
  const earlier = answer.saved.filter((saved) => saved.marker === marker || saved.marker === own?.marker);
  const kept = new Map(earlier.map((saved) => [saved.marker, saved]));
  if (fresh) kept.set(fresh.marker, fresh);
  return [...kept.values()];
}

function itemsCell(items) {
  return items.map((item) => `[${item.id}] ${item.points}: ${item.text}`).join(" | ");
}

function sheetRows() {
  const marker = markerName();
  const rows = [];
  for (const question of facts.questions) {
    for (const answer of question.answers) {
      for (const mark of marksToSave(question, answer, marker)) {
        rows.push({
          id: answer.code,
          question: question.label,
          points: pointsOf(question, mark),
          reason: mark.comment.replace(/\s+/g, " ").trim(),
          answered: mark.digest ? "yes" : "no",
          out_of: question.maximum,
          answer: mark.digest ? `a-${mark.digest}` : "",
          items: itemsCell(currentItems(question, mark)),
          marker: mark.marker,
          changed: mark.changed,
          replaces: mark.replaces.join(" "),
          apart: question.groups && mark.apart ? "yes" : "",
        });
      }
    }
    for (const item of itemsOf(question).filter((each) => each.changed)) {
      const edit = { points: item.points, items: itemsCell([item]), marker, changed: item.changed };
      rows.push({ id: "rubric", question: question.label, ...edit });
    }
  }
  return rows;
}

// Text that a spreadsheet would run as a formula gets an apostrophe, which grade-class takes off again.
function cell(value) {
  if (typeof value === "number") return String(value);
  let text = value ?? "";
  if (/^(\s*[=+\-@]|[\t\r])/.test(text)) text = `'${text}`;
  return /[",\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

// The byte-order mark tells Excel that it is UTF-8.
function sheetText() {
  const lines = sheetRows().map((row) => COLUMNS.map((column) => cell(row[column])).join(","));
  return `\ufeff${[COLUMNS.join(","), ...lines].join("\r\n")}\r\n`;
}
