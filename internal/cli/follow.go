package cli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/pgogate/pgogate/internal/follow"
	"github.com/pgogate/pgogate/internal/text"
)

func (a *app) followCommand() *cobra.Command {
	c := &cobra.Command{
		Use:   "follow PROFILE [--from REV]",
		Short: "Rewrite a Go profile so that it follows the source's edits",
		Long: `Go's compiler finds a profile's hot calls by names and lines, so an edit can lose them.
Follow compares the working tree with the source that the profile fits, and gives each
sample the names and lines that it would have now. It changes no weight, and leaves
alone what it is not sure of. Commit the profile together with the edit.

Exit status: 0 whether or not anything moved, or 2 if the profile or the source could not be read.`,
		Example: `  pgogate follow default.pgo
  pgogate follow cmd/server/default.pgo --from v1.4.0
  pgogate follow default.pgo --from ../old-checkout`,
		DisableFlagsInUseLine: true,
		Args:                  operands("PROFILE"),
	}
	from := c.Flags().String("from", "", "the git `REV`, or the folder, of the source that the profile fits (default: the last commit that changed it)")
	c.RunE = func(c *cobra.Command, args []string) error {
		if c.Flags().Changed("from") && *from == "" {
			return usageError(c, "found an empty --from, want a revision or a folder")
		}
		a.progress.set("following")
		result, err := follow.Profile(args[0], *from)
		if err != nil {
			return err
		}
		writeFollowed(a.stdout, text.Printable(args[0]), result)
		for _, warning := range result.Warnings {
			a.say("warning", warning)
		}
		return nil
	}
	return c
}

func writeFollowed(w io.Writer, path string, r *follow.Result) {
	fmt.Fprintf(w, "Compared the working tree with %s.\n", text.Printable(r.From))
	writeNotes(w, "Followed", r.Moved)
	writeNotes(w, "Left alone", r.Left)
	if r.Written {
		fmt.Fprintf(w, "\nHot calls that match the source: %s before, %s now.\n", text.Percent(r.Before), text.Percent(r.After))
		fmt.Fprintf(w, "Wrote %s. Commit it with the edit.\n", path)
	} else {
		fmt.Fprintf(w, "\nHot calls that match the source: %s. Nothing moved, so %s stays as it is.\n", text.Percent(r.After), path)
	}
	if len(r.Left) > 0 {
		fmt.Fprintln(w, "What is left takes a new recording or, if the profile is of older source, --from with that.")
	}
}

func writeNotes(w io.Writer, title string, notes []follow.Note) {
	const most = 20 // an upgrade of a dependency moves hundreds
	if len(notes) == 0 {
		return
	}
	fmt.Fprintf(w, "\n%s, by share of the hot calls:\n", title)
	for _, note := range notes[:min(len(notes), most)] {
		fmt.Fprintf(w, "  %6s  %s: %s\n", text.Percent(note.Share), text.Printable(note.Subject), text.Printable(note.What))
	}
	if len(notes) > most {
		fmt.Fprintf(w, "  and %d more\n", len(notes)-most)
	}
}
