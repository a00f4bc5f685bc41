"use strict";
// The question browser. Its state is in the address, and only what is shown is built.
readContent().then((content) => {
  const PAGE = 20;
  const { questions, lists, slices } = content;
  ({ passages, measures, graders } = content);
  const sliceNames = slices.map(([name]) => name);

  const choices = [...byId("views").querySelectorAll("input")];
  const [search, slice, list, further] = ["search", "slice", "list", "further"].map(byId);
  const { run } = byId("browser").dataset;
  let state, found = [];

  const addressOf = (filter) =>
    `#${new URLSearchParams(Object.entries(filter).filter(([, value]) => value))}`.replaceAll("%3A", ":");
  const chosen = () => lists.find((each) => each.key === state.view);
  const focus = () => chosen().measure;

  function stateOf(address) {
    const given = Object.fromEntries(new URLSearchParams(address.slice(1)));
    const known = lists.some((each) => each.key === given.view);
    return {
      view: known ? given.view : address.includes("=") ? "all" : lists[0].key,
      slice: sliceNames.includes(given.slice) ? given.slice : "",
      search: given.search ?? "",
      question: given.question ?? "",
    };
  }

  let texts, passageTexts;
  function matcher() {
    const words = searchWords().map((word) => word.toLowerCase());
    if (!words.length) return () => true;
    passageTexts ??= passages.map((passage) => passage.toLowerCase());
    texts ??= questions.map(({ id, passage, question, gold, labels, replies, history }) => {
      const retrieved = replies.flat().flatMap((reply) => reply.retrieved ?? []);
      const said = replies.flat().flatMap((reply) => [reply.text, reply.request, ...reply.problems, ...reply.grades.map((grade) => grade.reason)]);
      return {
        own: [id, question, ...(gold ?? []), ...labels, ...said, ...retrieved.map((each) => each.id)].join("\n").toLowerCase(),
        passages: [passage, ...history.map(([, text]) => text), ...retrieved.map((each) => each.passage)],
      };
    });
    const inPassage = words.map((word) => passageTexts.map((text) => text.includes(word)));
    return (place) => words.every((word, at) =>
      texts[place].own.includes(word) || texts[place].passages.some((each) => inPassage[at][each]));
  }

  function summary() {
    if (state.question) {
      const back = element("a", "", "Show the whole list");
      back.href = addressOf({ ...state, question: "" });
      return [found.length ? "One question. " : `This page has no question with the id ${state.question}. `, back];
    }
    const { total, places: { length: held } } = chosen();
    return [
      found.length ? `Showing ${thousands(list.children.length)} of ${thousands(found.length)}. Open a question to see what its answers rest on.` : "No question matches.",
      held < total ? ` To stay quick, this page holds ${thousands(held)} of this list's ${thousands(total)}; the run's logs have the rest.` : "",
    ];
  }

  function showMore(count = PAGE, open = found.slice(0, 1).map((place) => questions[place].id)) {
    const added = found.slice(list.children.length, list.children.length + count).map((place) => {
      const question = questions[place];
      const address = addressOf({ view: state.view, question: question.id });
      return questionView(question, focus(), address, open.includes(question.id));
    });
    list.append(...added);
    further.hidden = list.children.length === found.length;
    byId("found").replaceChildren(element("span", "", ...summary()));
    return added[0];
  }

  function show(next, { count, open } = {}) {
    state = next;
    if (search.value !== state.search) search.value = state.search;
    slice.value = state.slice && sliceNames.indexOf(state.slice);
    const matches = matcher();
    const inside = state.slice && new Set(slices[slice.value][1]);
    const kept = questions.map((_, place) => (!inside || inside.has(place)) && matches(place));
    choices.forEach((choice, at) => {
      const own = lists[at].places.filter((place) => kept[place]);
      choice.checked = choice.value === state.view;
      choice.parentNode.hidden = !(choice.checked || lists[at].offered);
      choice.parentNode.querySelector("b").textContent = thousands(inside || state.search ? own.length : lists[at].total);
      if (choice.checked) found = own;
    });
    byId("views").scrollLeft += byId("views").querySelector(":checked").parentNode.getBoundingClientRect().left - innerWidth / 4;
    if (state.question) found = lists.at(-1).places.filter((place) => questions[place].id === state.question);
    byId("export").disabled = !found.length;
    list.replaceChildren();
    showMore(count, open);
  }

  // An entry of the history keeps how the reader left the page, so that Back leads to the same place.
  function remember() {
    const open = [...list.querySelectorAll(".question[open]")].map((each) => each.dataset.id);
    history.replaceState({ count: list.children.length, open, top: scrollY }, "");
  }

  function enter(address, replace) {
    remember();
    history[replace || address === location.hash ? "replaceState" : "pushState"](null, "", address);
  }

  function go(next, { replace = false } = {}) {
    enter(addressOf(next), replace);
    show(next);
  }

  function arrive() {
    const left = history.state;
    const section = new URLSearchParams(location.hash.slice(1)).get("section");
    show(stateOf(location.hash), left ?? {});
    if (left) scrollTo(0, left.top);
    else if (location.hash.includes("=")) (byId(section) ?? byId("questions")).scrollIntoView();
  }

  const fromControls = () => ({
    view: choices.find((choice) => choice.checked).value,
    slice: sliceNames[slice.value] ?? "",
    search: search.value,
    question: "",
  });

  // One search is one step back, however many keys it took.
  let timer, typing = false;
  search.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(() => {
      go(fromControls(), { replace: typing });
      typing = document.activeElement === search;
    }, 80);
  });
  search.addEventListener("blur", () => (typing = false));
  for (const control of [byId("views"), slice]) control.addEventListener("change", () => go(fromControls()));
  further.addEventListener("click", () => showMore().firstChild.focus());
  byId("export").addEventListener("click", () =>
    download(`${run}-${state.view.replace(/\W+/g, "-")}.csv`, csvOf(found.map((place) => questions[place]), focus())));
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    if (!link.hash.includes("=")) {
      const section = byId(link.hash.slice(1));
      enter(addressOf({ ...state, section: section.id }));
      section.tabIndex = -1;
      section.focus({ preventScroll: true });
      return section.scrollIntoView();
    }
    go(stateOf(link.hash));
    byId("questions").scrollIntoView();
    choices.find((choice) => choice.checked).focus({ preventScroll: true });
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === search || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    search.focus();
  });
  addEventListener("popstate", () => {
    typing = false;
    arrive();
  });
  addEventListener("pagehide", remember);

  byId("browser").hidden = false;
  arrive();
});
