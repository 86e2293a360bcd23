package metric

// The names of the go family.
const (
	GoMatchedShare    = "go.matched_share"
	GoOwnMatchedShare = "go.own_matched_share"
	GoInlinedShare    = "go.inlined_share"
	GoLostShare       = "go.lost_share"
)

// The changes that are cited here were measured on a site generator that is built on goldmark.
var goMetrics = []Def{
	{
		// An edit to cold code costs nothing, and a patch release of a dependency 0.008. The least harmful
		// edit, another type argument for a hot function, costs 0.05.
		Name: GoMatchedShare, Unit: Share, Worse: Lower, Slack: absolute(0.02), Aging: absolute(0.1),
		Meaning: "share of the hot calls' weight that the binary still has on the same line of the same function",
	},
	{
		Name: GoOwnMatchedShare, Unit: Share, Worse: Lower, Slack: absolute(0.02), Watch: true,
		Meaning: "the same for callers outside Go's runtime, which any program's profile matches",
	},
	{
		// Building with another profile lowers it by 0.22, and with none by 0.26.
		// It has no aging limit, since each recording has a level of its own.
		Name: GoInlinedShare, Unit: Share, Worse: Lower, Slack: absolute(0.05),
		Meaning: "share of the hot calls' weight that was inlined; for a new profile, judged on the calls that are hot in both",
	},
	{
		Name: GoLostShare, Unit: Share, Worse: Higher, Slack: absolute(0.05), Differential: true, PerFunction: true,
		Meaning: "share of the golden's samples in functions that the program still has and the profile no longer shows",
	},
}
