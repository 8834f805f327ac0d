"""How a tool result is cut into the pieces that a handoff may keep or drop."""

import pytest

from handspan_evals.evidence.focus import focus_on
from handspan_evals.evidence.inputs import Kind, Source
from handspan_evals.evidence.key_findings.pieces import pieces_of


def cut(result):
    source = Source(Kind.RESULT, "", "tool", result)
    return [(piece.text, bool(piece.list_id)) for piece in pieces_of(source, focus_on(source, ()))]


@pytest.mark.parametrize(
    ("result", "pieces"),
    [
        (
            '{"open": 2, "jobs": [{"id": 1}, {"id": 2}], "page": {"next": null}}',
            [
                ('"open": 2', False),
                ('{"id": 1}', True),
                ('{"id": 2}', True),
                ('"next": null', False),
            ],
        ),
        ('[{"id": 1, "tags": []}]', [('"id": 1', False), ('"tags": []', False)]),
        ('{"a": 1}\n{"a": 2}', [('{"a": 1}', True), ('{"a": 2}', True)]),
        (
            "| host | load |\n|--|--|\n| a | 1 |\n| b | 2 |",
            [("| a | 1 |", True), ("| b | 2 |", True)],
        ),
        (
            "site;item;count\nLyon;tape;4\nLille;film;9",
            [("Lyon;tape;4", True), ("Lille;film;9", True)],
        ),
        (
            "It opens at nine. Dogs are welcome.",
            [("It opens at nine.", False), ("Dogs are welcome.", False)],
        ),
        ("Owner: Ines\nTier: gold", [("Owner: Ines", False), ("Tier: gold", False)]),
    ],
)
def test_rows_members_and_sentences(result, pieces):
    assert cut(result) == pieces


def test_a_row_too_long_to_be_one_leaves_no_list():
    assert [is_a_row for _, is_a_row in cut(f"a | {'b' * 800}\nc | d")] == [False, False]
