# From the repository's root: docker build -f deploy/Dockerfile -t foretick-server .
FROM rust:1.94-slim-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked --bin foretick-server

FROM debian:bookworm-slim
COPY --from=build /source/target/release/foretick-server /usr/local/bin/
# A number, so that Kubernetes can tell that it is not root.
USER 10001:10001
ENV FORETICK_LISTEN=0.0.0.0:4000 FORETICK_METRICS=0.0.0.0:9100 FORETICK_LOG_FORMAT=json
EXPOSE 4000/udp 4000/tcp 9100/tcp
# With no shell in between, SIGTERM reaches the server.
ENTRYPOINT ["foretick-server"]
