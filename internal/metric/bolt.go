package metric

// The names of the bolt family. Each is the 95th percentile over the 1,000 hottest functions that BOLT can rewrite.
const (
	BoltDiscontinuity = "bolt.discontinuity"
	BoltCallGap       = "bolt.call_gap"
	BoltWeightedGap   = "bolt.cfg_gap_weighted"
	BoltWorstGap      = "bolt.cfg_gap_worst"
	BoltPadShare      = "bolt.eh_block_share"
	BoltThrowShare    = "bolt.eh_invoke_share"
)

// A percentile over functions jumps when one rarely sampled function comes or goes, so none is gated by default.
var boltMetrics = []Def{
	{
		Name: BoltDiscontinuity, Unit: Share, Worse: Higher, Slack: absolute(0.01), Watch: true,
		Meaning: "BOLT's CFG discontinuity: share of a function's block counts that no counted path reaches from an entry",
	},
	{
		Name: BoltCallGap, Unit: Share, Worse: Higher, Slack: absolute(0.15), Watch: true,
		Meaning: "BOLT's call graph gap: how far a function's calls and the flow out of its entry differ",
	},
	{
		Name: BoltWeightedGap, Unit: Share, Worse: Higher, Slack: absolute(0.3), Watch: true,
		Meaning: "BOLT's weighted CFG gap: how far flow into and out of a function's blocks differs on average",
	},
	{
		Name: BoltWorstGap, Unit: Share, Worse: Higher, Slack: absolute(0.015), Watch: true,
		Meaning: "BOLT's worst CFG gap: the largest such difference in a block that ran more than 500 times",
	},
	{
		Name: BoltPadShare, Unit: Share, Worse: Higher, Slack: absolute(0.01), Watch: true,
		Meaning: "BOLT's exception usage: landing pads' share of a function's block counts",
	},
	{
		Name: BoltThrowShare, Unit: Share, Worse: Higher, Slack: absolute(0.01), Watch: true,
		Meaning: "BOLT's exception usage: landing pads' counts over those of the calls that can throw to them",
	},
}

// The names of the layout family.
const (
	TSPScore     = "layout.tsp_score"
	ITLBHitRatio = "layout.itlb_hit_ratio"
	HotBytes     = "layout.hot_bytes"
	HotPages     = "layout.hot_pages"
)

var layoutMetrics = []Def{
	{
		// Sampling moves it by only 0.002, but a speed-up that removed easy jumps has lowered it by 0.06.
		// A trace shows the same far more closely, and without the cost of building BOLT's view of the code.
		Name: TSPScore, Unit: Share, Worse: Lower, Slack: absolute(0.1), Aging: absolute(0.15), StandsInFor: TakenShare,
		Meaning: "BOLT's TSP score: share of the flow between blocks that falls through; gated where there is no trace",
	},
	{
		Name: ITLBHitRatio, Unit: Share, Worse: Lower, Slack: absolute(0.005), Watch: true,
		Meaning: "BOLT's estimate of the share of calls that hit in a 16-entry instruction TLB",
	},
	{
		Name: HotBytes, Unit: Bytes, Worse: Higher, Slack: percent(25), Watch: true,
		Meaning: "distance from the first byte of hot code to the last",
	},
	{
		Name: HotPages, Unit: Pages, Worse: Higher, Slack: percent(25), Watch: true,
		Meaning: "the same distance in huge pages of 2 MiB",
	},
}
