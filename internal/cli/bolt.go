package cli

import (
	"fmt"

	"github.com/pgogate/pgogate/internal/api"
	"github.com/pgogate/pgogate/internal/bolt"
	"github.com/pgogate/pgogate/internal/bolt/graph"
	"github.com/pgogate/pgogate/internal/format"
	"github.com/pgogate/pgogate/internal/load"
	"github.com/pgogate/pgogate/internal/parallel"
	"github.com/pgogate/pgogate/internal/profile"
	"github.com/pgogate/pgogate/internal/symbol"
	"github.com/pgogate/pgogate/internal/text"
)

// withBoltData reads the inputs of one of BOLT's commands, and calls use while they are open.
func (a *app) withBoltData(in api.Inputs, use func(*graph.Binary, *format.Branches) error) error {
	var binaries load.Binaries
	defer binaries.Close()
	loader, err := load.NewLoader(in, &binaries)
	if err != nil {
		return err
	}
	var (
		binary *graph.Binary
		data   *format.Branches
		doubt  error
	)
	err = parallel.Do(func() (err error) {
		binary, err = graph.New(loader.Code)
		return err
	}, func() (err error) {
		data, doubt, err = loader.Data()
		return err
	})
	if err != nil {
		return err
	}
	if doubt != nil {
		a.say("warning", doubt.Error())
	}
	if c := data.Coverage; c.Taken > 0 {
		a.say("note", fmt.Sprintf("%s of the recording's %s lie in %s", text.Percent(c.BinaryShare()), text.Plural(c.Taken, "sample"), in.Binary))
	}
	for _, warning := range data.Coverage.Warnings() {
		a.say("warning", warning)
	}
	return use(binary, data)
}

// withBoltProfile is withBoltData for the profile as llvm-bolt attaches it. It names the
// functions whose counts go unused, which BOLT's figures give no sign of.
func (a *app) withBoltProfile(in api.Inputs, use func(*bolt.Profile) error) error {
	return a.withBoltData(in, func(binary *graph.Binary, data *format.Branches) error {
		p, err := bolt.Attach(binary, data)
		if err != nil {
			return err
		}
		if losses := p.Losses(); len(losses) > 0 {
			a.say("warning", fmt.Sprintf("the profile is stale for %s, which the figures leave out: %s",
				text.Plural(len(losses), "function"), symbol.List(losses, func(l profile.Loss) string { return l.Symbol })))
		}
		return use(p)
	})
}
