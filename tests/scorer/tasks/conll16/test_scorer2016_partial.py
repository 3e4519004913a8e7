import pytest
from hypothesis import given
from hypothesis import strategies as st

import blindscore
from blindscore.tasks.conll16.metrics import token_overlap
from support.conll_records import CONTRAST, REASON, as_gold, gold_lines, line, output_lines

pytestmark = pytest.mark.filterwarnings("ignore::blindscore.InputWarning")


def totals(gold, output):
    scores = blindscore.score(
        as_gold(gold), output, language="en", metric="scorer2016", partial=True
    )
    return scores.counts.totals["all"]


@given(gold_lines, output_lines)
def test_line_order_changes_nothing(gold, output):
    assert totals(gold, output) == totals(gold[::-1], output[::-1])


def test_a_tie_goes_to_the_right_sense_but_a_heavier_pair_wins():
    whole, short = range(10), range(9)
    for senses in ([CONTRAST, REASON], [REASON, CONTRAST]):
        output = [line(whole, sense=sense) for sense in senses]
        assert totals([line(whole)], output)["parser"] == (1, 2, 1)
    assert totals([line(whole)], [line(whole, sense=REASON), line(short)])["parser"] == (0, 2, 1)


def test_a_pair_that_only_the_mean_allows_leaves_the_denominators_of_args():
    result = totals([line(range(10), (20, 21))], [line(range(4), (20, 21))])
    assert (result["args"], result["parser"], result["arg1"]) == ((0, 0, 0), (1, 1, 1), (0, 1, 1))


def test_relations_that_share_an_argument_are_all_kept():
    lines = [line((0, 1), (n, n + 1)) for n in (3, 6, 9)]
    assert totals(lines, lines)["arg1"] == (3, 3, 3)


@given(*[st.lists(st.sets(st.integers(0, 12)).map(sorted).map(tuple), max_size=6)] * 2)
def test_shared_tokens_are_counted_alike_in_blocks(gold, predicted):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(token_overlap, "_CELLS_AT_ONCE", 20)
        shared = token_overlap.shared_tokens(gold, predicted).tolist()
    assert shared == [[len({*g} & {*p}) for p in predicted] for g in gold]


def test_a_document_with_too_many_pairs_is_refused():
    with pytest.raises(blindscore.InputError, match="at most 50,000,000 pairs"):
        token_overlap.shared_tokens([range(2)] * 10_000, [range(2)] * 5_001)
