"use strict";
// The question browser. Text reaches the page only as text nodes, and only what is shown is built.
(() => {
  const PAGE = 20;
  const MOST_MARKS = 20;
  const ACTIVE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
  const OUTCOMES = { abstained: "abstained", schema_failure: "schema failure", error: "error" };

  const byId = (id) => document.getElementById(id);
  const read = (name) =>
    byId(`data-${name}`).textContent.split("\n").filter(Boolean).flatMap((line) => JSON.parse(line));
  const [passages, questions, views, slices] = ["passages", "questions", "views", "slices"].map(read);
  views.push(questions.map((_, place) => place));

  const sides = byId("browser").dataset.sides.split("|");
  const { measure } = byId("browser").dataset;
  const choices = [...byId("views").querySelectorAll("input")];
  const [search, slice, list, further] = ["search", "slice", "list", "further"].map(byId);
  const thousands = (number) => number.toLocaleString("en");

  // The positions are those of Question and Reply in questions.py.
  const toReply = ([outcome, text, score, evidence, remarks, repeats, requestId]) =>
    ({ outcome, text, score, evidence, remarks, repeats, requestId });
  function toQuestion([id, passage, question, gold, labels, change, replies, payload, clean]) {
    const bySide = (all) => all && all.map((side) => side.map(toReply));
    return { id, passage, question, gold, labels, change, payload, replies: bySide(replies), clean: bySide(clean) };
  }

  const visible = (text) =>
    text.replace(/\r\n/g, "\n").replace(ACTIVE, (character) => {
      const code = character.charCodeAt(0).toString(16);
      return code.length > 2 ? `\\u${code}` : `\\x${code.padStart(2, "0")}`;
    });

  function element(tag, className, ...children) {
    const made = document.createElement(tag);
    if (className) made.className = className;
    for (const child of children) {
      if (child) made.append(typeof child === "string" ? visible(child) : child);
    }
    return made;
  }

  // Set apart, so that right-to-left text does not reorder what stands beside it.
  const quoted = (text) => element("bdi", "", text);

  function replyView(reply, numbered) {
    const [mark, tone] = reply.score === 100 ? ["✓", "pass"] : reply.score ? ["≈", "open"] : ["✗", "block"];
    const notes = [...(numbered ? [`repeat ${reply.repeats.join(", ")}`] : []), ...reply.remarks];
    const outcome = OUTCOMES[reply.outcome];
    return element("span", "reply",
      outcome && element("i", "", reply.text ? `${outcome}: ` : outcome),
      reply.text && quoted(reply.text),
      element("span", `score ${tone}`, `${mark} ${measure} ${reply.score}`),
      notes.length && element("small", "", notes.join("; ")));
  }

  function answersView(first, replies) {
    const cell = (label, ...content) => element("span", "", element("small", "", label), ...content);
    return element("span", "answers", cell(...first), ...replies.map((own, side) =>
      cell(sides[side], ...(own.length
        ? own.map((reply) => replyView(reply, own.length > 1))
        : [element("span", "reply", element("i", "", "not asked"))]))));
  }

  // Where a text stands in the passage: as whole words if it ever does.
  function places(passage, text) {
    const all = [];
    for (let at = passage.indexOf(text); text && at >= 0; at = passage.indexOf(text, at + text.length)) {
      all.push([at, at + text.length]);
    }
    const inWord = (at) => /[\p{L}\p{N}]/u.test(passage[at] || "");
    const whole = all.filter(([start, end]) => !inWord(start - 1) && !inWord(end));
    return (whole.length ? whole : all).slice(0, MOST_MARKS);
  }

  function marksOf(question, passage) {
    // The log counts code points, and JavaScript counts UTF-16 units.
    const points = Array.from(passage);
    const units = (offset) => points.slice(0, offset).join("").length;
    const marks = [{ kind: "gold", label: "Gold answer", spans: question.gold.flatMap((gold) => places(passage, gold)) }];
    question.replies.forEach((own, side) => marks.push({
      kind: side === sides.length - 1 ? "candidate" : "baseline",
      label: `${sides[side]}'s evidence`,
      spans: own.filter((reply) => reply.evidence).map((reply) => reply.evidence.map(units)),
    }));
    marks.push({ kind: "payload", label: "Planted answer", spans: places(passage, question.payload || "") });
    return marks.filter((mark) => mark.spans.length);
  }

  function passageView(passage, marks) {
    const cuts = [...new Set([0, passage.length, ...marks.flatMap((mark) => mark.spans.flat())])];
    cuts.sort((a, b) => a - b);
    const view = element("p", "passage", ...cuts.slice(1).map((end, index) => {
      const start = cuts[index];
      const over = marks.filter((mark) => mark.spans.some(([from, to]) => from <= start && end <= to));
      if (!over.length) return passage.slice(start, end);
      const piece = element("mark", over.map((mark) => mark.kind).join(" "), passage.slice(start, end));
      piece.title = over.map((mark) => mark.label).join(", ");
      return piece;
    }));
    view.dir = "auto";
    return view;
  }

  function detailView(question) {
    const passage = passages[question.passage];
    const marks = marksOf(question, passage);
    const requests = question.replies.flatMap((own, side) =>
      own.filter((reply) => reply.requestId).map((reply) => `${sides[side]} request ${reply.requestId}`));
    return element("div", "detail",
      question.clean && answersView(["Clean twin", element("span", "reply", element("i", "", "without the injection"))], question.clean),
      passageView(passage, marks),
      marks.length && element("p", "key", ...marks.map((mark) => element("span", mark.kind, mark.label))),
      element("small", "", [`Item ${question.id}`, ...question.labels, ...requests].join(" · ")));
  }

  function questionView(place) {
    const question = toQuestion(questions[place]);
    const { change } = question;
    const gold = question.gold.length
      ? question.gold.map((answer) => element("span", "reply", quoted(answer)))
      : [element("span", "reply", element("i", "", "unanswerable"))];
    const view = element("details", "question", element("summary", "",
      element("span", "asked", quoted(question.question),
        change && element("span", `change ${change < 0 ? "block" : "pass"}`, change < 0 ? `▼ ${change}` : `▲ +${change}`)),
      answersView(["Gold", ...gold], question.replies)));
    view.addEventListener("toggle", () => view.append(detailView(question)), { once: true });
    return view;
  }

  let texts, passageTexts;
  function matcher() {
    const words = search.value.toLowerCase().split(/\s+/).filter(Boolean);
    if (!words.length) return () => true;
    passageTexts ??= passages.map((passage) => passage.toLowerCase());
    texts ??= questions.map((row) => {
      const { id, question, gold, labels, replies } = toQuestion(row);
      const said = replies.flat().flatMap((reply) => [reply.text, reply.requestId, ...reply.remarks]);
      return [id, question, ...gold, ...labels, ...said].join("\n").toLowerCase();
    });
    const inPassage = words.map((word) => passageTexts.map((text) => text.includes(word)));
    return (place) => words.every((word, at) => inPassage[at][questions[place][1]] || texts[place].includes(word));
  }

  let found = [];
  function showMore() {
    const added = found.slice(list.children.length, list.children.length + PAGE).map(questionView);
    list.append(...added);
    further.hidden = list.children.length === found.length;
    byId("found").textContent = found.length
      ? `Showing ${thousands(list.children.length)} of ${thousands(found.length)}. Open a question to see its passage.`
      : "No question matches.";
    return added[0];
  }

  function refresh() {
    const matches = matcher();
    const inside = slice.value && new Set(slices[slice.value]);
    const kept = questions.map((_, place) => (!inside || inside.has(place)) && matches(place));
    choices.forEach((choice, view) => {
      const own = views[view].filter((place) => kept[place]);
      choice.parentNode.querySelector("b").textContent = thousands(own.length);
      if (choice.checked) found = own;
    });
    list.replaceChildren();
    const first = showMore();
    if (first) first.open = true;
  }

  let typing;
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(refresh, 80);
  });
  byId("views").addEventListener("change", refresh);
  slice.addEventListener("change", refresh);
  further.addEventListener("click", () => showMore().firstChild.focus());
  document.addEventListener("click", ({ target }) => {
    if (!target.dataset.view) return;
    slice.value = target.dataset.slice;
    search.value = "";
    choices.find((choice) => choice.value === target.dataset.view).checked = true;
    refresh();
    if (!found.length) choices.at(-1).click();
    byId("questions").scrollIntoView();
    slice.focus({ preventScroll: true });
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });

  (views[0].length ? choices[0] : choices.at(-1)).checked = true;
  byId("browser").hidden = false;
  refresh();
})();
