version: 2
project_name: ebb

before:
  hooks:
    - sh -c 'mkdir -p .release/completions && echo "*" > .release/.gitignore'
    - sh -c 'go build -o .release/ebb . && for shell in bash zsh fish; do .release/ebb completion $shell > .release/completions/ebb.$shell || exit; done'

builds:
  - env: [CGO_ENABLED=0]
    targets: [linux_amd64, linux_arm64, darwin_amd64, darwin_arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/ebb/ebb/internal/version.released=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - name_template: "ebb_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    files:
      - LICENSE
      - src: .release/completions/*
        dst: completions
        strip_parent: true

checksum:
  name_template: checksums.txt

release:
  draft: true
