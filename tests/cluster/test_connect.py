import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import pyarrow.parquet as pq
import pytest
from pyspark.find_spark_home import _find_spark_home

from commdet_spark import detect
from commdet_spark.spark.defaults import CARRIER_JVM
from commdet_spark.spark.jvm import java_environment
from tests.graphs import planted, rows


@pytest.fixture
def server(tmp_path):
    """A Connect server with Spark's own defaults, adaptive execution among them, and no jar of GraphFrames."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(_find_spark_home(), "bin/spark-submit"), "--master", "local[2]"]
    command += ["--driver-java-options", CARRIER_JVM]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer"]
    for setting in (
        "connect.grpc.binding.address=127.0.0.1",
        f"connect.grpc.binding.port={port}",
        "ui.enabled=false",
    ):
        command += ["--conf", f"spark.{setting}"]
    environment = (
        os.environ | java_environment() | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    )
    with (tmp_path / "server.log").open("w") as log:
        process = subprocess.Popen(command, cwd=tmp_path, env=environment, stdout=log, stderr=log)
    try:
        while True:
            assert process.poll() is None, (tmp_path / "server.log").read_text()
            with socket.socket() as knock:
                if knock.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.2)
        yield f"sc://127.0.0.1:{port}"
    finally:
        process.terminate()
        process.wait()


def test_blocks_through_spark_connect(server, tmp_path):
    edges, _ = planted("sbm", 2000, 2, 16, 1)
    pq.write_table(edges, tmp_path / "edges.parquet")
    command = [
        sys.executable,
        "-m",
        "commdet_spark",
        "detect",
        tmp_path / "edges.parquet",
        "--master",
        server,
    ]
    done = subprocess.run(
        [*command, "--partitions", "2", "--output", tmp_path / "result"],
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert "on blocks" in done.stdout, done.stderr
    assert pq.read_table(tmp_path / "result/labels").sort_by("id").to_pylist() == rows(detect(edges))
