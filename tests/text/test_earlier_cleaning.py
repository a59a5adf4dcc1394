"""A text that someone moved in an earlier release is known, though it is cleaned otherwise now."""

import json

import pytest

from gistmap.io.store import Saved
from gistmap.migration import with_reading
from gistmap.text.cleaning import Cleaner
from gistmap.topics.state import text_hash

FOOTER = "Submitted through the contact form."
FORMAT_1 = {"keep_non_answers": False, "stock": [FOOTER]}
FORMAT_2 = FORMAT_1 | {"stock": [], "answers": [], "template": {"fixed": ["would recommend"]}}


@pytest.mark.parametrize(
    ("reading", "row", "then", "now"),
    [
        (FORMAT_1, f"<p>My **card** failed.</p>{FOOTER}", "My **card** failed.", "My card failed."),
        (FORMAT_2, "Lovely helpline. Thanks. Awful", "Lovely helpline.", None),
        (FORMAT_2, "Mail a@x.example. Would recommend.", "Mail a@x.example.", "Mail [email]."),
    ],
)
def test_only_a_moved_text_is_cleaned_as_it_was(reading, row, then, now):
    for moves, expected in [({text_hash(then): 0}, then), ({"other": 0}, now or row)]:
        data = {"reading": reading, "moves": moves, "examples": [["To a@x.example"]], "topics": []}
        for _ in range(2):
            data = with_reading(Saved("TopicModel", data, {})).data
            cleaner = Cleaner.unpack(data["reading"])
            assert cleaner.clean([row]).texts == [expected]
            data["reading"] = json.loads(json.dumps(cleaner.pack()))
        assert data["examples"] == [["To [email]"]]
