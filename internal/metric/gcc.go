package metric

// The names of the gcc family.
const (
	GCCMissingShare   = "gcc.missing_share"
	GCCHotPlacedShare = "gcc.hot_placed_share"
)

var gccMetrics = []Def{
	{
		Name: GCCMissingShare, Unit: Share, Worse: Higher, Slack: absolute(0.02), Aging: absolute(0.05),
		Meaning: "share of the counts that belong to no function of the binary",
	},
	{
		Name: GCCHotPlacedShare, Unit: Share, Worse: Lower, Slack: absolute(0.2), Aging: absolute(0.2),
		Meaning: "of the counts in functions with code of their own, the share in those that GCC placed as hot",
	},
}
