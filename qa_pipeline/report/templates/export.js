"use strict";
// The listed questions as a CSV file.

// What a spreadsheet would run as a formula, or would turn into another number or into a date.
const NOT_TEXT = [
  /^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]|^[\t\r\n]/,
  /^(0\d+|\d{12,}|[\d.]+e[+-]?\d+|\d*\.\d*0|\(\d+\)|\d+([/:-]\d+)+)$/i,
  /^(\d+[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?([ ,-]+\d+)*$/i,
];

function csvCell(value) {
  if (typeof value !== "string") return value ?? "";
  const text = visible(value);
  return `"${NOT_TEXT.some((pattern) => pattern.test(text)) ? "'" : ""}${text.replaceAll('"', '""')}"`;
}

// A row for each question. Where repeats differ, a cell has a line for each reply.
function csvOf(listed, focus) {
  const names = sides.map((side) => side.toLowerCase().replace(" ", "_"));
  const columns = ["answer", "outcome", "score", "reason", "retrieved"];
  const rows = listed.map((question) => [
    question.id, question.question, (question.gold ?? []).join("\n"), question.labels.join(", "),
    focus ?? graderOf(question), changeOf(question, focus), question.cause,
    ...question.replies.flatMap((own) => {
      const lines = (of) => (own.length === 1 ? of(own[0]) : own.map(of).join("\n"));
      const grades = (reply) => gradesOf(question, reply, focus);
      const score = (reply) => reply.grades.find((grade) => grade.measure === (focus ?? graderOf(question)))?.score;
      return [
        lines((reply) => reply.text),
        lines((reply) => reply.outcome),
        lines(score),
        lines((reply) => [...grades(reply).map((grade) => grade.reason), ...reply.problems].filter(Boolean).join("; ")),
        lines((reply) => (reply.retrieved ?? []).map((found) => found.id).filter(Boolean).join(", ")),
      ];
    }),
  ]);
  const headings = ["id", "question", "gold", "tags", "measure", "change", "cause", ...names.flatMap((name) => columns.map((column) => `${name}_${column}`))];
  // The first character tells Excel that the file is UTF-8.
  return `\ufeff${[headings, ...rows].map((row) => row.map(csvCell).join(",")).join("\r\n")}\r\n`;
}

function download(name, content) {
  const link = element("a");
  link.href = URL.createObjectURL(new Blob([content], { type: "text/csv" }));
  link.download = name;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}
