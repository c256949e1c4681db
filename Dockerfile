# The image needs your projects' toolchains too. Name a Debian-based one that has
# them, as in: docker build --build-arg BASE=golang:1.26.8-bookworm .
ARG BASE=debian:12.11-slim

FROM golang:1.26.8-bookworm AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=devel
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath \
    -ldflags "-s -w -X github.com/ooda/ooda/starter.version=$VERSION" -o /ooda .

FROM $BASE
# The cache is open to any user, since the worker runs as whoever owns the repositories.
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates curl git openssh-client \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --non-unique --uid 1000 --create-home ooda \
    && install -d -m 1777 /var/cache/ooda \
    && install -d -o ooda /projects
COPY --from=build /ooda /usr/local/bin/ooda
ENV XDG_CACHE_HOME=/var/cache/ooda
USER 1000
WORKDIR /projects
ENTRYPOINT ["ooda"]
