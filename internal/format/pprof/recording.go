package pprof

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/google/pprof/profile"

	"github.com/pgogate/pgogate/internal/counts"
	"github.com/pgogate/pgogate/internal/fileio"
)

// A Recording is one file with all that it holds, so that it can be changed and written again.
type Recording struct {
	*profile.Profile
	// Graph holds its calls, as they were when it was read or last stamped.
	Graph counts.CallGraph
	// Source is what it was stamped with. It is empty for a profile as it was recorded.
	Source string

	path string
}

// Read reads a CPU profile.
func Read(f *fileio.File) (*Recording, error) {
	switch f.Kind {
	case fileio.Pprof:
	case fileio.Preprofile:
		return nil, fileio.Errorf(f.Path, "found %s, which has no files and no start lines; want the CPU profile that it was made from", f.Kind).
			Hint("pass that, and run `go tool preprofile` on it afterwards")
	default:
		return nil, f.Unexpected("a Go CPU profile, such as default.pgo")
	}
	p, err := parse(f)
	if err != nil {
		return nil, err
	}
	r := &Recording{Profile: p, path: f.Path}
	return r, r.count()
}

func (r *Recording) count() error {
	var sum Sum
	if err := sum.add(r.path, r.Profile); err != nil {
		return err
	}
	r.Graph = sum.callGraph()
	own, _ := stampFor(digest(r.Graph.Calls), sum.stamps)
	r.Source = own.source
	return nil
}

// Stamp notes in a comment that the profile was changed to fit some source, and counts its calls again.
func (r *Recording) Stamp(source string) error {
	recorded := r.Graph.Digest
	r.Comments = slices.DeleteFunc(r.Comments, func(comment string) bool {
		_, ok := parseStamp(comment)
		return ok
	})
	if err := r.count(); err != nil {
		return err
	}
	r.Comments = append(r.Comments, fmt.Sprintf(stampFormat, recorded, r.Graph.Digest, source))
	r.Graph.Digest, r.Source = recorded, source
	return nil
}

// A stamp holds three digests: of the calls as they were recorded, of the calls as they are
// now, and of the source that they fit. Merging profiles keeps their comments and changes
// their calls, so a stamp holds only while the second is right.
type stamp struct{ recorded, calls, source string }

const stampFormat = "pgogate follow: recorded as %s now %s for source %s"

func parseStamp(comment string) (s stamp, ok bool) {
	_, err := fmt.Sscanf(comment, stampFormat, &s.recorded, &s.calls, &s.source)
	return s, err == nil
}

func stampsIn(p *profile.Profile) (stamps []stamp) {
	for _, comment := range p.Comments {
		if s, ok := parseStamp(comment); ok {
			stamps = append(stamps, s)
		}
	}
	return stamps
}

func stampFor(calls string, stamps []stamp) (stamp, bool) {
	i := slices.IndexFunc(stamps, func(s stamp) bool { return s.calls == calls })
	if i < 0 {
		return stamp{}, false
	}
	return stamps[i], true
}

// digest stands for all that the compiler takes from a profile.
func digest(calls []counts.Call) string {
	hash := sha256.New()
	for _, call := range calls {
		fmt.Fprintln(hash, call.Caller, call.Callee, call.Offset, call.Weight)
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}
