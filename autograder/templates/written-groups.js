// Answers that were started and earn 0. A question that has `groups` is marked a group at a time.
// Nothing here touches the page.
//
// Each member has a mark of its own, tied to its own code, so that none counts for code that no marker was shown.
// A group is known by any one of its members.

const SHARES = [1, 2, 3, 4, 5, 6, 7, 8, 9].map((tenths) => tenths / 10);

// Rounding never makes full marks.
function pointsOfShare(question, share) {
  return Math.min(rounded(share * question.maximum), rounded(question.maximum - 0.01));
}

function firstMembers(question) {
  return question.answers.filter((each, index) => each.group !== question.answers[index - 1]?.group);
}

function membersOf(question, answer) {
  return question.answers.filter((each) => each.group === answer.group);
}

// A group waits as long as one of its members does.
function groupState(question, answer) {
  const states = membersOf(question, answer).map((each) => stateOf(question, each));
  return ["stale", "unmarked"].find((state) => states.includes(state)) ?? "marked";
}

function isApart(question, member) {
  return Boolean(markOf(question, member).apart) && stateOf(question, member) === "marked";
}

// The mark of the members that are not marked apart.
function groupMark(question, answer) {
  const together = membersOf(question, answer).filter((each) => !markOf(question, each).apart);
  for (const state of ["marked", "stale", "unmarked"]) {
    const member = together.find((each) => stateOf(question, each) === state);
    if (member) return markOf(question, member);
  }
  return { items: [], typed: null, comment: "", marker: "" };
}

function markGroup(question, answer, change) {
  const comment = groupMark(question, answer).comment;
  for (const member of membersOf(question, answer)) {
    if (!isApart(question, member)) changeMark(question, member, { comment, ...change, apart: false });
  }
}

// A member whose own mark is removed gets the group's again, unless that is stale.
function markMember(question, member, change) {
  if (change.typed !== null) return changeMark(question, member, { ...change, apart: true });
  const others = membersOf(question, member).filter((each) => each !== member && !markOf(question, each).apart);
  const marked = others.find((each) => stateOf(question, each) === "marked");
  const mark = marked ? markOf(question, marked) : { typed: null, comment: "" };
  changeMark(question, member, { typed: mark.typed, comment: mark.comment, apart: false });
}

// A stale mark is renewed as it is, and a member that has none gets the group's.
function keepGroupMark(question, answer) {
  const { typed, comment } = groupMark(question, answer);
  for (const member of membersOf(question, answer)) {
    const state = stateOf(question, member);
    if (state === "stale") changeMark(question, member, {});
    if (state === "unmarked" && typed !== null) changeMark(question, member, { typed, comment, apart: false });
  }
}
