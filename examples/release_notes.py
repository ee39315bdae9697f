"""Release notes for a git repository, read through the public MCP server `mcp-server-git`.

pip install mcp-server-git
goalward run examples/release_notes.py --input 'Repository={"path": ".", "commits": 20}'

It needs no model. Add --model ollama:qwen3 for prose instead of a list of subjects.
"""

import re
import sys
from pathlib import Path

from pydantic import BaseModel, Field

from goalward import Ai, Context, action, agent, condition, goal
from goalward_mcp import mcp_group

# The server can also commit and reset. This agent can only read the log.
GIT = mcp_group("history", command=sys.executable, args=["-m", "mcp_server_git"], allow=["git_log"])

ENTRY = re.compile(r"^Commit: ([0-9a-f]{40,})\nAuthor: .*\nDate: .*\nMessage: ", re.MULTILINE)
PREFIX = re.compile(r"^\w+(\([^)]*\))?!?: *")
SECTIONS = {
    "Breaking changes": re.compile(r"\w+(\([^)]*\))?!:"),
    "New": re.compile(r"(feat|add(s|ed)?|support)\b", re.IGNORECASE),
    "Fixed": re.compile(r"(fix(es|ed)?|repair|correct)\b", re.IGNORECASE),
    "Other changes": re.compile(""),
}


class Repository(BaseModel):
    path: Path
    commits: int = Field(default=50, gt=0, description="How many of the newest to cover")
    since: str | None = Field(default=None, description="A date, such as 2026-01-31")


class Commit(BaseModel):
    id: str
    subject: str


class History(BaseModel):
    commits: list[Commit]


@agent(description="Write release notes from a git repository's history", read_only=True)
class ReleaseNotes:
    @action(tool_groups=["history"])
    async def read_history(self, repository: Repository, ctx: Context) -> History:
        """List the newest commits, less merges."""
        log = await ctx.tools("history").call(
            "git_log",
            repo_path=str(repository.path.expanduser().absolute()),
            max_count=repository.commits,
            start_timestamp=repository.since,
        )
        _, *parts = ENTRY.split(log)
        commits = [
            Commit(id=id[:7], subject=message.partition("\n")[0].strip())
            for id, message in zip(parts[::2], parts[1::2], strict=True)
        ]
        merge = ("Merge branch ", "Merge pull request ", "Merge remote-tracking ")
        return History(commits=[each for each in commits if not each.subject.startswith(merge)])

    @condition
    def has_changes(self, history: History) -> bool:
        return bool(history.commits)

    @goal(pre="has_changes")
    async def write_notes(self, history: History, ai: Ai | None = None) -> str:
        """Write release notes in Markdown."""
        notes = outline(history)
        if ai is None:
            return notes
        return await ai.text(
            notes,
            system="Rewrite this list of commits as release notes for users, in Markdown. Keep "
            "the headings, merge related items, and state nothing that the list doesn't.",
        )


def outline(history: History) -> str:
    sections: dict[str, list[str]] = {title: [] for title in SECTIONS}
    for commit in history.commits:
        title = next(title for title, start in SECTIONS.items() if start.match(commit.subject))
        sections[title].append(f"- {PREFIX.sub('', commit.subject)} ({commit.id})")
    return "\n\n".join(
        "\n".join([f"## {title}", "", *lines]) for title, lines in sections.items() if lines
    )
