import numpy as np
import pyarrow as pa
from hypothesis import given, settings
from hypothesis import strategies as st

from commdet_spark.graph import ranking
from commdet_spark.graph.ranking import factorize

SEEDED = settings(derandomize=True, deadline=None, max_examples=200)
# Long shared prefixes and zero bytes are what the integer sort keys cannot tell apart.
WORDS = st.builds(
    str.__add__, st.sampled_from(["", "user-", "https://host/a/"]), st.text("ab\0é😀", max_size=12)
)


def check(parts, distinct, codes):
    expected = sorted({id_ for part in parts for id_ in part})
    assert distinct == expected
    assert [[expected[code] for code in part] for part in codes] == parts


@SEEDED
@given(
    st.sampled_from(["", "a-prefix-for-all/"]), st.lists(st.lists(WORDS, max_size=30), min_size=1, max_size=4)
)
def test_text_is_ranked_as_python_sorts_it(prefix, parts):
    parts = [[prefix + word for word in part] for part in parts]
    distinct, codes = factorize([pa.array(["x", *part], pa.large_string())[1:] for part in parts])
    check(parts, distinct.to_pylist(), codes)


@SEEDED
@given(st.lists(st.lists(st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 3)), min_size=1, max_size=4))
def test_integers_are_ranked_as_python_sorts_them(parts):
    distinct, codes = factorize([np.array(part, np.int64) for part in parts])
    check(parts, distinct.tolist(), codes)


def test_many_ids_outgrow_the_first_tables():
    ids = np.random.default_rng(0).integers(100_000, size=300_000) << 40
    for given_ids, plain in ((ids, ids), (pa.array(ids).cast(pa.large_string()), ids.astype(str))):
        assert np.array_equal(factorize([given_ids])[1][0], np.unique(plain, return_inverse=True)[1])


def test_strings_with_one_hash_stay_apart(monkeypatch):
    def collide_at_first(text, salt, hashes, hash_text=ranking.hash_text):
        hash_text(text, salt, hashes)
        if salt == 0:
            hashes[:] = 0

    monkeypatch.setattr(ranking, "hash_text", collide_at_first)
    for words in (["same-start-1", "same-start-2"], ["a", "a\0"]):
        distinct, codes = factorize([pa.array(words, pa.large_string())])
        check([words], distinct.to_pylist(), codes)
