package metric

// The names of the gcc family.
const (
	GCCMissingShare   = "gcc.missing_share"
	GCCHotPlacedShare = "gcc.hot_placed_share"
)

var gccMetrics = []Def{
	{
		// It is 0 in a healthy C program. Renaming one hot function gives 0.17 or more, and moving the objects over 0.8.
		Name: GCCMissingShare, Unit: Share, Worse: Higher, Slack: absolute(0.02), Aging: absolute(0.05),
		Meaning: "share of the counts that belong to no function of the binary",
	},
	{
		// Healthy builds with GCC 9 to 15 have 0.93 or more, which other training data moves by under 0.001.
		// It is 0 if GCC finds no file.
		Name: GCCHotPlacedShare, Unit: Share, Worse: Lower, Slack: absolute(0.2), Aging: absolute(0.2),
		Meaning: "of the counts in functions with code of their own, the share in those that GCC placed as hot",
	},
}
