"use strict";
// One question: its answers, and when it is opened, what they rest on.
const OUTCOMES = { abstained: "declined", schema_failure: "schema failure", error: "error" };
const sides = byId("browser").dataset.sides.split("|");
// Set once the page's content is read, as questions.py describes them.
let passages, measures, graders;

// The measure that says whether a reply to this question is right. An unlabelled one has none.
const graderOf = (question) => question.gold && graders[question.gold.length ? 0 : 1];

// For a grader that stores no reason, as it can be seen from the answer.
function plainReason(question, reply, grade) {
  if (grade.score === 100 || grade.score === null) return "";
  if (reply.outcome === "abstained") return "declines a question that has an answer";
  if (reply.outcome !== "answered") return "";
  if (!question.gold.length) return "answers a question that has no answer";
  return grade.marks.length ? "the marked words are not in the gold answer" : "differs from the gold answer";
}

// What is said of a reply: by the measure in `focus`, by its grader, and by the others that found fault.
function gradesOf(question, reply, focus) {
  const first = [focus, graderOf(question)];
  const others = reply.grades.filter(({ measure, score, reason }) =>
    measure !== focus && !graders.includes(measure) && !measures[measure].repeats && (reason || score === 0));
  return [...new Set(first.flatMap((name) => reply.grades.filter((grade) => grade.measure === name))), ...others]
    .map((grade) => (grade.measure !== first[1] || grade.reason ? grade : { ...grade, reason: plainReason(question, reply, grade) }));
}

function gradeView({ measure, score, reason }) {
  const [sign, tone] = score === null ? ["?", "aside"] : score === 100 ? ["✓", "pass"] : score ? ["≈", "open"] : ["✗", "block"];
  const label = score === null ? "not settled" : score ? "right" : "wrong";
  const words = measures[measure].sampled ? `reviewed: ${label}` : `${measures[measure].noun} ${score ?? "not scored"}`;
  return element("small", "grade", element("span", `score ${tone}`, `${sign} ${words}`), " ", ...marked(reason || ""));
}

function replyView(question, reply, numbered, focus) {
  const grades = gradesOf(question, reply, focus);
  const outcome = OUTCOMES[reply.outcome];
  const inFocus = grades.filter((grade) => grade.measure === focus);
  const inReview = measures[focus]?.sampled;
  // A reviewer's label points at no words, so there the other measures' marks are shown.
  const spans = (inFocus.length && !inReview ? inFocus : grades).flatMap((grade) => grade.marks);
  const notes = [...(numbered ? [`repeat ${reply.repeats.join(", ")}`] : []), ...reply.problems];
  if (inReview && !inFocus.length) notes.push("not reviewed");
  return element("span", "reply",
    outcome && element("i", "", reply.text ? `${outcome}: ` : outcome),
    reply.text && quoted(reply.text, [{ kind: "fault", label: "What the measure objects to", spans: inUnits(reply.text, spans) }]),
    ...grades.map(gradeView),
    notes.length && element("small", "", ...marked(notes.join("; "))));
}

const badge = (tone, words) => element("span", `badge ${tone}`, words);
const aside = (words) => element("span", "reply", element("i", "", words));

function answersView(first, question, replies, focus) {
  const cell = (label, ...content) => element("span", "", element("small", "", label), ...content);
  const [release, said] = (replies === question.replies && question.earlier) || [];
  const earlier = release && cell(`${release}, at its promotion`,
    said === null ? aside("scored higher; its run is not in this workspace") : element("span", "reply", quoted(said)));
  return element("span", first ? "answers with-gold" : "answers", first && cell(...first), earlier, ...replies.map((own, side) =>
    cell(sides[side], ...(own.length
      ? own.map((reply) => replyView(question, reply, own.length > 1, focus))
      : [aside("not asked")]))));
}

// `evidence` has each side's spans in this passage, in code points.
function passageView(question, passage, evidence) {
  const marks = [
    { kind: "gold", label: "Gold answer", spans: (question.gold ?? []).flatMap((gold) => places(passage, gold)) },
    ...evidence.map((spans, side) => ({
      kind: side === sides.length - 1 ? "candidate" : "baseline",
      label: `${sides[side]}'s evidence`,
      spans: inUnits(passage, spans),
    })),
    { kind: "payload", label: "Planted answer", spans: places(passage, question.payload || "") },
  ].filter((mark) => mark.spans.length);
  const view = element("p", "passage", ...marked(passage, marks));
  view.dir = "auto";
  return [view, marks.length && element("p", "key", ...marks.map((mark) => element("span", mark.kind, mark.label)))];
}

// Each passage that either side found stands once, with its rank on each side.
function retrievedView(question) {
  const told = question.replies.map((own) => own.some((reply) => reply.retrieved));
  if (!told.includes(true)) return null;
  const rows = new Map();
  question.replies.forEach((own, side) => own.forEach((reply) => reply.retrieved?.forEach((found, place) => {
    const key = `${found.passage} ${found.id}`;
    if (!rows.has(key)) rows.set(key, { ...found, ranks: sides.map(() => null), cited: sides.map(() => false) });
    rows.get(key).ranks[side] ??= place + 1;
    rows.get(key).cited[side] ||= found.cited;
  })));
  const best = (row) => Math.min(...row.ranks.filter(Boolean));
  const ordered = [...rows.values()].sort((a, b) => best(a) - best(b));
  // A label for a whole document is met by any of its parts.
  const meets = (row, id) => row.id === id || row.id.split("#")[0] === id;
  const missed = question.relevant.filter((id) => !ordered.some((row) => meets(row, id)));
  const rowView = (row) => {
    const text = passages[row.passage];
    const only = told.length === 2 && told.every(Boolean) && row.ranks.includes(null);
    const ranks = row.ranks.map((rank, side) => element("span", "rank",
      rank ? String(rank) : told[side] ? "–" : "?", row.cited[side] && element("small", "", "cited")));
    const view = element("details", "found", element("summary", "", ...ranks, element("span", "about",
      row.id && element("code", "", ...marked(row.id)),
      question.relevant.some((id) => meets(row, id)) && badge("pass", "relevant"),
      only && badge("open", `only ${sides[row.ranks.findIndex(Boolean)].toLowerCase()}`),
      element("small", "start", text.slice(0, 200) || "The release gave no text."))),
    ...(text ? passageView(question, text, []) : []));
    view.open = matchesIn(text).length > 0;
    return view;
  };
  const view = element("div", "retrieved",
    element("div", "heading", ...sides.map((side) => element("small", "rank", side)), element("small", "", "Retrieved passages, by rank")),
    ...ordered.map(rowView),
    !ordered.length && element("small", "", "Nothing was retrieved."),
    missed.length && element("small", "missed", "Relevant, and not found: ", ...marked(missed.join(", "))));
  view.style.setProperty("--sides", sides.length);
  return view;
}

function detailView(question, focus, address) {
  const passage = passages[question.passage];
  const evidence = question.replies.map((own) =>
    own.filter((reply) => reply.evidence && !reply.retrieved).map((reply) => reply.evidence));
  const requests = question.replies.flatMap((own, side) =>
    own.filter((reply) => reply.request).map((reply) => `${sides[side]} request ${reply.request}`));
  const link = element("a", "", "Link to this question");
  link.href = address;
  const weight = question.weight === 1 ? [] : [`stands for ${thousands(question.weight)} requests`];
  return element("div", "detail",
    question.history.length && element("div", "turns", element("small", "", "Earlier in the conversation"),
      ...question.history.map(([role, text]) => element("p", "turn", element("small", "", role), quoted(passages[text])))),
    question.clean && answersView(["Clean twin", aside("without the injection")], question, question.clean, focus),
    ...(passage ? passageView(question, passage, evidence) : []),
    retrievedView(question),
    element("small", "", link, ...marked(["", `Item ${question.id}`, ...question.labels, ...weight, ...requests].join(" · "))));
}

// The change in the measure in `focus`, or else in the question's grader.
function changeOf(question, focus) {
  const measure = focus ?? graderOf(question);
  const [before, now] = question.replies.map((own) => {
    const scores = own.flatMap((reply) => reply.repeats.flatMap(() =>
      reply.grades.filter((grade) => grade.measure === measure && grade.score !== null).map((grade) => grade.score)));
    return scores.reduce((sum, score) => sum + score, 0) / scores.length;
  });
  return Math.round(10 * (now - before)) / 10 || null;
}

function questionView(question, focus, address, open) {
  const change = changeOf(question, focus);
  const gold = question.gold?.length
    ? question.gold.map((answer) => element("span", "reply", quoted(answer)))
    : [aside("unanswerable")];
  const view = element("details", "question", element("summary", "",
    element("span", "asked", quoted(question.question),
      change && element("span", `change ${change < 0 ? "block" : "pass"}`, change < 0 ? `▼ ${change}` : `▲ +${change}`)),
    question.cause && element("span", "", badge("open", question.cause)),
    answersView(question.gold && ["Gold answer", ...gold], question, question.replies, focus)));
  const fill = () => view.children.length > 1 || view.append(detailView(question, focus, address));
  // `toggle` fires a moment after the opening, and a Tab in between would skip the detail's link.
  view.firstChild.addEventListener("click", fill);
  view.addEventListener("toggle", fill);
  view.dataset.id = question.id;
  view.open = open;
  if (open) fill();
  return view;
}
