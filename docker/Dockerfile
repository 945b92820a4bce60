# Build from the top of the repository: docker build -f docker/Dockerfile -t commdet .
FROM python:3.12-slim-bookworm AS build
COPY . /source
RUN /source/docker/install /opt/commdet

FROM python:3.12-slim-bookworm
# Spark's scripts call ps. Debian drops old versions of a package, so a pin would break the build.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install --yes --no-install-recommends procps \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 185 --create-home spark \
    && install -d -o spark -g spark /data
COPY --from=build /opt/commdet /opt/commdet
# Numba reads a cache only where it can also write.
COPY --from=build --chown=185 /opt/commdet/kernels /var/cache/commdet
ENV PATH=/opt/commdet/bin:$PATH \
    JAVA_HOME=/opt/commdet/java \
    SPARK_HOME=/opt/commdet/spark \
    PYSPARK_PYTHON=/opt/commdet/bin/python \
    COMMDET_JARS=/opt/commdet/jars \
    NUMBA_CACHE_DIR=/var/cache/commdet
USER 185
WORKDIR /data
CMD ["commdet", "--help"]
