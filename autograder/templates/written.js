// What written.html shows, and what its keys and buttons do. Only the answer in view is in the document.

// Looked up before any student's text is in the page.
const ui = Object.fromEntries([...document.querySelectorAll("[id]")].map((element) => [element.id, element]));
const NARROW = window.matchMedia("(max-width: 50rem)");
const FIRST_HINT = "Press the number of each item that the answer earns, and then N.";
const FIRST_GROUP_HINT = "Press 1 to 9 for the tenths of the points that the group earns, or 0, and then N.";
const NUMBER_KEYS = 9;
const AUTOSAVE_DELAY = 1000; // Milliseconds.
const STATE_WORDS = { marked: "Marked", unmarked: "Not marked", stale: "Stale", empty: "No answer" };

let question = facts.questions[0];
let answer = null; // Null if the marker's share has no answers.
let member = null; // The one of a group that is being marked apart.
let sheetFile = null; // Where the browser may write, once the marker has chosen it.
let autosaveTimer = null;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function say(message) {
  ui.message.textContent = message;
}

// Null unless it is a number, with a point or a comma.
function parsePoints(text) {
  const plain = text.trim().replace(",", ".").replace("−", "-");
  return /^[-+]?(\d+\.?\d*|\.\d+)$/.test(plain) ? rounded(Number(plain)) : null;
}

// The queue

// A share goes by the code or the group alone, so late work moves nobody from one marker to another.
function queueOf(someQuestion) {
  const [part, parts] = ui.share.value.split("/").map(Number);
  const all = someQuestion.groups ? firstMembers(someQuestion) : someQuestion.answers;
  return all.filter((each) => parseInt((each.group ?? each.code).slice(-6), 16) % parts === part - 1);
}

function stateInQueue(someQuestion, someAnswer) {
  return someQuestion.groups ? groupState(someQuestion, someAnswer) : stateOf(someQuestion, someAnswer);
}

// Whether the keys now mark a whole group.
function isForGroup() {
  return Boolean(question.groups) && !member;
}

function shownMark() {
  return isForGroup() ? groupMark(question, answer) : markOf(question, member ?? answer);
}

function isOwed(someQuestion, someAnswer) {
  return ["unmarked", "stale"].includes(stateInQueue(someQuestion, someAnswer));
}

function progressOf(someQuestion) {
  const states = queueOf(someQuestion).map((each) => stateInQueue(someQuestion, each));
  return {
    done: states.filter((state) => state === "marked").length,
    all: states.filter((state) => state !== "empty").length,
  };
}

function go(toQuestion, toAnswer) {
  const isNewQuestion = toQuestion !== question || !ui.question.hasChildNodes();
  question = toQuestion;
  answer = toAnswer ?? null;
  member = null;
  store.set("place", { label: question.label, code: answer?.code });
  say("");
  if (isNewQuestion) showQuestion();
  showAnswer();
  showMark();
  // A narrow page has one column, in which the question would push the answer out of view.
  if (NARROW.matches && !isNewQuestion) ui.whose.scrollIntoView();
  else window.scrollTo(0, 0);
}

function openQuestion(toQuestion) {
  const queue = queueOf(toQuestion);
  go(toQuestion, queue.find((each) => isOwed(toQuestion, each)) ?? queue[0]);
}

function stepQuestion(by) {
  const next = facts.questions[facts.questions.indexOf(question) + by];
  if (next) openQuestion(next);
}

function step(by) {
  const queue = queueOf(question);
  const next = queue[queue.indexOf(answer) + by];
  if (next) go(question, next);
  else say(`This is the ${by > 0 ? "last" : "first"} answer to ${question.title}. N goes to the next unmarked one.`);
}

// It finishes this question before it starts the next.
function nextUnmarked() {
  const rotated = (list, start) => [...list.slice(start), ...list.slice(0, start)];
  for (const each of rotated(facts.questions, facts.questions.indexOf(question))) {
    const queue = queueOf(each);
    const candidates = rotated(queue, queue.indexOf(answer) + 1);
    const found = candidates.find((other) => other !== answer && isOwed(each, other));
    if (!found) continue;
    const isNewQuestion = each !== question;
    const isBack = queue.indexOf(found) < queue.indexOf(answer);
    go(each, found);
    if (isBack) say(`Back to an earlier one that has no mark. ] leaves ${each.title} for the next question.`);
    if (isNewQuestion) say(each.groups ? `On to ${each.title}. ${FIRST_GROUP_HINT}` : `On to ${each.title}, which has its own items.`);
    return;
  }
  if (answer && isOwed(question, answer)) say("This is the only answer left to mark.");
  else say("Everything is marked. Save, and run grade-class again.");
}

// Goes through a group's members. Before the first and after the last, the keys mark the whole group again.
function stepMember(by) {
  const choices = [null, ...membersOf(question, answer)];
  chooseMember(choices.at((choices.indexOf(member) + by) % choices.length));
  if (member) ui.answer.querySelector('[aria-pressed="true"]').parentElement.parentElement.scrollIntoView({ block: "nearest" });
}

function chooseMember(chosen) {
  member = chosen;
  say("");
  showMark();
}

// Showing

function showQuestion() {
  ui.question.innerHTML = question.html;
  ui.guide.innerHTML = question.guide || "<p>rubric.md has none for this question.</p>";
  ui.maximum.textContent = question.maximum === null ? "points" : `of ${question.maximum}`;
  ui.full.hidden = question.maximum === null || Boolean(question.groups);
  document.body.classList.toggle("groups", Boolean(question.groups));
  showItems();
}

function showAnswer() {
  const queue = queueOf(question);
  ui.marking.hidden = !answer;
  ui.whose.hidden = !answer;
  ui.quoted.hidden = !answer?.quoted;
  ui["quoted-code"].textContent = answer?.quoted ?? "";
  if (!answer) {
    ui.answer.textContent = "There are no answers in this share.";
    return;
  }
  ui.position.textContent = `${queue.indexOf(answer) + 1} of ${queue.length}`;
  if (question.groups) return showGroup();
  ui.code.textContent = answer.code;
  const team = facts.teams[answer.code];
  ui.names.textContent = ui["show-names"].checked ? team.names : "";
  ui["code-page"].href = team.page;
  ui["code-page"].hidden = !team.page;
  // grade-class has sanitised this, and the page's policy runs no script but this one.
  ui.answer.innerHTML = answer.html || '<p class="quiet">No answer found. It counts as 0 unless you mark it.</p>';
  for (const link of ui.answer.querySelectorAll("a")) link.target = "_blank";
  ui.answer.querySelector("a")?.after(" ", element("kbd", { textContent: "O" }));
  showFirstPdf();
}

// A browser without a viewer would download the file each time. The toolbar would show its title, often a name.
function showFirstPdf() {
  const link = ui.answer.querySelector('a[href$=".pdf"]');
  if (!link || !navigator.pdfViewerEnabled) return;
  const address = `${link.href}#toolbar=0&navpanes=0&view=FitH`;
  link.parentElement.after(element("iframe", { src: address, title: "The PDF that was handed in" }));
}

function showGroup() {
  const group = question.groups[answer.group];
  const members = membersOf(question, answer);
  ui.code.textContent = members.length === 1 ? "1 answer" : `${members.length} answers that fail alike`;
  ui.names.textContent = "";
  ui["code-page"].hidden = true;
  ui.answer.replaceChildren(
    element("p", { className: "notice", textContent: group.banned ? `A banned call: ${group.banned}.` : "" }),
    element("h3", { textContent: members.length === 1 ? "How it fails" : "How the first of them fails" }),
    element("pre", { className: "failure", textContent: group.failure }),
    ...members.map(memberSection),
  );
}

function memberSection(someMember) {
  const team = facts.teams[someMember.code];
  const button = element("button", { textContent: "Mark apart" });
  button.onclick = () => chooseMember(member === someMember ? null : someMember);
  const heading = element(
    "div",
    { className: "row" },
    element("code", { className: "quiet", textContent: someMember.code }),
    element("bdi", { textContent: ui["show-names"].checked ? team.names : "" }),
    element("b", { className: "grow" }),
    element("a", { href: team.page, target: "_blank", textContent: "Whole file, with name" }),
    button,
  );
  const source = element("pre", { textContent: someMember.source });
  if (!someMember.method) return element("section", { className: "member" }, heading, source);
  const method = element("pre", { textContent: someMember.method });
  const rest = element("details", {}, element("summary", { textContent: "The whole class, and what it uses" }), source);
  return element("section", { className: "member" }, heading, method, rest);
}

function showGroupMark(points) {
  SHARES.forEach((share, index) => {
    ui.items.children[index].setAttribute("aria-pressed", points === pointsOfShare(question, share));
  });
  const sections = ui.answer.querySelectorAll(".member");
  membersOf(question, answer).forEach((each, index) => {
    const state = stateOf(question, each);
    let words = STATE_WORDS[state];
    if (state !== "unmarked") words += ` ${pointsOf(question, markOf(question, each))}`;
    if (isApart(question, each)) words += ", apart";
    sections[index].querySelector("b").textContent = words;
    sections[index].querySelector("button").setAttribute("aria-pressed", each === member);
  });
  ui.target.textContent = member ? `For ${member.code} alone (Esc ends it)` : "For the group";
}

function shareButton(share, index) {
  const key = element("kbd", { textContent: index + 1 });
  const text = element("span", { textContent: `${Math.round(share * 100)}%` });
  const points = element("b", { textContent: pointsOfShare(question, share) });
  return element("button", { className: "item", onclick: () => pressNumber(index) }, key, text, points);
}

function visibleItems() {
  return itemsOf(question).filter((item) => item.text);
}

function showItems() {
  if (question.groups) return ui.items.replaceChildren(...SHARES.map(shareButton));
  const buttons = visibleItems().map((item, index) => {
    const key = element("kbd", { textContent: index < NUMBER_KEYS ? index + 1 : "·" });
    const text = element("span", { textContent: item.text });
    const points = element("b", { textContent: item.points > 0 ? `+${item.points}` : item.points });
    return element("button", { className: "item", onclick: () => toggleItem(index) }, key, text, points);
  });
  ui.items.replaceChildren(...buttons);
}

function showMark() {
  showProgress();
  if (!answer) return;
  const mark = shownMark();
  const state = stateInQueue(question, answer);
  const points = pointsOf(question, mark);
  if (question.groups) showGroupMark(points);
  visibleItems().forEach((item, index) => {
    ui.items.children[index].setAttribute("aria-pressed", mark.items.some((given) => given.id === item.id));
  });
  ui.points.value = points ?? "";
  ui.comment.value = mark.comment;
  ui.state.className = state;
  ui.state.textContent = STATE_WORDS[state];
  if (state === "marked" && points !== null && !member) ui.state.textContent += ` ${points}`;
  if (state === "marked" && mark.marker && mark.marker !== markerName()) ui.state.textContent += ` by ${mark.marker}`;
  const hasNewMember = isForGroup() && state === "unmarked" && points !== null;
  ui.stale.hidden = state !== "stale" && !hasNewMember;
  ui.typed.hidden = mark.typed === null || mark.items.length === 0;
}

function showProgress() {
  let done = 0;
  let all = 0;
  facts.questions.forEach((each, index) => {
    const progress = progressOf(each);
    done += progress.done;
    all += progress.all;
    ui.questions.children[index].lastChild.textContent = `${progress.done}/${progress.all}`;
    ui.questions.children[index].setAttribute("aria-current", each === question);
  });
  ui.bar.max = all || 1;
  ui.bar.value = done;
  ui.progress.textContent = `${done} of ${all} marked`;
  showSaved();
}

function showSaved() {
  let words = store.get("saved as") || (question.groups ? FIRST_GROUP_HINT : FIRST_HINT);
  if (store.get("unsaved")) words = sheetFile ? "Saving…" : "Kept in this browser, but not yet saved for grade-class.";
  if (store.get("unsaved") && !store.works) words = "This browser keeps nothing. Save before you close the page.";
  ui.saved.textContent = words;
}

// Marking

function changed() {
  showMark();
  saveSoon();
}

function giveMark(change) {
  if (!answer) return;
  say("");
  if (member) markMember(question, member, change);
  else if (question.groups) markGroup(question, answer, change);
  else changeMark(question, answer, change);
  changed();
}

function pressNumber(index) {
  if (question.groups) giveMark({ typed: pointsOfShare(question, SHARES[index]) });
  else toggleItem(index);
}

function toggleItem(index) {
  const item = visibleItems()[index];
  if (!item || !answer) return;
  const given = new Set(markOf(question, answer).items.map((each) => each.id));
  if (!given.delete(item.id)) given.add(item.id);
  giveMark({ items: visibleItems().filter((each) => given.has(each.id)), typed: null });
}

// Items that a marker added are often alternatives, so they are no part of a full answer.
function giveFullMarks() {
  if (question.groups) return say("An answer that fails its tests cannot get full marks.");
  if (question.maximum === null) return;
  const items = visibleItems().filter((item) => item.points > 0 && !item.id.startsWith("n"));
  const addsUp = pointsOf(question, { items, typed: null }) === question.maximum;
  giveMark({ items, typed: addsUp ? null : question.maximum });
}

// Returns whether what is typed can stand.
function typePoints() {
  const points = parsePoints(ui.points.value);
  const shown = shownMark();
  const most = question.groups ? pointsOfShare(question, 1) : question.maximum;
  const isEmpty = ui.points.value.trim() === "";
  if (!isEmpty && (points === null || points < 0 || points > (most ?? Infinity))) {
    const range = most === null ? "0 or more" : `from 0 to ${most}`;
    say(`“${ui.points.value}” was not entered. The points are a number, ${range}.`);
    showMark();
    return false;
  }
  if (points !== pointsOf(question, shown)) giveMark({ typed: points });
  return true;
}

// A comment alone does not renew a stale mark.
function typeComment() {
  // Only a mark takes a comment to the student, and nothing would bring the marker back to a missing answer.
  if (stateInQueue(question, answer) === "empty") return giveMark({ typed: 0, comment: ui.comment.value });
  let commented = [member ?? answer];
  if (isForGroup()) commented = membersOf(question, answer).filter((each) => !markOf(question, each).apart);
  for (const each of commented) {
    const digest = stateOf(question, each) === "stale" ? "earlier" : each.digest;
    changeMark(question, each, { comment: ui.comment.value, digest, apart: Boolean(member) });
  }
  showSaved();
  saveSoon();
}

function keepStaleMark() {
  if (!answer || ui.stale.hidden) return;
  if (question.groups) keepGroupMark(question, answer);
  else changeMark(question, answer, {});
  say("");
  changed();
}

function openFile() {
  if (!question.groups) ui.answer.querySelector("a")?.click();
}

// Editing the rubric

function usesOf(item) {
  const hasIt = (each) => markOf(question, each).items.some((given) => given.id === item.id);
  return question.answers.filter(hasIt).length;
}

function editorRow(item) {
  const points = element("input", { value: item.points, inputMode: "decimal", ariaLabel: "The item's points" });
  const text = element("textarea", { value: item.text, rows: 2, ariaLabel: "The item's text" });
  const uses = element("small", { className: "quiet", textContent: `given to ${usesOf(item)}` });
  const apply = () => {
    const current = itemsOf(question).find((each) => each.id === item.id) ?? item;
    const change = { points: parsePoints(points.value), text: text.value.replace(/\s+/g, " ").trim() };
    ui["editor-message"].textContent = "";
    if (change.points === null || Math.abs(change.points) > (question.maximum ?? Infinity)) {
      ui["editor-message"].textContent = `“${points.value}” was not entered. It is no number of points for ${question.label}.`;
      points.value = current.points;
    } else if (!change.text && usesOf(item) > 0) {
      ui["editor-message"].textContent = "An item that an answer has cannot be removed. Give it 0 points instead.";
      text.value = current.text;
    } else {
      editItem(question, current, change);
      showItems();
      changed();
    }
  };
  return element("div", { className: "edit", onchange: apply }, points, text, uses);
}

function openEditor() {
  if (question.groups) return;
  ui["editor-rows"].replaceChildren(...visibleItems().map(editorRow));
  ui["editor-message"].textContent = "";
  ui.editor.showModal();
  ui.editor.querySelector("input")?.select();
}

// Leaving the field first enters what was typed in it, and keeps the next key from going to it.
function closeDialogs() {
  document.activeElement.blur();
  ui.editor.close();
  ui.help.close();
}

function addItem() {
  const row = editorRow(newItem());
  ui["editor-rows"].append(row);
  row.querySelector("textarea").focus();
}

// Saving

function noteSaved(words) {
  store.set("unsaved", false);
  store.set("saved as", words);
  showSaved();
}

function download() {
  const address = URL.createObjectURL(new Blob([sheetText()], { type: "text/csv" }));
  element("a", { href: address, download: sheetName() }).click();
  noteSaved(`Downloaded ${sheetName()}. Move it beside written.html, and run grade-class again.`);
}

async function writeSheet() {
  try {
    const text = sheetText();
    const stream = await sheetFile.createWritable();
    await stream.write(text);
    await stream.close();
    if (text === sheetText()) noteSaved(`Saved in ${sheetFile.name}. Run grade-class again when you are done.`);
  } catch (error) {
    sheetFile = null;
    say(`The sheet could not be written: ${error.message} Download it instead.`);
    showSaved();
  }
}

// A folder is chosen, and not a file, so that no other marker's sheet can be picked and overwritten.
async function chooseFolder() {
  try {
    const folder = await window.showDirectoryPicker({ id: "gradework", mode: "readwrite" });
    const page = await (await folder.getFileHandle("written.html")).getFile();
    if (!(await page.text()).includes(facts.classId)) throw new Error("It is another class's.");
    sheetFile = await folder.getFileHandle(await unusedName(folder), { create: true });
  } catch (error) {
    if (error.name !== "AbortError") say("Nothing was saved. Choose the folder that holds this written.html, or download.");
    return;
  }
  await writeSheet();
}

// This browser's own file, or else a new one: a file of the same name may hold marks that this page has not seen.
async function unusedName(folder) {
  const names = [];
  for await (const name of folder.keys()) names.push(name);
  let name = store.get("own file") ?? sheetName();
  for (let copy = 1; names.includes(name) && name !== store.get("own file"); copy += 1) {
    name = sheetName().replace(/\.csv$/, ` (${copy}).csv`);
  }
  store.set("own file", name);
  return name;
}

function save() {
  if (sheetFile) writeSheet();
  else download();
}

function saveSoon() {
  clearTimeout(autosaveTimer);
  if (sheetFile) autosaveTimer = setTimeout(writeSheet, AUTOSAVE_DELAY);
}

// Keys and buttons

const ACTIONS = {
  previous: { keys: ["arrowleft", "k"], run: () => step(-1) },
  next: { keys: ["arrowright", "j"], run: () => step(1) },
  "next-unmarked": { keys: ["n", "enter"], run: nextUnmarked },
  zero: { keys: ["0"], run: () => giveMark({ items: [], typed: 0 }) },
  full: { keys: ["f"], run: giveFullMarks },
  unmark: { keys: ["u"], run: () => giveMark({ items: [], typed: null }) },
  keep: { keys: ["y"], run: keepStaleMark },
  edit: { keys: ["e"], run: openEditor },
  "open-file": { keys: ["o"], run: openFile },
  "next-member": { keys: ["a"], run: (event) => answer?.group && stepMember(event.shiftKey ? -1 : 1) },
  "whole-group": { keys: ["escape"], run: () => chooseMember(null) },
  save: { keys: ["s"], run: save },
  "to-comment": { keys: ["c"], run: () => ui.comment.focus() },
  "to-points": { keys: ["p"], run: () => ui.points.select() },
  "previous-question": { keys: ["["], run: () => stepQuestion(-1) },
  "next-question": { keys: ["]"], run: () => stepQuestion(1) },
  "to-help": { keys: ["?"], run: () => ui.help.showModal() },
};

function onKeyInField(event) {
  const isDone = event.key === "Escape" || event.key === "Enter";
  if (!isDone || event.isComposing) return;
  event.preventDefault();
  if (event.target !== ui.points) return event.target.blur();
  if (!typePoints()) return ui.points.select();
  if (event.key === "Enter" && !member) keepStaleMark(); // The same points were entered again.
  ui.points.blur();
}

function onKey(event) {
  if (ui.editor.open || ui.help.open) {
    if (event.key === "Escape") closeDialogs();
    return;
  }
  const key = event.key.toLowerCase();
  const isShortcut = event.ctrlKey || event.metaKey || event.altKey;
  if (isShortcut && !event.getModifierState("AltGraph")) {
    if (key === "s" && !event.altKey) {
      event.preventDefault();
      save();
    }
    return;
  }
  if (event.target.matches("textarea, input:not([type=checkbox])")) return onKeyInField(event);
  if (event.target.matches("select")) return;
  if (key === "enter" && event.target.matches("button, a, summary")) return;

  // By the key's place too, since some keyboards have their digits under Shift.
  const digit = /^\d$/.test(key) ? key : /^Digit(\d)$/.exec(event.code)?.[1];
  const action = Object.values(ACTIONS).find((each) => each.keys.includes(key) || each.keys.includes(digit));
  if (!action && !digit) return;
  event.preventDefault();
  if (action) action.run(event);
  else if (!event.repeat) pressNumber(Number(digit) - 1);
}

function listen() {
  for (const [id, action] of Object.entries(ACTIONS)) ui[id]?.addEventListener("click", action.run);
  document.addEventListener("keydown", onKey);
  // After a click with the mouse, Enter goes on to the next answer and does not press the button again.
  document.addEventListener("click", (event) => {
    if (event.detail > 0) event.target.closest("button, summary")?.blur();
  });
  ui.points.addEventListener("change", typePoints);
  ui.comment.addEventListener("input", typeComment);
  ui["add-item"].addEventListener("click", addItem);
  ui["close-editor"].addEventListener("click", closeDialogs);
  ui["close-help"].addEventListener("click", closeDialogs);
  ui["choose-folder"].addEventListener("click", chooseFolder);
  ui["show-names"].addEventListener("change", () => {
    showAnswer();
    showMark();
  });
  ui.name.addEventListener("input", () => store.set("name", ui.name.value.trim()));
  ui.share.addEventListener("change", () => {
    store.set("share", ui.share.value);
    ui.share.blur();
    openQuestion(question);
  });
  window.addEventListener("storage", () => {
    store.load();
    showItems();
    showMark();
  });
  window.addEventListener("beforeunload", (event) => {
    if (store.get("unsaved") && !store.works) event.preventDefault();
  });
}

function start() {
  store.load();
  const isAllRead = facts.questions.every((each) => !each.answers.some((one) => newMark(each, one)));
  if (isAllRead) store.set("saved as", "");
  // A run once read these marks, and the last one did not: their sheet is gone, or was overwritten.
  else if (!store.get("saved as")) noteChange();
  ui.name.value = store.get("name") ?? "";
  ui.share.value = store.get("share") ?? "1/1";
  ui["choose-folder"].hidden = !window.showDirectoryPicker;
  for (const each of facts.questions) {
    const button = element("button", { onclick: () => openQuestion(each) }, `${each.title} `, element("small", {}));
    ui.questions.append(button);
  }
  listen();
  const place = store.get("place");
  const lastQuestion = facts.questions.find((each) => each.label === place?.label) ?? question;
  const lastAnswer = queueOf(lastQuestion).find((each) => each.code === place?.code);
  if (lastAnswer) go(lastQuestion, lastAnswer);
  else openQuestion(lastQuestion);
}

start();
