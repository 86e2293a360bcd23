package match

import (
	"sync"

	"github.com/pgogate/pgogate/internal/binary/elfbin"
	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/symbol"
)

// A Fit says how surely a part of a profile belongs to a binary. A larger one is surer.
type Fit int

// The fits of a function.
const (
	NoFit    Fit = iota
	nearFit      // the binary has the name with another path, hash or suffix
	exactFit     // the compiler would have looked it up under this name
)

// Fitter returns a test of how well a record of the profile fits a binary.
func Fitter(p *counts.Profile, binary *elfbin.File) func(*counts.Record) Fit {
	inv := takeInventory(binary)
	unhashed := map[string]string{}
	if p.HashedNames {
		for name := range inv {
			unhashed[counts.HashName(name)] = name
		}
	}
	stable := sync.OnceValue(func() map[string]bool {
		names := make(map[string]bool, len(inv))
		for name := range inv {
			names[symbol.Stable(name)] = true
		}
		return names
	})
	return func(r *counts.Record) Fit {
		switch name := string(r.Name); {
		case inv.has(name, p.Level) || unhashed[name] != "":
			return exactFit
		case stable()[symbol.Stable(name)]:
			return nearFit
		}
		return NoFit
	}
}
