import pytest

import handspan_evals
from handspan_collector.errors import HandspanError
from handspan_evals import nli
from tests.evals.evidence.support import findings, lead, worker
from tests.support.requirements import require_module

MODEL = "cross-encoder/nli-deberta-v3-xsmall"
SOURCE = (
    "The council approved the new bridge on Monday. It will cost 4.2 million euros. "
    "Mayor Lindqvist said that traffic on the old bridge had increased."
)
TRUE = "The council approved a bridge that will cost 4.2 million euros."


@pytest.mark.parametrize(
    "summary",
    [
        "The council approved a bridge that will cost 7.9 million euros.",
        "The council did not approve a bridge that will cost 4.2 million euros.",
        "The council rejected a bridge that will cost 4.2 million euros.",
        "The council and Okafor approved a bridge that will cost 4.2 million euros.",
        "Penguins migrate across frozen oceans.",
    ],
)
def test_faithfulness_falls_with_each_kind_of_error(summary):
    assert handspan_evals.faithfulness(TRUE, SOURCE) == 1
    assert 0 <= handspan_evals.faithfulness(summary, SOURCE) < 0.8


def test_retention_ranks_a_kept_an_altered_and_a_lost_fact():
    fact = "The bridge costs 4.2 million euros."
    kept, altered, lost = (
        handspan_evals.retention(fact, summary)
        for summary in (TRUE, TRUE.replace("4.2", "7.9"), "The mayor spoke.")
    )
    assert kept == pytest.approx(1)
    assert lost == 0
    assert 0.2 < altered < 0.8


def test_empty_texts():
    assert handspan_evals.faithfulness("", SOURCE) == handspan_evals.retention("", TRUE) == 1
    assert handspan_evals.retention(TRUE, "") == 0
    assert handspan_evals.faithfulness(TRUE, "") < 0.1


def test_a_sentence_is_read_against_more_passages_only_until_some_bear_it_out(monkeypatch):
    asked = []

    class Scripted:
        def judge(self, pairs):
            asked.extend(pairs)
            return [nli.Judgement(float("Monday" in p and "euros" in p), 0) for p, _ in pairs]

    monkeypatch.setattr(nli, "load", lambda name: Scripted())

    assert handspan_evals.faithfulness(TRUE, SOURCE, model="scripted") == 1
    assert [premise.count(". ") + 1 for premise, _ in asked] == [1, 3]


@pytest.mark.slow
class TestWithAModel:
    @pytest.fixture(autouse=True)
    def _needs_the_extra(self):
        require_module("transformers", "nli")

    def test_the_scorers_see_what_words_alone_do_not(self):
        swapped = "Traffic on the old bridge had vanished."
        assert handspan_evals.faithfulness(TRUE, SOURCE, model=MODEL) > 0.8
        with_model = handspan_evals.faithfulness(swapped, SOURCE, model=MODEL)
        assert with_model < 0.5 < handspan_evals.faithfulness(swapped, SOURCE)
        reworded = "Officials said yes to a crossing."
        assert handspan_evals.retention(reworded, SOURCE, MODEL) > handspan_evals.retention(
            "Officials said no to a crossing.", SOURCE, MODEL
        )

    def test_the_tier_reports_a_claim_that_is_wrong_in_words(self):
        settings = f'[nli]\nmodel = "{MODEL}"'
        wrong = lead(worker("The council rejected the new bridge.", SOURCE))
        right = lead(worker("The council gave its approval to the new bridge.", SOURCE))
        (finding,) = findings(wrong, "unsupported-claim", settings)
        assert finding.tier == "nli"
        assert finding.evidence[1].quote == "The council approved the new bridge on Monday."
        assert not findings(wrong, "unsupported-claim")
        assert not findings(right, "unsupported-claim", settings)

    def test_a_folder_with_no_model_is_named(self, tmp_path):
        with pytest.raises(HandspanError, match="cannot load the entailment model"):
            handspan_evals.faithfulness(TRUE, SOURCE, model=str(tmp_path))
