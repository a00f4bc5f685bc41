"""Showing one of `ask`'s responses in a terminal."""

import re

from rich.text import Text

from qa_pipeline.analysis.ask import Response
from qa_pipeline.answering.log import Flag
from qa_pipeline.cli.output import console, print_table, say
from qa_pipeline.core.text import one_line, visible
from qa_pipeline.release.spec import Parameters

CONTEXT_CHARACTERS = 160
LINE_WIDTH = 100

_NOTES: dict[Flag, str] = {
    "passage_truncated": "The model saw only part of the passage, because of context_budget.",
    "question_truncated": "The model saw only the start of the question.",
    "cut_off": "The reply was cut off at the token limit.",
}


def show_response(response: Response, passage: str, parameters: Parameters) -> None:
    out = console()
    out.print(_headline(response), soft_wrap=True)
    if facts := _facts(response, parameters):
        say(f"  {facts}")
    if response.outcome == "schema_failure" and response.raw_reply:
        say(f"  It replied: {one_line(response.raw_reply)}")
    if response.decline:
        say(f"  It replied: {one_line(response.decline)}")
    for flag in response.flags:
        if flag in _NOTES:
            say(f"  {_NOTES[flag]}")
    if response.start is not None and response.end is not None:
        excerpt = _excerpt(passage, response.start, response.end)
        say()
        for line in excerpt.wrap(out, min(out.width, LINE_WIDTH) - 2):
            line.rstrip()
            out.print(Text("  ") + line)
    if response.alternatives:
        say()
        print_table(
            ["Alternative" if response.answer else "Turned down", "Offsets", "Confidence"],
            (
                [one_line(span.text), f"{span.start}:{span.end}", f"{span.confidence:.3f}"]
                for span in response.alternatives
            ),
        )
    say()


def _headline(response: Response) -> Text:
    if response.answer is not None:
        return Text.assemble("Answer: ", (one_line(response.answer), "bold"))
    if response.problem is None:
        return Text("No answer found in the passage", "bold")
    label = "Error" if response.outcome == "error" else "Invalid reply"
    return Text.assemble((f"{label}: ", "bold red"), one_line(response.problem))


def _facts(response: Response, parameters: Parameters) -> str:
    facts = []
    if response.start is not None:
        facts.append(f"offsets {response.start}:{response.end}")
    elif response.answer is not None:
        facts.append("no evidence from the passage")
    if response.confidence is not None:
        facts.append(f"confidence {response.confidence:.3f}")
    if (null_score := response.null_score) is not None:
        facts.append(f"null score {null_score:.2f}")
        if null_score > parameters.null_threshold:
            facts.append(f"above the threshold of {parameters.null_threshold:g}")
        elif response.outcome == "abstained":
            facts.append(f"confidence below the threshold of {parameters.confidence_threshold:g}")
    return ", ".join(facts)


def _excerpt(passage: str, start: int, end: int) -> Text:
    """The span in brackets, which show without colour, with the text on either side."""
    before, after = passage[:start], passage[end:]
    if len(before) > CONTEXT_CHARACTERS:
        before = "…" + re.sub(r"^\S{1,20}\s", " ", before[-CONTEXT_CHARACTERS:])
    if len(after) > CONTEXT_CHARACTERS:
        after = re.sub(r"\s\S{1,20}$", " ", after[:CONTEXT_CHARACTERS]) + "…"
    return Text.assemble(
        _flowing(before).lstrip(),
        (f"[[{_flowing(passage[start:end])}]]", "bold black on yellow"),
        _flowing(after).rstrip(),
    )


def _flowing(text: str) -> str:
    return visible(re.sub(r"\s+", " ", text))
