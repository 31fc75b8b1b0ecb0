version: 2
project_name: ebb

before:
  hooks:
    - sh -c 'mkdir -p .release/completions && echo "*" > .release/.gitignore'
    - sh -c 'go build -o .release/ebb . && for shell in bash zsh fish; do .release/ebb completion $shell > .release/completions/ebb.$shell || exit; done'
    - sh -c 'go run ./internal/cli/manpage > .release/ebb.1 && gzip -9nf .release/ebb.1'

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

nfpms:
  - formats: [deb, rpm]
    file_name_template: "ebb_{{ .Version }}_{{ .Os }}_{{ .Arch }}"
    description: Keeps busy PostgreSQL tables small
    maintainer: The ebb authors
    license: MIT
    section: database
    scripts:
      postinstall: deploy/package/postinstall.sh
    contents:
      - {src: deploy/ebb@.service, dst: /usr/lib/systemd/system/ebb@.service, file_info: &readable {mode: 0644}}
      - {src: .release/ebb.1.gz, dst: /usr/share/man/man1/ebb.1.gz, file_info: *readable}
      - {src: .release/completions/ebb.bash, dst: /usr/share/bash-completion/completions/ebb, file_info: *readable}
      - {src: .release/completions/ebb.fish, dst: /usr/share/fish/vendor_completions.d/ebb.fish, file_info: *readable}
      - {src: .release/completions/ebb.zsh, dst: /usr/share/zsh/vendor-completions/_ebb, file_info: *readable, packager: deb}
      - {src: .release/completions/ebb.zsh, dst: /usr/share/zsh/site-functions/_ebb, file_info: *readable, packager: rpm}
      - {src: LICENSE, dst: /usr/share/doc/ebb/copyright, file_info: *readable}
      - {dst: /etc/ebb, type: dir, file_info: {mode: 0755}}
    overrides:
      deb: {dependencies: [passwd]}
      rpm: {dependencies: [/usr/sbin/useradd]}

checksum:
  name_template: checksums.txt

release:
  draft: true
