version: 2
project_name: ooda

builds:
  - env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X github.com/ooda/ooda/starter.version={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [LICENSE, README*, SECURITY*, config.example.json, docs/*.md, docs/images/*, deploy/ooda*]

checksum:
  name_template: checksums.txt
