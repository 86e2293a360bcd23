package metric

// The names of the build family.
const (
	WithPGO         = "build.pgo"
	WithBolt        = "build.bolt"
	Instrumented    = "build.instrumented"
	OtherProfile    = "build.other_profile"
	OptLevelChanged = "build.opt_level_changed"
	NewFindings     = "build.new_findings"
)

var buildMetrics = []Def{
	{
		Name: WithPGO, Unit: Flag, Worse: Lower, Signal: true, Optional: true,
		Meaning: "1 if the compiler was given a profile",
	},
	{
		Name: WithBolt, Unit: Flag, Worse: Lower, Signal: true, Optional: true,
		Meaning: "1 if BOLT has rearranged the code",
	},
	{
		Name: Instrumented, Unit: Flag, Worse: Higher, Signal: true, Optional: true,
		Meaning: "1 if the binary still has the counters of clang, rustc, GCC or BOLT",
	},
	{
		Name: OtherProfile, Unit: Flag, Worse: Higher, Signal: true, Optional: true,
		Meaning: "1 if the counts in the binary cannot have come from this profile, or from both of its rounds",
	},
	{
		Name: OptLevelChanged, Unit: Flag, Worse: Higher, Signal: true, Optional: true, Differential: true,
		Meaning: "1 if the recorded flags, or the alignment of hot functions, show another -O level than the golden's",
	},
	{
		// Ordinary edits bring findings to an aging profile, whose limits say how much of that is allowed.
		Name: NewFindings, Unit: Count, Worse: Higher, Aging: Unlimited, Signal: true, Optional: true, Differential: true, AddedByUpdate: true,
		Meaning: "serious findings of a kind that the golden's build did not have",
	},
}

// FlagOf returns the value of a metric whose unit is Flag.
func FlagOf(yes bool) float64 {
	if yes {
		return 1
	}
	return 0
}
