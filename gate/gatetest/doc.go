// Package gatetest runs pgogate from go test.
//
// [Check] holds a build against its golden files, with a subtest for each metric:
//
//	func TestProfile(t *testing.T) { gatetest.Check(t, "testdata/server.golden") }
//
// With [WithCommand] it traces a command, and judges all of the project's binaries that ran:
//
//	gatetest.Check(t, "testdata/app.golden", gatetest.WithCommand(exec.Command("build/app", "bench.txt")))
//
// [Trace] records the trace of one binary in the same test. [Audit] needs no golden:
//
//	func TestBuild(t *testing.T) { gatetest.Audit(t, gate.Inputs{Binary: "server"}) }
//
// For a Go program and its default.pgo, see package pgotest.
//
// [Scripts] runs scenarios, and [Setup] adds their commands to a testscript of your own:
//
//	func TestScenarios(t *testing.T) { gatetest.Scripts(t, "testdata") }
//
// # Updating goldens
//
// PGOGATE_UPDATE=1 accepts all changes, and PGOGATE_UPDATE=improved only improvements.
// PGOGATE_UPDATE=noise widens slacks to cover a run that differs by chance.
// PGOGATE_UPDATE=findings also accepts a build with a new serious finding.
// All work across ./... . So does -update, in a package whose tests declare it:
//
//	var _ = flag.Bool("update", false, "rewrite goldens")
//
// # Scenarios
//
// A scenario is a *.txtar file for [testscript], which brings commands such as cp,
// cmp, stdout and stderr. These are added:
//
//	fixture NAME...
//		Copy files of package fixtures into the current folder.
//	[!] pgogate ARGS...
//		Run any pgogate command, and expect exit status 0. With !, expect a
//		regression (status 1): an error does not satisfy it.
//	regresses METRIC[,METRIC...] GOLDEN [FLAGS...] [-- COMMAND...]
//		Run pgogate check, and expect a regression in each of the metrics.
//	refuses ARGS...
//		Run any pgogate command, and expect an error (status 2).
//	exits STATUS ARGS...
//		Run any pgogate command, and expect that status.
//	metric NAME OP NUMBER INPUT-FLAGS...
//		Run pgogate measure, and compare a metric, rounded to six decimals, with
//		a number. OP is ==, !=, <, <=, > or >=.
//
// The condition [trace] holds where "pgogate trace" works, as in "[!trace] skip".
// $TESTDATA is the folder that holds the scenario, for files that are not in its archive.
// With PGOGATE_PROGRAM set to a command, such as "qemu-aarch64 /opt/pgogate", scenarios run
// that in place of this module's pgogate, and [trace] does not hold.
//
// An update rewrites a golden at the first step that checks it without flags, if that
// is "pgogate check GOLDEN|DIR... [-- COMMAND...]" and so expects a pass. The golden must be a file outside the work
// folder, or a member of the archive that the scenario has not changed. So a
// regression that a scenario expects is never accepted. An update also rewrites the
// members that cmp compares with. PGOGATE_UPDATE does not reach the commands.
package gatetest
