# From the root of a clone: docker build -f deploy/docker/Dockerfile -t datasponge .

# The SQL parser uses cgo, so both stages need the same C library.
FROM golang:1.26-bookworm AS build
ENV CGO_ENABLED=1 GOTOOLCHAIN=auto
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -trimpath -o /out/datasponge ./cmd/datasponge

FROM debian:bookworm-slim
# curl is for health checks.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl tzdata \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 datasponge \
    && useradd --uid 10001 --gid 10001 --home-dir /var/lib/datasponge --shell /usr/sbin/nologin datasponge \
    && install -d -o 10001 -g 10001 -m 0700 /var/lib/datasponge
COPY --from=build /out/datasponge /usr/local/bin/datasponge
# Kubernetes can tell that a user is not root only from a number.
USER 10001:10001
# The server refuses this address until it has a token.
ENV DATASPONGE_LISTEN=0.0.0.0:8470 DATASPONGE_DATA=/var/lib/datasponge DATASPONGE_LOG_FORMAT=json
VOLUME /var/lib/datasponge
EXPOSE 8470
ENTRYPOINT ["datasponge"]
CMD ["serve"]
