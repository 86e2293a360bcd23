// Package follow rewrites a Go CPU profile so that it follows the edits to its program's source.
//
// The compiler finds a hot call by the names of caller and callee, and by the call's distance from
// the caller's first line. [Profile] compares the source that the profile fits with the working tree,
// and gives each frame the name and the line that a recording would now have. It takes four steps:
//
//	locate.go     finds each function of the profile in the old source, which base.go opens
//	pair.go       finds the function that it has become, and names.go that one's name
//	lines.go      finds where each of its lines went
//	rewrite.go    changes the profile, and account.go says how well that fits
//
// A wrong match is worse than none, so each step leaves alone what it is not sure of.
package follow

import (
	"cmp"
	"os"
	"slices"

	"github.com/pgogate/pgogate/internal/fileio"
	"github.com/pgogate/pgogate/internal/fileio/atomicfile"
	"github.com/pgogate/pgogate/internal/format/pprof"
)

// A Result says what following did. Its text comes from users' files, and is not escaped.
type Result struct {
	From    string // describes the old source
	Written bool
	// Before and After are the shares of the hot calls' weight that match the working tree, as far as source shows.
	Before, After float64
	// Moved holds what was followed, and Left what still does not match, the heaviest first.
	Moved, Left []Note
	Warnings    []string
}

// A Note says what happened to a function or a module.
type Note struct {
	Subject, What string
	Share         float64 // of the hot calls' weight
}

// Profile makes the profile at a path follow the source of its module, and writes it if that changes any call.
// From is the revision or the folder of the source that it fits. If it is empty, that is the last commit which changed the profile.
func Profile(path, from string) (*Result, error) {
	current, err := read(path)
	if err != nil {
		return nil, err
	}
	now, root, err := workingTree(path)
	if err != nil {
		return nil, err
	}
	old, err := findBase(path, from, current, now, root)
	if err != nil {
		return nil, err
	}
	defer old.close()

	before := current.Graph
	digest := now.Digest()
	isCurrent := current.Source == digest
	best, err := try(old, now, current, digest)
	if err == nil && old.ancestor != nil {
		var again attempt
		again, err = try(old, now, old.ancestor, digest)
		if again.after > best.after || again.after == best.after && !isCurrent {
			best = again
		}
	}
	if err = cmp.Or(err, old.Err(), now.Err()); err != nil {
		return nil, err
	}

	result := &Result{From: old.description, Before: best.matched(&before), After: best.after, Left: best.left(), Warnings: best.warnings}
	if slices.Equal(best.recording.Graph.Calls, before.Calls) {
		return result, nil
	}
	result.Moved, result.Written = best.moved(), true
	old.spare.write(best.recording.content)
	return result, atomicfile.Write(path, best.recording.Write)
}

func read(path string) (*version, error) {
	if path == fileio.Stdin {
		return nil, fileio.Errorf(path, "cannot be rewritten").Hint("pass the profile's path")
	}
	file, err := fileio.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	recording, err := pprof.Read(file)
	if err != nil {
		return nil, err
	}
	content, err := os.ReadFile(path)
	return &version{recording, content}, err
}

// An attempt is a recording that has been followed.
type attempt struct {
	*account
	recording *version
	after     float64 // its matched share
}

// try follows a recording to the new source, whose digest is given. One that has been followed there stays as it is.
func try(old *base, now side, recording *version, digest string) (attempt, error) {
	f := newFollower(old.side, now, recording.Profile)
	if err := f.checkSyntax(); err != nil {
		return attempt{}, err
	}
	if recording.Source != digest {
		f.follow(!old.isGuess)
	}
	if err := recording.Stamp(digest); err != nil {
		return attempt{}, err
	}
	a := f.newAccount(&recording.Graph)
	return attempt{a, recording, a.matched(&recording.Graph)}, nil
}
