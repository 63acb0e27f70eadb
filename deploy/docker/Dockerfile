# From the top of the checkout: docker build -f deploy/docker/Dockerfile --target master .
FROM debian:12-slim AS build
COPY deploy/apt/build.txt /tmp/
RUN apt-get update && grep -v '^#' /tmp/build.txt | xargs apt-get install -y --no-install-recommends
COPY . /source
RUN cmake -G Ninja -S /source -B /build && ninja -C /build package

FROM debian:12-slim AS installed
COPY --from=build /build/firesteel_*.deb /tmp/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates /tmp/*.deb \
 && rm -r /tmp/*.deb /var/lib/apt/lists/*
ENTRYPOINT ["firesteel"]

FROM installed AS master
USER firesteel-master

# Mount a Spark installation at /opt/spark.
FROM installed AS worker
RUN apt-get update \
 && apt-get install -y --no-install-recommends default-jre-headless procps python3 \
 && rm -r /var/lib/apt/lists/* \
 && install -d -o firesteel-worker /var/lib/firesteel-worker /var/cache/firesteel-worker
ENV SPARK_WORKER_DIR=/var/lib/firesteel-worker/work
# SIGTERM may leave the jobs running for the next worker, but they cannot outlive the container.
STOPSIGNAL SIGINT
USER firesteel-worker
