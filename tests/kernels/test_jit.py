import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import commdet_spark

CALL = """
from commdet_spark.kernels.hashing import drawn
assert drawn(0, 3, 1.0, 0).all()
print(sum(drawn.stats.cache_hits.values()))
"""


@pytest.fixture
def is_cached(tmp_path):
    """Calls a kernel in a new process, in a copy of the package where not even root can write a cache."""
    package = tmp_path / "commdet_spark"
    shutil.copytree(
        Path(commdet_spark.__file__).parent, package, ignore=shutil.ignore_patterns("__pycache__")
    )
    (package / "kernels/__pycache__").touch()

    def call(home):
        variables = {"HOME": str(home), "TMPDIR": str(tmp_path)}
        return subprocess.check_output([sys.executable, "-c", CALL], cwd=tmp_path, env=variables) == b"1\n"

    return call


@pytest.mark.parametrize("has_home", [True, False])
def test_a_read_only_package_compiles_once(is_cached, tmp_path, has_home):
    home = tmp_path if has_home else os.devnull
    assert [is_cached(home), is_cached(home)] == [False, True]


def test_a_cache_that_others_could_write_is_not_loaded(is_cached, tmp_path):
    is_cached(os.devnull)
    (folder,) = tmp_path.glob("commdet-kernels-*")
    folder.chmod(0o777)
    assert not is_cached(os.devnull)


def test_a_change_to_another_file_of_helpers_is_noticed(is_cached, tmp_path):
    is_cached(tmp_path)
    with (tmp_path / "commdet_spark/kernels/lanes.py").open("a") as file:
        file.write("LANES = 16\n")
    assert [is_cached(tmp_path), is_cached(tmp_path)] == [False, True]
