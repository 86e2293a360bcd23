module github.com/pgogate/pgogate

// A module that imports gatetest gets at least these versions, which could change the very
// program that it measures. So they are old on purpose: see docs/architecture.md.

go 1.25.0

require (
	github.com/google/pprof v0.0.0-20221118152302-e6195bd50e26
	github.com/ianlancetaylor/demangle v0.0.0-20260724033716-83e58baca724
	github.com/klauspost/compress v1.16.0
	github.com/rogpeppe/go-internal v1.13.1
	github.com/spf13/cobra v1.6.0
	github.com/spf13/pflag v1.0.5
	github.com/stretchr/testify v1.8.2
	golang.org/x/arch v0.28.0
	golang.org/x/perf v0.0.0-20230113213139-801c7ef9e5c5
	golang.org/x/sys v0.21.0
	golang.org/x/term v0.1.0
	golang.org/x/text v0.3.8
	pgregory.net/rapid v1.1.0
)

require (
	github.com/aclements/go-moremath v0.0.0-20210112150236-f10218a38794 // indirect
	github.com/davecgh/go-spew v1.1.1 // indirect
	github.com/inconshreveable/mousetrap v1.0.1 // indirect
	github.com/pmezard/go-difflib v1.0.0 // indirect
	golang.org/x/tools v0.22.0 // indirect
	gopkg.in/yaml.v3 v3.0.1 // indirect
)
