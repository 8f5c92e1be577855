version: "2"
run:
  timeout: 20m
  allow-parallel-runners: true
  build-tags: [beam]
linters:
  default: standard
  enable: [errorlint, misspell, nilerr, unconvert, copyloopvar, revive]
  settings:
    revive:
      rules:
        - name: exported
          arguments: [disableStutteringCheck]
        - name: package-comments
        - name: error-strings
        - name: indent-error-flow
        - name: receiver-naming
        - name: var-naming
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
