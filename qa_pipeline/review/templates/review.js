"use strict";

const POLL_MS = 5000;
// A verdict that comes sooner after a new row was meant for the one before.
const UNSEEN_MS = 700;
const $ = (id) => document.getElementById(id);
const all = (selector) => [...document.querySelectorAll(selector)];
// New at each load, as a duplicated tab would copy a stored one and get the same rows.
const tab = crypto.randomUUID();
const problems = {};
let reviewer = sessionStorage.getItem("reviewer");
let offer, busy, counting, stale, unseen;

async function call(route, body = {}) {
  const response = await fetch(`api/${route}`, {
    method: "POST",
    headers: { Authorization: `Bearer ${location.hash.slice(1)}`, "Content-Type": "application/json" },
    body: JSON.stringify({ tab, reviewer, ...body }),
    keepalive: route === "leave",
  }).catch(() => {
    throw new Error("The review's server does not answer.");
  });
  const answer = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(answer.error ?? `The server refused that (${response.status}).`);
  return answer;
}

function complain(about, message) {
  problems[about] = message;
  $("problem").textContent = problems.action ?? problems.poll ?? "";
  $("problem").hidden = !$("problem").textContent;
}

// Text stays text. Only the server's rendered Markdown is given as innerHTML.
function element(name, properties, ...children) {
  const made = Object.assign(document.createElement(name), properties);
  made.append(...children);
  return made;
}
const titled = (title, innerHTML, className = "") =>
  element("section", { className }, element("h2", {}, title), element("div", { innerHTML, dir: "auto", className: "prose" }));

function fill(id, children, part = id) {
  $(id).replaceChildren(...children);
  $(part).hidden = !children.length;
}

function read(title, children) {
  $("reader-name").textContent = title;
  fill("reader-text", children);
  const closest = $("reader-text").querySelector(".closest");
  $("reader-legend").hidden = !closest;
  $("reader").showModal();
  $("reader").scrollTop = 0;
  closest?.scrollIntoView({ block: "center" });
}

const sourceName = (source, number) => `${number + 1}.\u00a0${source.name || `${(source.sentences[0] ?? "").slice(0, 40).trim()}…`}`;

function openSource(number, marked) {
  const source = offer.row.sources[number];
  const text = element("div", { className: "prose", innerHTML: source.html || "Its text was not reported." });
  for (const part of text.querySelectorAll("[data-at]")) part.classList.toggle("closest", marked.includes(+part.dataset.at));
  read(sourceName(source, number), [text]);
}

function showRow(row) {
  const { names, note } = row;
  fill("note", note ? [note] : []);
  $("question").textContent = row.question.trim();
  fill("turns", row.earlier_turns.map(([role, html]) => titled(role, html)), "earlier");
  $("earlier").open = false;
  $("earlier").firstChild.textContent = `Earlier in this conversation (${row.earlier_turns.length})`;
  const excerpts = row.excerpts?.flat().length ? row.excerpts : [];
  fill("excerpts", excerpts.map((own, n) => titled(names[n], `<p>${own.join("<p>") || "<i>No sentence stands out.</i>"}`)), "differs");
  $("legend").hidden = !row.marked;
  $("marked").textContent = row.marked;
  fill("answers", row.answers.map((html, n) => titled(names[n], html, "card")));
  fill("golds", row.gold_answers.map((text) => element("p", { dir: "auto" }, text)), "gold");
  fill("sources", row.sources.flatMap((source, n) => [
    element("button", { onclick: () => openSource(n, source.marked) }, sourceName(source, n)),
    ...source.marked.map((at) => element("p", { dir: "auto" }, source.sentences[at])),
  ]), "sourced");
  for (const cite of all("[data-source]")) {
    const { source, at } = cite.dataset;
    cite.title = cite.ariaLabel = `Source ${sourceName(row.sources[source], +source)}`;
    cite.onclick = () => openSource(+source, at ? [+at] : []);
  }
}

function wording({ verdict, disputed }) {
  const said = document.querySelector(`.${offer.kind}[data-verdict="${verdict}"] span`).textContent;
  return disputed && offer.kind !== "accept" ? `${said} (someone else disagrees, so the majority decides)` : said;
}

function holdKeys() {
  clearTimeout(unseen);
  $("keys").ariaBusy = "true";
  unseen = setTimeout(() => ($("keys").ariaBusy = null), UNSEEN_MS);
}

function show(next) {
  const { kind, row, waiting, verdicts } = (offer = next);
  const [last, given] = [verdicts[0], verdicts.find((each) => each.id === row?.id)];
  $("row").hidden = $("keys").hidden = !row;
  $("idle").hidden = Boolean(row);
  $("accepting").hidden = kind !== "accept" || verdicts.some((each) => each.verdict !== "a");
  $("idle-why").textContent = kind === "accept"
    ? $("accepting").hidden ? "An answer must not ship, so nothing is accepted. Fix the release." : "You let every answer ship."
    : waiting ? "Others have the last rows open." : "No new rows are left. Every verdict is saved.";
  const skipped = verdicts.filter((each) => each.verdict === "skip").length;
  $("list").textContent = `Your verdicts${skipped ? ` (${skipped} skipped)` : ""}`;
  $("list").hidden = !last;
  $("last").hidden = !last || Boolean(given);
  $("again").hidden = !given;
  if (last) fill("last-verdict", [element("b", {}, `Saved: ${wording(last)}.`), ` ${last.question}`]);
  if (given) $("again-verdict").textContent = `You said: ${wording(given)}. A new verdict replaces that.`;
  for (const button of all("[data-verdict]")) {
    button.hidden = !button.classList.contains(kind);
    button.ariaPressed = button.dataset.verdict === given?.verdict;
  }
  if (!row) return $("reason").focus();
  showRow(row);
  holdKeys();
  // Space and Enter must not press the last button again.
  $("question").focus();
  scrollTo(0, 0);
}

async function act(route, body) {
  if (busy) return;
  busy = true;
  for (const dialog of all("dialog")) dialog.close();
  try {
    show(await call(route, body));
    complain("action", null);
  } catch (error) {
    complain("action", `${error.message}${route === "label" ? " That verdict may not be saved: give it again." : ""}`);
    scrollTo(0, 0);
  }
  busy = false;
  count();
}

async function count() {
  if ((stale = counting)) return;
  counting = true;
  try {
    const { labelled, goal, changed, enough, kind, ending, command, reviewer: suggested } = await call("progress");
    $("count").textContent = enough ? `${labelled} done: enough` : `${labelled} of ${goal < changed ? "about " : ""}${goal}`;
    $("bar").value = enough || !goal ? 1 : labelled / goal;
    $("finished").hidden = !command;
    $("finished-why").textContent = ending;
    for (const part of all("#welcome > [class]")) part.hidden = part.className !== kind;
    if (kind === "accept" && ending) $("idle").hidden = $("last").hidden = $("list").hidden = true;
    $("command").textContent = command;
    $("name").defaultValue = localStorage.getItem("reviewer") ?? suggested;
    complain("poll", null);
  } catch (error) {
    complain("poll", error.message);
  }
  counting = false;
  if (stale) count();
}

function askName() {
  $("correct").close();
  for (const id of ["row", "idle", "keys", "who", "list", "last", "again"]) $(id).hidden = true;
  $("welcome").hidden = false;
  $("name").select();
}

function start(name) {
  if (!(reviewer = name.trim())) return;
  for (const storage of [sessionStorage, localStorage]) storage.setItem("reviewer", reviewer);
  fill("who", [reviewer]);
  $("welcome").hidden = true;
  act("row");
}

const judge = (verdict, correction) => act("label", { id: offer.row.id, verdict, correction });

$("welcome").onsubmit = (event) => {
  event.preventDefault();
  start($("name").value);
};
$("idle").onsubmit = (event) => {
  event.preventDefault();
  act("accept", { reason: $("reason").value });
};
$("who").onclick = askName;
$("change").onclick = () => act("row", { id: offer.verdicts[0].id });
$("keep").onclick = () => act("row");
$("list").onclick = () => read("Your verdicts: open one to change it", offer.verdicts.map((each) =>
  element("button", { onclick: () => act("row", { id: each.id }) }, element("b", {}, wording(each)), ` ${each.question}`)));
$("corrected").onclick = () => judge("neither", $("correction").value.trim() || null);
$("unanswerable").onclick = () => judge("neither", "");
$("correction").onkeydown = (event) => {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  $("corrected").click();
};
for (const button of all("[data-verdict]")) {
  button.onclick = () => {
    if ($("keys").ariaBusy) return holdKeys();
    if (button.id !== "wrong") return judge(button.dataset.verdict);
    if ($("correction").name !== offer.row.id) $("correction").value = offer.row.correction ?? "";
    $("correction").name = offer.row.id;
    // Not modal, as the right answer is looked up in the sources.
    $("correct").show();
  };
}
addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !$("reader").open) $("correct").close();
  if (event.target.matches("input") || event.repeat || event.ctrlKey || event.metaKey || event.altKey || all("dialog[open]").length) return;
  const button = all("[data-key]").find((each) => each.dataset.key === event.key.toLowerCase() && !each.closest("[hidden]"));
  if (button) event.preventDefault();
  button?.click();
});
addEventListener("pagehide", () => call("leave").catch(() => {}));
addEventListener("hashchange", () => location.reload());
// Also while the tab is hidden, as this keeps its row from other people.
setInterval(() => {
  const waits = reviewer && $("welcome").hidden && !offer?.row && offer?.kind !== "accept" && !$("reader").open;
  waits ? act("row") : count();
}, POLL_MS);

if (reviewer) start(reviewer);
else count().then(askName);
