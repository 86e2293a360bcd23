package metric

// The names of the accuracy family. The first nine are the original script's statistics.
const (
	TotalBranches          = "accuracy.total_branches"
	TotalUnique            = "accuracy.total_unique"
	TotalUniqueEncountered = "accuracy.total_unique_encountered"
	ProbDiffError          = "accuracy.prob_diff_error"
	ProbDiffErrorUnique    = "accuracy.prob_diff_error_unique"
	MatchTotal             = "accuracy.match_total"
	MatchUnique            = "accuracy.match_unique"
	MatchPercent           = "accuracy.match_percent"
	MatchPercentUnique     = "accuracy.match_percent_unique"
	TakenShare             = "accuracy.taken_share"
	UnprofiledShare        = "accuracy.unprofiled_share"
	UntrainedPaths         = "accuracy.untrained_paths"
	WorstFunctionRise      = "accuracy.worst_function_rise"
	MisplacedShare         = "accuracy.misplaced_share"
	ScoredShare            = "accuracy.scored_share"
)

// The changes that are cited here were measured on Duktape, a Rust word counter and the pack fixture.
// The harmless ones are a new trace, new training and a renamed function. The regressions are stale,
// mistrained, moved, unplaced and unprofiled builds.
var accuracyMetrics = []Def{
	{
		// Harmless changes raise it by up to 0.00003, and the smallest regression by 0.0031.
		Name: ProbDiffError, Unit: Error, Worse: Higher, Slack: absolute(0.0005), Aging: absolute(0.01),
		Meaning: "mean squared difference between the compiler's and the observed probability, over executed jumps",
	},
	{
		// Harmless changes lower it by up to 0.0003, and the smallest regression by 0.042.
		Name: MatchPercent, Unit: Share, Worse: Lower, Slack: absolute(0.002), Aging: absolute(0.03),
		Meaning: "share of executed jumps whose likelier direction the compiler got right",
	},
	{
		// Harmless changes raise it by up to 0.13%, and the smallest regression by 12%.
		Name: TakenShare, Unit: Share, Worse: Higher, Slack: percent(2), Aging: percent(10),
		Meaning: "share of executed conditional jumps that were taken; good block placement keeps it low",
	},
	{
		// Harmless changes leave it as it is, and the smallest regression raises it by 0.15.
		Name: UnprofiledShare, Unit: Share, Worse: Higher, Slack: absolute(0.0025), Aging: absolute(0.05), Signal: true,
		Meaning: "share of executed jumps in functions that were compiled with an entry count of 0",
	},
	{
		// Healthy commits add 2 at most, and one lost training run in four adds 3 to 12 in a parser. The paths are
		// counted and not weighed, since the compiler leaves a few hot ones without a count by itself.
		Name: UntrainedPaths, Unit: Count, Worse: Higher, Slack: absolute(2), Watch: true, Remembered: true, AddedByUpdate: true,
		Meaning: "jumps that lead the run into code which training never ran; with over two more than the golden had, no edit excuses a ratio",
	},
	{
		// Harmless changes give up to 0.0007, and the smallest regression 0.084.
		Name: WorstFunctionRise, Unit: Error, Worse: Higher, Slack: absolute(0.01), Aging: Unlimited, Differential: true, PerFunction: true,
		Meaning: "largest rise in a hot function's own error since the golden",
	},
	{
		// Real commits move it by at most 0.01, and turning placement off by over 0.1.
		Name: MisplacedShare, Unit: Share, Worse: Higher, Slack: absolute(0.03), Signal: true,
		Meaning: "share of executed jumps that are taken only because the likelier way was not laid out next",
	},
	{
		Name: ScoredShare, Unit: Share, Worse: Lower, Slack: absolute(0.01), Watch: true, Remembered: true,
		Meaning: "share of executed jumps for which the compiler gave a probability",
	},
	{
		Name: ProbDiffErrorUnique, Unit: Error, Worse: Higher, Slack: absolute(0.01), Watch: true,
		Meaning: "mean absolute difference of the probabilities, with each jump that ran counted once",
	},
	{
		Name: MatchPercentUnique, Unit: Share, Worse: Lower, Slack: absolute(0.02), Watch: true,
		Meaning: "share of the jumps that ran, each counted once, whose direction the compiler got right",
	},
	{
		Name: TotalBranches, Unit: Count, Worse: Higher, Slack: percent(2), Watch: true,
		Meaning: "executions of jumps that have a probability",
	},
	{
		Name: MatchTotal, Unit: Count, Worse: Lower, Slack: percent(2), Watch: true,
		Meaning: "executions of jumps whose direction the compiler got right",
	},
	{
		Name: TotalUnique, Unit: Count, Worse: Higher, Slack: percent(5), Watch: true,
		Meaning: "jumps in the binary that have a probability",
	},
	{
		Name: TotalUniqueEncountered, Unit: Count, Worse: Lower, Slack: percent(5), Watch: true,
		Meaning: "jumps that have a probability and ran",
	},
	{
		Name: MatchUnique, Unit: Count, Worse: Lower, Slack: percent(5), Watch: true,
		Meaning: "jumps that ran and whose direction the compiler got right",
	},
}

// The names of the sample family.
const (
	SampleProbDiffError = "sample.prob_diff_error"
	SampleMatchPercent  = "sample.match_percent"
	SampleCoveredShare  = "sample.covered_share"
)

var sampleMetrics = []Def{
	{
		Name: SampleProbDiffError, Unit: Error, Worse: Higher, Slack: absolute(0.002), Aging: absolute(0.01),
		Meaning: "mean squared difference between the profile's and the trace's probability, over the jumps that both have",
	},
	{
		Name: SampleMatchPercent, Unit: Share, Worse: Lower, Slack: absolute(0.03), Watch: true,
		Meaning: "share of those executed jumps whose likelier direction the profile gets right",
	},
	{
		Name: SampleCoveredShare, Unit: Share, Worse: Lower, Slack: absolute(0.01), Aging: absolute(0.05),
		Meaning: "share of the trace's executed jumps that the profile saw at all",
	},
}
