"use strict";
// Other people's text reaches the page only as text nodes.
const ACTIVE = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]/g;
const MOST_MARKS = 50;

const byId = (id) => document.getElementById(id);
const thousands = (number) => number.toLocaleString("en");

// What `Catalogue.content` in questions.py gave: JSON, deflated and in base64.
async function readContent() {
  const packed = atob(byId("content").textContent);
  const bytes = new Uint8Array(packed.length).map((_, at) => packed.charCodeAt(at));
  const content = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("deflate"))).json();
  const replies = Object.fromEntries(content.passages.flatMap(([, beside]) => Object.entries(beside)));
  const replyOf = ([outcome, text, evidence, problems, retrieved, cited, grades]) => ({
    outcome, text, evidence, problems,
    retrieved: retrieved?.map(([id, passage], rank) => ({ id, passage, cited: cited.includes(rank) })),
    grades: grades.map(([measure, score, reason, marks]) => ({ measure, score, reason, marks })),
  });
  const bySide = (sides) => sides?.map((own) => own.map(([reply, repeats, request]) => ({ ...replyOf(replies[reply]), repeats, request })));
  return {
    ...content,
    passages: content.passages.map(([text]) => text),
    questions: content.questions.map(([id, question, passage, gold, labels, said, clean, payload, history, relevant, weight, cause, earlier]) =>
      ({ id, question, passage, gold, labels, replies: bySide(said), clean: bySide(clean), payload, history, relevant, weight, cause, earlier })),
  };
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

// The log counts code points, and JavaScript counts UTF-16 units.
function inUnits(text, spans) {
  const points = spans.length ? Array.from(text) : [];
  return spans.map((span) => span.map((offset) => points.slice(0, offset).join("").length));
}

// Where a text stands in a passage: as whole words if it ever does.
function places(passage, text) {
  const all = [];
  for (let at = passage.indexOf(text); text && at >= 0; at = passage.indexOf(text, at + text.length)) {
    all.push([at, at + text.length]);
  }
  const inWord = (at) => /[\p{L}\p{N}]/u.test(passage[at] || "");
  const whole = all.filter(([start, end]) => !inWord(start - 1) && !inWord(end));
  return (whole.length ? whole : all).slice(0, MOST_MARKS);
}

const searchWords = () => byId("search").value.split(/\s+/).filter(Boolean);

function matchesIn(text) {
  return searchWords().flatMap((word) => {
    const pattern = new RegExp(word.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&"), "giu");
    return [...text.matchAll(pattern)].slice(0, MOST_MARKS).map((found) => [found.index, found.index + found[0].length]);
  });
}

// `text` in pieces, under these marks and those of the search. A mark has a kind, a label and spans.
function marked(text, own = []) {
  const marks = [...own, { kind: "match", label: "Matches the search", spans: matchesIn(text) }];
  const cuts = [...new Set([0, text.length, ...marks.flatMap((mark) => mark.spans.flat())])];
  cuts.sort((a, b) => a - b);
  return cuts.slice(1).map((end, index) => {
    const start = cuts[index];
    const over = marks.filter((mark) => mark.spans.some(([from, to]) => from <= start && end <= to));
    if (!over.length) return text.slice(start, end);
    const piece = element("mark", over.map((mark) => mark.kind).join(" "), text.slice(start, end));
    piece.title = over.map((mark) => mark.label).join(", ");
    return piece;
  });
}

// Set apart, so that right-to-left text does not reorder what stands beside it.
const quoted = (text, marks) => element("bdi", "", ...marked(text, marks));
