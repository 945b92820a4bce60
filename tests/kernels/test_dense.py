import numpy as np
import pytest
import scipy.sparse

from commdet_spark.kernels.csr import Csr
from commdet_spark.kernels.dense import gram, neighbour_sums, transform


@pytest.mark.parametrize("width", [16, 48])
def test_products_match_numpy(width):
    rng = np.random.default_rng(width)
    matrix = scipy.sparse.random_array((50, 70), density=0.1, rng=rng, dtype=np.float32).tocsr()
    values, mixing = rng.random((70, width), np.float32), rng.random((width, 32))
    csr = Csr(matrix.indptr.astype(np.int64), matrix.indices, matrix.data, 0)
    np.testing.assert_allclose(
        neighbour_sums(csr, values, np.empty((50, width), np.float32)), matrix @ values, 1e-5
    )
    np.testing.assert_allclose(
        transform(values, mixing, np.empty((70, 32), np.float32)), values @ mixing, 1e-6
    )
    exact = values.astype(float)
    np.testing.assert_allclose(
        gram(values, values, np.array([0, 9, 70])), [part.T @ part for part in (exact[:9], exact[9:])]
    )
