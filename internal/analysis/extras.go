// Package analysis holds the type of the deprecated gate.Options.Extras, whose name is
// part of the released API. It does nothing else.
package analysis

// Extras are what the command's reports ask of the gate beyond a plain run. The type
// is internal, so that it can change while the gate's own options cannot.
type Extras struct {
	// Charts has each result carry the data of the HTML report.
	Charts bool
	// Golden, if set, has a measurement propose a new golden for this path.
	Golden string
	// Approve, if set, is told every file that a check names before any is measured or
	// updated. If it returns an error, that is the check's only result.
	Approve func(files []string) error
}
