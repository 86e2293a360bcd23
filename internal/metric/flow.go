package metric

// The names of the flow family.
const (
	CFGGap         = "flow.cfg_gap"
	CallGap        = "flow.call_gap"
	MatchedShare   = "flow.matched_share"
	Discontinuity  = "flow.discontinuity"
	Excess         = "flow.excess"
	RunShare       = "flow.run_share"
	FlowLostShare  = "flow.lost_share"
	FlowTotalCount = "flow.total_count"
	BinaryShare    = "flow.binary_share"
	DroppedShare   = "flow.dropped_share"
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
		Name: Excess, Unit: Share, Worse: Higher, Slack: absolute(0.002), Signal: true,
		Meaning: "share of straight runs that start or end where the profile has too few branches for them, which sampling cannot cause",
	},
	{
		Name: RunShare, Unit: Share, Worse: Lower, Slack: absolute(0.05),
		Meaning: "share of the branches into the binary that a straight run follows: 1 if exact or from perf's own stacks, and else 1 − 1/depth",
	},
	{
		Name: FlowLostShare, Unit: Share, Worse: Higher, Slack: absolute(0.01), Signal: true, Differential: true, PerFunction: true,
		Meaning: "share of the golden's profile in hot functions that the binary still has and that went cold",
	},
	{
		Name: FlowTotalCount, Unit: Count, Worse: Lower, Slack: percent(95), Signal: true,
		Meaning: "the sum of the profile's counts in the binary; only a collapse fails",
	},
	{
		Name: Discontinuity, Unit: Share, Worse: Higher, Slack: absolute(0.01), Watch: true,
		Meaning: "share of flow in blocks that no counted path reaches from an entry",
	},
	{
		Name: BinaryShare, Unit: Share, Worse: Lower, Slack: absolute(0.1), Watch: true,
		Meaning: "share of a perf recording's samples that lie in the binary",
	},
	{
		Name: DroppedShare, Unit: Share, Worse: Higher, Slack: absolute(0.05), Watch: true,
		Meaning: "share of a perf recording's records that were lost because perf did not keep up",
	},
}

// FewCounts is the size of a branch profile below which blocks have too few counts for a
// gap to stand out from the noise that is forgiven.
const FewCounts = 10_000

// FewSamples is how many samples a function needs for another recording not to miss it by
// chance. Going cold then takes a count that is over five standard deviations too low.
const FewSamples = 30
