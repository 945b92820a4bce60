import pyarrow.fs as pafs
import pytest

from commdet_spark.errors import OptionError
from commdet_spark.storage import open_folder
from commdet_spark.storage.folder import ArrowFolder, HadoopFolder


@pytest.fixture(params=["local", "arrow", "hadoop"])
def folder(request, tmp_path):
    if request.param == "local":
        return open_folder(tmp_path)
    if request.param == "arrow":
        return ArrowFolder(f"file://{tmp_path}", pafs.LocalFileSystem(), "file://")
    spark = request.getfixturevalue("spark")
    system = spark._jvm.org.apache.hadoop.fs.FileSystem.getLocal(spark._jsc.hadoopConfiguration())
    return HadoopFolder(f"file://{tmp_path}", spark._jvm, system)


def test_every_file_system_behaves_alike(folder, tmp_path):
    first, second = folder.child("first one"), folder.child("second")
    assert (first.exists(), first.names()) == (False, [])
    first.child("deep").child("state").write_bytes(b"old")
    first.child("deep").child("state").write_bytes(b"\x00new")
    first.rename(second)
    assert (folder.names(), second.child("deep").names()) == (["second"], ["state"])
    assert second.child("deep").child("state").read_bytes() == b"\x00new"
    assert (tmp_path / "second" / "deep" / "state").read_bytes() == b"\x00new"
    with pytest.raises(FileExistsError):
        second.child("deep").rename(second)
    with pytest.raises(OSError, match="absent"):
        second.child("absent").read_bytes()
    second.remove()
    second.remove()
    assert not list(tmp_path.iterdir())


def test_another_file_system_needs_spark():
    with pytest.raises(OptionError, match="--master"):
        open_folder("hdfs:///results")
