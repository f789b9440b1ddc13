version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - containedctx
    - errorlint
    - forbidigo
    - forcetypeassert
    - gocritic
    - lll
    - misspell
    - nilnil
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usetesting
  settings:
    forbidigo:
      forbid:
        - {pattern: '^rapid\.(Check|MakeCheck)$', msg: 'It has no seed. Call property.Check.'}
    lll: {line-length: 140, tab-width: 4}
    nolintlint: {require-explanation: true, require-specific: true}
    revive:
      rules:
        - {name: exported, arguments: [disableStutteringCheck]}
        - name: package-comments
        - name: var-naming
        - name: unused-parameter
        - name: context-as-argument
          arguments: [{allowTypesBefore: "*testing.T,testing.TB"}]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports: {local-prefixes: [github.com/kubectl-driftcheck/kubectl-driftcheck]}
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
