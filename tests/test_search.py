import numpy as np
import pytest

from fairviz.core.search import best_matches, matching_pairs


@pytest.mark.parametrize(
    ("query", "title"),
    [
        ("leon", "Léon"),
        ("schindlers list", "Schindler's List"),
        ("wall-e", "WALL·E"),
        ("walle", "WALL·E"),
        ("up", "Up ("),
    ],
)
def test_accents_and_punctuation_do_not_matter(movies, query, title):
    assert movies.titles[best_matches(movies, query, np.zeros(movies.n_items), 1)[0]].startswith(title)


def test_words_match_across_both_titles_of_a_pair(movies):
    pulp, killers, platoon = movies.item_ids.get_indexer(["296", "288", "1090"])
    found = matching_pairs(movies, "pulp killers", np.array([pulp, pulp]), np.array([killers, platoon]))
    assert found.tolist() == [True, False]
