package metric

import (
	"slices"
	"strconv"
)

// The names of the summary and match families.
const (
	CorruptCounters  = "summary.corrupt_counters"
	TotalCount       = "summary.total_count"
	Rounds           = "summary.rounds"
	SecondRoundCount = "summary.second_round_count"
	SecondRoundShare = "summary.second_round_share"
	FunctionsRun     = "summary.functions_run"
	MaxFunctionCount = "summary.max_function_count"
	MaxBlockCount    = "summary.max_block_count"

	LostShare      = "match.lost_share"
	MissingShare   = "match.missing_share"
	UnappliedShare = "match.unapplied_share"
	TrainingFall   = "match.training_fall"
	ResizedShare   = "match.resized_share"
)

// Cutoffs are the shares of all counts, in millionths, at which the summary family
// follows the working set. LLVM calls code hot by 990000 and cold by 999999.
var Cutoffs = []uint64{800000, 900000, 950000, 990000, 999000, 999900, 999990, 999999}

// CutoffNames returns the names of the two metrics of a cutoff.
func CutoffNames(millionths uint64) (blocks, minCount string) {
	n := strconv.FormatUint(millionths, 10)
	return "summary.blocks_" + n, "summary.min_count_" + n
}

var summaryMetrics = slices.Concat([]Def{
	{
		Name: CorruptCounters, Unit: Count, Worse: Higher, Never: true, Signal: true,
		Meaning: "functions with a count above 2^56, which no run can reach",
	},
	{
		// It follows the length of a recording, and falls with every speed-up. TrainingFall is the finer test.
		Name: TotalCount, Unit: Count, Worse: Lower, Slack: percent(95), Signal: true,
		Meaning: "the sum of all counters; only a collapse fails",
	},
	{
		Name: Rounds, Unit: Count, Worse: Lower, Signal: true, Optional: true,
		Meaning: "2 if both rounds of context-sensitive training have counts, 1 if only the second has, and else 0",
	},
	{
		// A speed-up lowers both rounds alike. The slack is that of TrainingFall.
		Name: SecondRoundShare, Unit: Factor, Worse: Lower, Slack: percent(20), Signal: true, Optional: true,
		Meaning: "the counts of the second, context-sensitive round, as a multiple of the first round's",
	},
	{
		Name: SecondRoundCount, Unit: Count, Worse: Lower, Slack: percent(20), Signal: true, Optional: true, Watch: true,
		Meaning: "the sum of the counters of the second, context-sensitive round",
	},
	{
		Name: FunctionsRun, Unit: Count, Worse: Lower, Slack: percent(30),
		Meaning: "functions with any count; only a collapse fails",
	},
	{
		Name: MaxFunctionCount, Unit: Count, Worse: Lower, Slack: percent(50), Watch: true,
		Meaning: "the largest first counter of a function",
	},
	{
		Name: MaxBlockCount, Unit: Count, Worse: Lower, Slack: percent(50), Watch: true,
		Meaning: "the largest of the other counters",
	},
}, cutoffMetrics())

func cutoffMetrics() (defs []Def) {
	for _, millionths := range Cutoffs {
		blocks, minCount := CutoffNames(millionths)
		share := Format(float64(millionths)/1e4) + "%"
		defs = append(defs, Def{
			Name: blocks, Unit: Count, Worse: Lower, Slack: percent(20), Watch: true,
			Meaning: "how many of the hottest counters make up " + share + " of all counts",
		}, Def{
			Name: minCount, Unit: Count, Worse: Lower, Slack: percent(50), Watch: true,
			Meaning: "the smallest of the counters that make up " + share + " of all counts",
		})
	}
	return defs
}

var matchMetrics = []Def{
	{
		// Other training inputs lose at most 0.0015, and deleting one of the ten hottest functions at least 0.0046.
		Name: LostShare, Unit: Share, Worse: Higher, Slack: absolute(0.003), Signal: true, Differential: true, PerFunction: true,
		Meaning: "share of the golden's counts in hot functions that are gone from the profile or went cold",
	},
	{
		Name: MissingShare, Unit: Share, Worse: Higher, Slack: absolute(0.005), Aging: absolute(0.05), Signal: true, PerFunction: true,
		Meaning: "share of the profile's counts in functions that the binary has neither as a symbol nor inlined",
	},
	{
		Name: UnappliedShare, Unit: Share, Worse: Higher, Slack: absolute(0.005), Aging: absolute(0.05), Signal: true, Optional: true, PerFunction: true,
		Meaning: "share of the profile's counts in functions that were compiled without them",
	},
	{
		// Real commits lower the counts by at most 7%, and one lost workload in four by about 25%.
		Name: TrainingFall, Unit: Share, Worse: Higher, Slack: absolute(0.2), Signal: true, Optional: true, Differential: true, PerFunction: true,
		Meaning: "fall in the counts of the hot functions that have not been edited, beyond what a speed-up accounts for",
	},
	{
		// Real commits reach 0.41, and -O1 gives 0.49 or more, even where it costs under the slack of the
		// instructions. An aging profile keeps its hashes, so there every edit would count.
		Name: ResizedShare, Unit: Share, Worse: Higher, Slack: absolute(0.45), Aging: Unlimited, Signal: true, Optional: true, Differential: true, PerFunction: true,
		Meaning: "share of the hot functions that have not been edited whose code has another size, as under another -O level",
	},
}
