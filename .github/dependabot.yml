version: 2

updates:
  - package-ecosystem: gomod
    directories: ["/", "/gate/pgotest"]
    schedule:
      interval: weekly
    groups:
      modules:
        patterns: ["*"]
        # A golden's keys for Rust are demangle's output, so its updates need a review of their own.
        exclude-patterns: ["github.com/ianlancetaylor/demangle"]

  - package-ecosystem: github-actions
    directories: ["/", "/.github/actions/check"]
    schedule:
      interval: weekly
    groups:
      actions:
        patterns: ["*"]
