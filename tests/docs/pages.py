"""Reads the manual's pages. CONTRIBUTING.md says what each kind of block means."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from markdown_it import MarkdownIt

REPOSITORY = Path(__file__).parents[2]
NEEDS_A_MODEL = "<!-- needs a model -->"
PATTERNS = ("*.md", "docs/**/*.md", "examples/**/*.md", "planners/*/*.md", "plugins/*/*.md")


@dataclass(frozen=True)
class Block:
    """A fenced block. `line` is that of its opening fence, and `output` the text block after it."""

    language: str
    text: str
    line: int
    title: str | None
    needs_model: bool
    output: str


@dataclass(frozen=True)
class Page:
    path: Path

    def __str__(self):
        return self.path.as_posix().removeprefix(f"{REPOSITORY.as_posix()}/")

    @cached_property
    def tokens(self):
        return MarkdownIt("commonmark").enable("table").parse(self.path.read_text("utf-8"))

    @cached_property
    def blocks(self):
        around = zip([None, *self.tokens], self.tokens, [*self.tokens[1:], None], strict=False)
        return [_block(*three) for three in around if three[1].type == "fence"]

    @property
    def script(self):
        """The Python blocks that run, in order."""
        runnable = (b for b in self.blocks if not b.title and not b.needs_model)
        return [block for block in runnable if block.language == "python"]

    @property
    def links(self):
        targets = (span.attrs.get("href") or span.attrs.get("src") for span in self._spans)
        return [target for target in targets if target]

    @property
    def anchors(self):
        """The ids that GitHub gives to the headings."""
        pairs = zip(self.tokens, self.tokens[1:], strict=False)
        titles = (text.content for opening, text in pairs if opening.type == "heading_open")
        return {re.sub(r"[^\w\- ]", "", title.lower()).replace(" ", "-") for title in titles}

    @property
    def names(self):
        """Every word that is set as inline code."""
        code = " ".join(span.content for span in self._spans if span.type == "code_inline")
        return set(re.findall(r"[\w-]+", code))

    @property
    def _spans(self):
        return [span for token in self.tokens for span in token.children or ()]


def _block(before, fence, after):
    title = re.search(r'title="([^"]+)"', fence.info)
    has_output = after is not None and after.type == "fence" and after.info == "text"
    return Block(
        language=fence.info.partition(" ")[0],
        text=fence.content,
        line=fence.map[0] + 1,
        title=title and title[1],
        needs_model=before is not None and before.content.strip() == NEEDS_A_MODEL,
        output=after.content if has_output else "",
    )


def matches(shown, actual):
    """Whether output is as shown. `…` stands for any text, and a line of it for any lines."""
    pattern = ""
    for line in shown.strip().splitlines():
        parts = map(re.escape, line.rstrip().split("…"))
        pattern += r"(?:.*\n)*?" if line.strip() == "…" else ".*".join(parts) + r"\n"
    lines = "".join(f"{line.rstrip()}\n" for line in actual.strip().splitlines())
    return re.fullmatch(pattern, lines) is not None


def commands_in(block):
    """Each `$` line of a console block, with the output that is shown under it."""
    stray, *entries = re.split(r"^\$ ", block.text, flags=re.MULTILINE)
    assert not stray, f"The console block at line {block.line} must start with `$ `."
    return [entry.partition("\n")[::2] for entry in entries]


PAGES = [Page(path) for pattern in PATTERNS for path in sorted(REPOSITORY.glob(pattern))]
