// This module must never have a requirement or a newer go line. Go would pass either on to
// every module that imports it, and so change the very program that is measured.
module github.com/pgogate/pgogate/gate/pgotest

go 1.20
