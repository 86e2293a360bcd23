package metric

// The names of the flow family.
const (
	CFGGap        = "flow.cfg_gap"
	CallGap       = "flow.call_gap"
	MatchedShare  = "flow.matched_share"
	Discontinuity = "flow.discontinuity"
)

var flowMetrics = []Def{
	{
		Name: CFGGap, Unit: Share, Worse: Higher, Slack: absolute(0.005), Aging: absolute(0.02),
		Meaning: "flow that enters a block and does not leave it, or the reverse, as a share of all flow within functions",
	},
	{
		Name: CallGap, Unit: Share, Worse: Higher, Slack: absolute(0.001), Aging: absolute(0.02),
		Meaning: "the same gap at functions' first blocks: calls that the callee's counts do not bear out",
	},
	{
		Name: MatchedShare, Unit: Share, Worse: Lower, Slack: absolute(0.005), Aging: absolute(0.05),
		Meaning: "share of the profile's counts that fit the binary's code",
	},
	{
		Name: Discontinuity, Unit: Share, Worse: Higher, Slack: absolute(0.01), Watch: true,
		Meaning: "share of flow in blocks that no counted path reaches from an entry",
	},
}

// FewCounts is the size of a branch profile below which blocks have too few counts for a
// gap to stand out from the noise that is forgiven.
const FewCounts = 10_000
