FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/ebb . && mkdir /out/archive

# This base has CA certificates, time zones and a writable /tmp, and no shell.
FROM gcr.io/distroless/static-debian12:nonroot
COPY --from=build /out/ebb /usr/local/bin/ebb
# A new volume takes its owner from the folder that it is mounted on.
COPY --from=build --chown=65532:65532 /out/archive /archive
USER 65532:65532
# The image can neither install a Temporal nor keep its state, so it needs TEMPORAL_ADDRESS.
ENV EBB_LOCAL_TEMPORAL=off
ENTRYPOINT ["/usr/local/bin/ebb"]
CMD ["worker"]
