//go:build record

package main

import (
	"flag"
	"log"
	"os"
	"runtime/pprof"
)

func init() {
	start = func() (int, bool, func()) {
		queries := flag.Bool("queries", true, "also run the queries")
		flag.Parse()
		if err := pprof.StartCPUProfile(os.Stdout); err != nil {
			log.Fatal(err)
		}
		return 2000, *queries, pprof.StopCPUProfile
	}
}
