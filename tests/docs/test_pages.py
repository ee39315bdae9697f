"""The reader of pages tells right from wrong, so the other tests here can fail."""

import pytest

from tests.docs.pages import Page, matches


@pytest.mark.parametrize(
    ("shown", "actual", "expected"),
    [
        ("run … started", "run 7f3a started\n", True),
        ("a\n…\nd", "a\nb\nc\nd", True),
        ("a\n…\nd", "a\nd", True),
        ("a…d", "a\nd", False),
        ("a", "a\nb", False),
        ("", "a", False),
        ("a.c", "abc", False),
    ],
)
def test_only_the_ellipsis_is_a_wildcard(shown, actual, expected):
    assert matches(shown, actual) is expected


def test_the_script_leaves_out_files_and_blocks_that_need_a_model(tmp_path):
    file = tmp_path / "page.md"
    file.write_text(
        '```python title="x.py"\nfile\n```\n\n'
        "<!-- needs a model -->\n```python\nmodel\n```\n\n"
        "```python\nfirst\n```\n\n```text\nshown\n```\n\n"
        "```python\nsecond\n```\n\nProse.\n\n```text\nunrelated\n```\n"
    )

    script = [(block.text, block.output) for block in Page(file).script]

    assert script == [("first\n", "shown\n"), ("second\n", "")]
